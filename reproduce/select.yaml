x-claim:
  says: Over twelve policies of mixed quality on each of two tasks, `forage select` ranks much as their true discounted returns do.
  prepare:
    - forage collect scripted --env Toy/PointMass --steps 4000 --noise 0.3 --seed 1 --out good.hdf5 --force
    - forage collect scripted --env Toy/PointMass --steps 8000 --noise 0.3 --seed 2 --out decoy.hdf5 --force 'env.goal=[1,1]'
    - forage collect random --env Toy/PointMass --steps 8000 --seed 3 --out random.hdf5 --force
    - forage data convert good.hdf5 decoy.hdf5 random.hdf5 --out pointmass.hdf5 --force
    - forage collect scripted --env Pendulum-v1 --steps 4000 --noise 0.3 --seed 1 --out good.hdf5 --force
    - forage collect random --env Pendulum-v1 --steps 16000 --seed 2 --out random.hdf5 --force
    - forage data convert good.hdf5 random.hdf5 --out pendulum.hdf5 --force
  checks:
    - {name: point mass, min: 0.7, command: '"$FORAGE_TEST_PYTHON" "$ROOT/scripts/claims/select_correlation.py" pointmass.hdf5 0.95 all'}
    - {name: its better half, command: '"$FORAGE_TEST_PYTHON" "$ROOT/scripts/claims/select_correlation.py" pointmass.hdf5 0.95 better'}
    - {name: pendulum, min: 0.7, command: '"$FORAGE_TEST_PYTHON" "$ROOT/scripts/claims/select_correlation.py" pendulum.hdf5 0.98 all'}
    - {name: its better half, command: '"$FORAGE_TEST_PYTHON" "$ROOT/scripts/claims/select_correlation.py" pendulum.hdf5 0.98 better'}

tasks:
  - {data: pointmass.hdf5, env: Toy/PointMass}
  - {data: pendulum.hdf5, env: Pendulum-v1}
set: {hidden: [64, 64], batch_size: 128, learning_rate: 1e-3, eval.every: 0}
x-values: &values {discount: 0.95, target_rate: 0.02}
algos:
  bc: {grid: {steps: [10, 2000], best_share: [0.15, 1]}}
  td3bc: {<<: *values, grid: {steps: [200, 4000], alpha: [1, 20]}}
  iql: {<<: *values, deterministic: true, grid: {steps: [200, 4000], beta: [1, 10]}}
