x-claim:
  says: One policy follows DeepMimic's walk, run and spin kick, and stays up for nine tenths of five seconds on each.
  prepare:
    - forage setup --motions
    - |
      cat > on <<'END'
      # Prints the mean of the field $3 over the seeds of the group $1, when they follow the clip $2.
      set -e
      for run in runs/*_"$1"_seed?; do
        forage eval "$run" env.motion="$2" --episodes 16 --json
      done | grep -o "\"$3\": *[-0-9.e]*" | awk -F: '{ sum += $2 } END { print sum / NR }'
      END
  checks:
    - {group: ppo}
    - {group: untrained}
    - {name: steps of the walk, min: 135, command: sh on ppo walk length_mean}
    - {name: steps of the run, min: 135, command: sh on ppo run length_mean}
    - {name: steps of the spin kick, min: 135, command: sh on ppo spinkick length_mean}
    - {name: error of the walk, max: 0.1, command: sh on ppo walk tracking_error}
    - {name: error of the run, max: 0.15, command: sh on ppo run tracking_error}
    - {name: error of the spin kick, max: 0.25, command: sh on ppo spinkick tracking_error}
    - {group: untrained, figure: length_mean}

seeds: [0, 1, 2]
tasks:
  - {name: clips, env: Humanoid/imitate, set: {env.motion: [walk, run, spinkick]}}
algos:
  ppo: {steps: 2_000_000}
  untrained: {algo: ppo, steps: 0}
