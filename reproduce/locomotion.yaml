x-claim:
  says: At their defaults for these tasks, PPO learns to hop and SAC to run.
  checks:
    - {task: hopper, group: ppo, of: median, min: 1800}
    - {task: cheetah, group: sac, of: median, min: 3500}

seeds: [0, 1, 2]
tasks:
  - {name: cheetah, env: HalfCheetah-v5, steps: 100_000, set: {eval.every: 5000, eval.episodes: 3}, algos: [sac]}
  - {name: hopper, env: Hopper-v5, steps: 1_000_000, set: {eval.every: 50_000}, algos: [ppo]}
