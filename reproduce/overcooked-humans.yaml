x-claim:
  says: Cloning the human trials' training split predicts the held-out humans, and serves soup when its actions are sampled.
  samples: [overcooked/asymmetric_advantages_2019_actions.csv]
  checks:
    - {group: bc, figure: validation/cross_entropy, max: 1.15}
    - {group: bc, min: 80}

steps: 5000
seeds: [0, 1, 2]
tasks:
  - {name: humans, data: samples/overcooked/asymmetric_advantages_2019_actions.csv, env: Overcooked/asymmetric_advantages}
set: {env.dynamics: old, data.mask: train, validation.mask: test, hidden: [64, 64], learning_rate: 1e-3, eval.sample: true, eval.every: 250, eval.episodes: 50}
algos: [bc]
