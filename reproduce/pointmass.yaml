x-claim:
  says: >-
    On a point mass's log that is mostly wrong or random, every value-based algorithm beats cloning by 30 points.
    On a narrow expert log, cloning is enough, and TD3 fails without it.
  prepare:
    - forage collect scripted --env Toy/PointMass --steps 4000 --noise 0.3 --seed 1 --out good.hdf5 --force
    - forage collect scripted --env Toy/PointMass --steps 8000 --noise 0.3 --seed 2 --out decoy.hdf5 --force 'env.goal=[1,1]'
    - forage collect random --env Toy/PointMass --steps 8000 --seed 3 --out random.hdf5 --force
    - forage data convert good.hdf5 decoy.hdf5 random.hdf5 --out mixed.hdf5 --force
    - forage collect scripted --env Toy/PointMass --steps 1000 --seed 4 --out narrow.hdf5 --force
    - forage collect scripted --env Toy/PointMass --steps 4000 --noise 0.3 --seed 1 --out good.hdf5 --force env.discrete=true
    - forage collect scripted --env Toy/PointMass --steps 8000 --noise 0.3 --seed 2 --out decoy.hdf5 --force env.discrete=true 'env.goal=[1,1]'
    - forage collect random --env Toy/PointMass --steps 8000 --seed 3 --out random.hdf5 --force env.discrete=true
    - forage data convert good.hdf5 decoy.hdf5 random.hdf5 --out discrete.hdf5 --force
    - forage collect random --env Toy/PointMass --steps 20000 --seed 5 --out all-random.hdf5 --force
  checks:
    - {task: mixed, group: bc, figure: normalized_score, max: 30}
    - {task: mixed, group: td3bc, figure: normalized_score, min: 60}
    - {task: mixed, group: iql, figure: normalized_score, min: 60}
    - {task: mixed, group: bc-best, minus: bc, figure: normalized_score, min: 30}
    - {task: mixed, group: awac, minus: bc, figure: normalized_score, min: 30}
    - {task: mixed, group: rebrac, minus: bc, figure: normalized_score, min: 30}
    - {task: mixed, group: cql, minus: bc, figure: normalized_score, min: 30}
    - {task: mixed, group: sacn, minus: bc, figure: normalized_score, min: 30}
    - {task: mixed, group: edac, minus: bc, figure: normalized_score, min: 30}
    - {task: mixed, group: mopo, minus: bc, figure: normalized_score, min: 30}
    - {task: mixed, group: combo, minus: bc, figure: normalized_score, min: 30}
    - {task: mixed, group: mobile, minus: bc, figure: normalized_score, min: 30}
    - {task: random, group: bc, figure: normalized_score, max: 15}
    - {task: random, group: mopo, figure: normalized_score, min: 70}
    - {task: narrow, group: bc, figure: normalized_score, min: 90}
    - {task: narrow, group: td3bc, figure: normalized_score, min: 90}
    - {task: narrow, group: no-cloning, figure: normalized_score, max: 50}
    - {task: discrete, group: bc, figure: normalized_score}
    - {task: discrete, group: iql, minus: bc, figure: normalized_score, min: 30}
    - {task: discrete, group: cql, minus: bc, figure: normalized_score, min: 30}
    - {task: discrete, group: bcq, minus: bc, figure: normalized_score, min: 30}

steps: 2500
seeds: [0, 1, 2]
set: {hidden: [64, 64], batch_size: 128, learning_rate: 1e-3, normalize_observations: true, eval.every: 250, eval.episodes: 100, threads: 1}
x-values: &values {discount: 0.95, target_rate: 0.02}
x-longer: &longer {<<: *values, steps: 5000}
x-model: &model
  <<: *longer
  actor_learning_rate: 1e-3
  model: {members: 5, elites: 3, hidden: [64, 64], cache: models}
  rollout: {length: 5, count: 2000, every: 250}
algos: [bc]
tasks:
  - data: mixed.hdf5
    env: Toy/PointMass
    algos:
      bc-best: {algo: bc, best_share: 0.1}
      td3bc: *values
      iql: {<<: *values, beta: 10, deterministic: true}
      awac: {<<: *longer, lambda: 0.1}
      rebrac: {<<: *longer, actor_penalty: 0.05, critic_penalty: 0.05}
      cql: {<<: *longer, weight: 1, actor_learning_rate: 1e-3}
      sacn: *longer
      edac: *longer
      mopo: {<<: *model, penalty: 0.5}
      combo: {<<: *model, weight: 0.5}
      mobile: {<<: *model, penalty: 0.5}
  - data: all-random.hdf5
    name: random
    env: Toy/PointMass
    algos:
      mopo: {<<: *model, penalty: 0.5}
  - data: narrow.hdf5
    env: Toy/PointMass
    algos:
      td3bc: *values
      no-cloning: {<<: *values, algo: td3bc, cloning_weight: 0}
  - data: discrete.hdf5
    env: Toy/PointMass
    set: {env.discrete: true}
    algos:
      iql: {<<: *values, beta: 10}
      cql: {<<: *longer, weight: 1}
      bcq: {<<: *longer, threshold: 0.1}
