x-claim:
  says: How `forage select` ranks twelve Hopper policies on a narrow log, which is hard for it. The figures are only reported.
  samples: [datasets/d4rl_hopper_medium_replay_top5pct.hdf5]
  prepare:
    - cp -f samples/datasets/d4rl_hopper_medium_replay_top5pct.hdf5 hopper.hdf5
  checks:
    - {name: hopper, command: '"$FORAGE_TEST_PYTHON" "$ROOT/scripts/claims/select_correlation.py" hopper.hdf5 0.99 all'}
    - {name: its better half, command: '"$FORAGE_TEST_PYTHON" "$ROOT/scripts/claims/select_correlation.py" hopper.hdf5 0.99 better'}

tasks:
  - {data: hopper.hdf5, env: Hopper-v5}
set: {hidden: [64, 64], batch_size: 128, learning_rate: 1e-3, eval.every: 0}
grid: {steps: [20, 200, 1000, 5000]}
algos: [bc, td3bc, iql]
