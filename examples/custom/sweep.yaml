steps: 1500
seeds: [0, 1]
tasks:
  - {data: heater.hdf5, env: Example/heater}
set: {hidden: [32, 32], learning_rate: 3e-3}
algos: [bc, crr]
