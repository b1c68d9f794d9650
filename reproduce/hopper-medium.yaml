x-claim:
  says: >-
    Fine-tuning an imported Hopper policy on data that it collected keeps 90% of its return. Small runs of
    ReBRAC and MOPO on that data are reported beside BC. The data is not D4RL's.
  samples: [checkpoints/sac_actor_hopper.pth]
  prepare:
    - forage import samples/checkpoints/sac_actor_hopper.pth --env Hopper-v5 --activation relu --output tanh --log-std half --out medium.safetensors --force
    - forage collect medium.safetensors --steps 100000 --noise 0.1 --seed 1 --out medium.hdf5 --force
  checks:
    - {group: imported}
    - {group: tuned-bc, over: imported, min: 0.9}
    - {group: tuned-iql, over: imported, min: 0.9}
    - {group: tuned-td3bc, over: imported, min: 0.9}
    - {group: bc}
    - {group: rebrac}
    - {group: mopo}
    - {group: mopo, figure: model/holdout_error}
    - {group: mopo-published}

steps: 20000
seeds: [0, 1, 2]
tasks:
  - {name: hopper, data: medium.hdf5, env: Hopper-v5}
set: {eval.every: 1000, eval.episodes: 5, hidden: [128, 128]}
x-tuned: &tuned {init: medium.safetensors, steps: 5000, eval.every: 250}
algos:
  mopo: &mopo {penalty: 5, model.hidden: [128, 128, 128], model.max_epochs: 30, rollout.count: 10000, actor_learning_rate: 3e-4}
  mopo-published: {<<: *mopo, algo: mopo, model.beta: 0, penalty_units: data, reward.normalize: false}
  rebrac: {batch_size: 256, actor_penalty: 0.05}
  bc: {}
  imported: {algo: bc, init: medium.safetensors, steps: 0}
  tuned-bc: {<<: *tuned, algo: bc}
  tuned-iql: {<<: *tuned, algo: iql, freeze_actor: 2000}
  tuned-td3bc: {<<: *tuned, algo: td3bc, freeze_actor: 2000}
