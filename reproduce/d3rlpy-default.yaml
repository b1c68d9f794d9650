x-claim:
  says: >-
    At Forage's default sizes and after 20,000 updates, BC's and TD3+BC's late returns on a medium and an expert Hopper policy's data are
    level with d3rlpy's: each ratio's 95% interval reaches 1, and stays above 0.85. The data is not D4RL's.
  samples: [checkpoints/sac_actor_hopper.pth, checkpoints/sb3_trpo_hopper.zip]
  prepare:
    - forage import samples/checkpoints/sac_actor_hopper.pth --env Hopper-v5 --activation relu --output tanh --log-std half --out medium.safetensors --force
    - forage collect medium.safetensors --steps 100000 --noise 0.1 --seed 1 --out medium.hdf5 --force
    - forage import samples/checkpoints/sb3_trpo_hopper.zip --normalize samples/checkpoints/sb3_trpo_hopper.vecnormalize.pkl --env Hopper-v5 --out expert.safetensors --force
    - forage collect expert.safetensors --steps 100000 --noise 0.1 --seed 2 --out expert.hdf5 --force
    - forage data convert medium.hdf5 expert.hdf5 --out mixed.hdf5 --force
  checks:
    - &bc {group: bc, peer: '"$FORAGE_TEST_PYTHON" "$ROOT/scripts/claims/d3rlpy_runs.py" runs/mixed_bc_seed?'}
    - {<<: *bc, end: lower, above: 0.85}
    - {<<: *bc, end: upper, min: 1}
    - &td3bc {group: td3bc, peer: '"$FORAGE_TEST_PYTHON" "$ROOT/scripts/claims/d3rlpy_runs.py" runs/mixed_td3bc_seed?'}
    - {<<: *td3bc, end: lower, above: 0.85}
    - {<<: *td3bc, end: upper, min: 1}

steps: 20000
seeds: [0, 1, 2, 3, 4, 5]
tasks:
  - {name: mixed, data: mixed.hdf5, env: Hopper-v5}
set: {eval.every: 250, eval.episodes: 1, threads: 1}
algos: [bc, td3bc]
