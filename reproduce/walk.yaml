x-claim:
  says: At its defaults, PPO teaches the humanoid DeepMimic's walk, in at least two of three seeds.
  prepare:
    - forage setup --motions
  checks:
    - {group: ppo, figure: length_mean, of: median, min: 75}
    - {group: ppo, of: median, min: 50}
    - {group: ppo, figure: info/tracking_error, of: median}

seeds: [0, 1, 2]
tasks:
  - {name: walk, env: Humanoid/imitate}
algos: [ppo]
