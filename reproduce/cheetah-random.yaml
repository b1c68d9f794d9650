x-claim:
  says: >-
    From 30,000 random steps of HalfCheetah, MOPO learns to run faster than the best model-free learner. Each has the weight
    that did best in a pilot, and TD3+BC and IQL at their defaults are reported too.
  prepare:
    - forage collect random --env HalfCheetah-v5 --steps 30000 --seed 2 --out random.hdf5 --force
  checks:
    - {group: mopo}
    - {group: td3bc-free}
    - {group: rebrac}
    - {group: td3bc}
    - {group: iql}
    - {group: mopo, minus: td3bc-free, above: 0}
    - {group: mopo, minus: rebrac, above: 0}

steps: 50000
seeds: [0, 1, 2]
tasks:
  - {data: random.hdf5, env: HalfCheetah-v5}
set: {hidden: [64, 64], learning_rate: 1e-3, eval.every: 2500, eval.episodes: 2, threads: 1}
algos:
  mopo:
    {penalty: 0.5, actor_learning_rate: 3e-4, model.hidden: [128, 128], model.max_epochs: 60, rollout.count: 10000, rollout.every: 500}
  td3bc-free: {algo: td3bc, alpha: 50}
  rebrac: {batch_size: 256, actor_penalty: 0.01}
  td3bc: {}
  iql: {}
