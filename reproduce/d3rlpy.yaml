x-claim:
  says: >-
    On Hopper data from a medium and an expert policy, BC, TD3+BC and IQL score at least 90% of what
    d3rlpy's do with the same settings. The data is not D4RL's.
  samples: [checkpoints/sac_actor_hopper.pth, checkpoints/sb3_trpo_hopper.zip]
  prepare:
    - forage import samples/checkpoints/sac_actor_hopper.pth --env Hopper-v5 --activation relu --output tanh --log-std half --out medium.safetensors --force
    - forage collect medium.safetensors --steps 100000 --noise 0.1 --seed 1 --out medium.hdf5 --force
    - forage import samples/checkpoints/sb3_trpo_hopper.zip --normalize samples/checkpoints/sb3_trpo_hopper.vecnormalize.pkl --env Hopper-v5 --out expert.safetensors --force
    - forage collect expert.safetensors --steps 100000 --noise 0.1 --seed 2 --out expert.hdf5 --force
    - forage data convert medium.hdf5 expert.hdf5 --out mixed.hdf5 --force
    - '"$ROOT/scripts/claims/d3rlpy-runs"'
  checks:
    - {group: bc}
    - {group: td3bc}
    - {group: iql}
    - {name: BC over d3rlpy's, command: '"$ROOT/scripts/claims/d3rlpy-runs" bc'}
    - {name: TD3+BC over d3rlpy's, command: '"$ROOT/scripts/claims/d3rlpy-runs" td3bc'}
    - {name: IQL over d3rlpy's, command: '"$ROOT/scripts/claims/d3rlpy-runs" iql'}
    - {name: all three over d3rlpy's, command: '"$ROOT/scripts/claims/d3rlpy-runs" "*"', min: 0.9}

steps: 20000
seeds: [0, 1, 2]
tasks:
  - {name: hopper, data: mixed.hdf5, env: Hopper-v5}
set: {eval.every: 0, eval.episodes: 20}
algos: [bc, td3bc, iql]
