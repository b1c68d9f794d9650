x-claim:
  says: At their defaults, PPO and DQN balance CartPole.
  checks:
    - {group: ppo, of: median, min: 475}
    - {group: dqn, of: median, min: 475}

steps: 100_000
seeds: [0, 1, 2]
tasks:
  - {env: CartPole-v1}
set: {eval.episodes: 20}
algos: [dqn, ppo]
