# The demo's sweep. Edit a copy, and run it with `forage sweep FILE`.
steps: 4000
seeds: [0, 1, 2]
tasks:
  # A score of 0 is random play, and 100 is the controller without noise.
  - {name: pendulum, data: pendulum.hdf5, env: Pendulum-v1, score: {min: -1230, max: -150}}
  - {name: pointmass, data: pointmass.hdf5, env: Toy/PointMass}
set: {hidden: [64, 64], batch_size: 128, learning_rate: 1e-3, eval.every: 400, eval.episodes: 30, log.every: 400}
algos:
  bc: {}
  td3bc: {discount: 0.95, target_rate: 0.02, alpha: 20}
  iql: {discount: 0.95, target_rate: 0.02, beta: 10, deterministic: true, cosine_decay: false}
