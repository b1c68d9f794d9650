# Model-based algorithms on D4RL's locomotion data (v2), at the settings that OfflineRL-Kit publishes.
# NOT RUN HERE: it needs the nine files in d4rl/ beside this one, and a GPU.
# The data comes from older simulators than the -v5 ones that evaluate, so scores will differ from published ones.
# Walker2d is evaluated on the robot that made the data: see docs/environments.md.
steps: 1_000_000
seeds: [0, 1, 2, 3]
set: {model.cache: models, model.beta: 0, reward.normalize: false, observation_epsilon: 0.001}
algos:
  mopo: {steps: 3_000_000, penalty_units: data}
  combo: {}
  mobile: {steps: 3_000_000, min_target: 0}
tasks:
  - data: d4rl/halfcheetah_medium-v2.hdf5
    env: HalfCheetah-v5
    algos:
      mopo: {rollout.length: 5, penalty: 0.5}
      combo: {rollout.length: 5, weight: 0.5}
      mobile: {rollout.length: 5, penalty: 0.5}
  - data: d4rl/halfcheetah_medium_replay-v2.hdf5
    env: HalfCheetah-v5
    algos:
      mopo: {rollout.length: 5, penalty: 0.5}
      combo: {rollout.length: 5, weight: 0.5}
      mobile: {rollout.length: 5, penalty: 0.1}
  - data: d4rl/halfcheetah_medium_expert-v2.hdf5
    env: HalfCheetah-v5
    algos:
      mopo: {rollout.length: 5, penalty: 2.5}
      combo: {rollout.length: 5, weight: 5}
      mobile: {rollout.length: 5, penalty: 2}
  - data: d4rl/hopper_medium-v2.hdf5
    env: Hopper-v5
    algos:
      mopo: {rollout.length: 5, penalty: 5}
      combo: {rollout.length: 5, weight: 5}
      mobile: {rollout.length: 5, penalty: 1.5, entropy.tune: false, entropy.temperature: 0.2}
  - data: d4rl/hopper_medium_replay-v2.hdf5
    env: Hopper-v5
    algos:
      mopo: {rollout.length: 5, penalty: 2.5}
      combo: {rollout.length: 5, weight: 0.5}
      mobile: {rollout.length: 5, penalty: 0.1}
  - data: d4rl/hopper_medium_expert-v2.hdf5
    env: Hopper-v5
    algos:
      mopo: {rollout.length: 5, penalty: 5}
      combo: {rollout.length: 5, weight: 5}
      mobile: {rollout.length: 5, penalty: 1.5}
  - data: d4rl/walker2d_medium-v2.hdf5
    env: Walker2d-v5
    set: {env.legacy_model: true}
    algos:
      mopo: {rollout.length: 5, penalty: 0.5}
      combo: {rollout.length: 1, weight: 5}
      mobile: {rollout.length: 5, penalty: 0.5}
  - data: d4rl/walker2d_medium_replay-v2.hdf5
    env: Walker2d-v5
    set: {env.legacy_model: true}
    algos:
      mopo: {rollout.length: 1, penalty: 2.5}
      combo: {rollout.length: 1, weight: 0.5}
      mobile: {rollout.length: 1, penalty: 0.5}
  - data: d4rl/walker2d_medium_expert-v2.hdf5
    env: Walker2d-v5
    set: {env.legacy_model: true}
    algos:
      mopo: {rollout.length: 1, penalty: 2.5}
      combo: {rollout.length: 1, weight: 5}
      mobile: {rollout.length: 1, penalty: 1.5}
