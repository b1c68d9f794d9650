x-claim:
  says: At width 64, TD3+BC learns to swing up a pendulum from d3rlpy's replay data.
  samples: [datasets/d3rlpy_v1_pendulum_replay.h5]
  checks:
    - {group: td3bc, min: -200}
    - {group: raw-rewards}
    - {group: less-cloning}

steps: 20000
seeds: [0, 1, 2]
tasks:
  - {name: pendulum, data: samples/datasets/d3rlpy_v1_pendulum_replay.h5, env: Pendulum-v1}
set: {hidden: [64, 64], eval.every: 1000, eval.episodes: 100}
algos:
  td3bc: {}
  raw-rewards: {algo: td3bc, reward.normalize: false}
  less-cloning: {algo: td3bc, alpha: 20}
