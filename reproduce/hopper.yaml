x-claim:
  says: At their defaults, BC, TD3+BC and IQL learn to hop from the best 5% of D4RL's hopper-medium-replay.
  samples: [datasets/d4rl_hopper_medium_replay_top5pct.hdf5]
  checks:
    - {group: bc, min: 950}
    - {group: td3bc, min: 850}
    - {group: iql, min: 700}

steps: 20000
seeds: [0, 1, 2]
tasks:
  - {name: hopper, data: samples/datasets/d4rl_hopper_medium_replay_top5pct.hdf5, env: Hopper-v5}
set: {eval.every: 1000, eval.episodes: 5}
algos: [bc, td3bc, iql]
