x-claim:
  says: >-
    On a point mass's log that is mostly wrong or random, MOBILE, MOPO and COMBO reach 90, with a model for each seed. Each run is
    the beginning of one at the defaults, but every model stops at 30 epochs, as MOBILE's does.
  prepare:
    - forage collect scripted --env Toy/PointMass --steps 4000 --noise 0.3 --seed 1 --out good.hdf5 --force
    - forage collect scripted --env Toy/PointMass --steps 8000 --noise 0.3 --seed 2 --out decoy.hdf5 --force 'env.goal=[1,1]'
    - forage collect random --env Toy/PointMass --steps 8000 --seed 3 --out random.hdf5 --force
    - forage data convert good.hdf5 decoy.hdf5 random.hdf5 --out mixed.hdf5 --force
  checks:
    - {group: mobile, figure: normalized_score, min: 90}
    - {group: mopo, figure: normalized_score, min: 90}
    - {group: combo, figure: normalized_score, min: 90}

seeds: [1, 2, 3]
tasks:
  - {data: mixed.hdf5, env: Toy/PointMass}
set: {schedule_steps: 3_000_000, eval.every: 200, eval.episodes: 100, threads: 1}
algos:
  mobile: {steps: 3200}
  mopo: {steps: 4000, model.max_epochs: 30}
  combo: {steps: 5600, model.max_epochs: 30}
