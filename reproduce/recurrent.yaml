x-claim:
  says: With CartPole's velocities hidden, a recurrent PPO policy balances it, and beats a feed-forward one.
  checks:
    - {group: recurrent, of: median, min: 400}
    - {group: recurrent, minus: feed-forward, of: median, above: 0}

steps: 500_000
seeds: [0, 1, 2]
tasks:
  - {env: CartPole-v1}
set: {env.hide_velocities: true, num_envs: 16, batch_size: 512, epochs: 5, learning_rate: 2e-3, gae_lambda: 0.95, eval.episodes: 20}
algos:
  recurrent: {algo: ppo, hidden: [32], recurrent: gru, recurrent_size: 32}
  feed-forward: {algo: ppo}
