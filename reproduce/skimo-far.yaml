x-claim:
  says: >-
    In a larger maze, whose goal the skills' prior seldom finds, SkiMo and its ablations learn the way. The steps that each
    needs are reported, and so is the policy with no cap on its values.
  prepare:
    # The walls of D4RL's large maze. The route is 13 cells.
    - printf '%s\n' '############' '#S...#.....#' '#.##.#.#.#.#' '#......#...#' '#.####.###.#' '#..#.#....G#' '##.#.#.#.###' '#..#...#...#' '############' >large.txt
    - forage collect scripted --env Maze/medium env.layout=large.txt --steps 400000 --noise 0.2 --out play.hdf5 --force
    - printf '%s\n' 0 1 2 3 4 | xargs -P "$(nproc)" -I N forage train skills --data play.hdf5 action.low=-1 action.high=1 --seed N --threads 1 --out skills-N
  checks:
    - {group: prior, figure: success_rate}
    - {group: skimo, figure: success_rate, of: median, min: 0.8}
    - {group: no-planner, figure: success_rate, of: median, min: 0.8}
    - {group: uncapped, figure: success_rate}
    - {group: sac, figure: success_rate}
    - {group: guided, figure: success_rate}
    - {group: skimo, <<: &needs {figure: success_rate, steps_to: 0.8, of: median}}
    - {group: guided, <<: *needs}
    - {group: no-planner, <<: *needs}
    - {group: uncapped, <<: *needs}
    - {group: sac, <<: *needs}

steps: 60000
seeds: [0, 1, 2, 3, 4]
tasks:
  - {name: large, env: Maze/medium, set: {env.layout: large.txt}}
set: {skills: "skills-{seed}", eval.every: 5000, eval.episodes: 10, threads: 1}
algos:
  skimo: {steps: 100_000}
  guided: {algo: skimo, plan.samples: 1, plan.guided: 64, plan.iterations: 1, plan.elites: 8}
  no-planner: {algo: skimo, planner: false}
  uncapped: {algo: skimo, planner: false, cap_values: false}
  sac: {algo: skimo, sac: true}
  prior: {algo: skimo, steps: 0, planner: false, eval.sample: true, eval.episodes: 100}
