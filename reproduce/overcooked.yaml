x-claim:
  says: >-
    On Overcooked data that is mostly a hasty cook's worthless soups, offline learning serves 50 points more than
    cloning. MADDPG and REM serve twice as much as a sampled clone. Returns are the team's sparse score.
    MAPPO online is reported.
  prepare:
    - forage collect scripted --env Overcooked/asymmetric_advantages --steps 24000 --noise 0.2 --seed 1 --out good.hdf5 --force env.shaping=0.1
    - forage collect scripted --env Overcooked/asymmetric_advantages --steps 56000 --noise 0.2 --seed 2 --out hasty.hdf5 --force env.shaping=0.1 env.hasty=true
  checks:
    - {task: mixed, group: bcq, min: 150}
    - {task: mixed, group: bcq, minus: bc, min: 50}
    - {task: mixed, group: bcq, minus: bc-sampled, min: 50}
    - {task: mixed, group: cql}
    - {task: mixed, group: iql}
    - {task: mixed, group: maddpg, over: bc-sampled, min: 2}
    - {task: mixed, group: rem, over: bc-sampled, min: 2}
    - {task: online, group: mappo}

seeds: [0, 1, 2]
x-values: &values {discount: 0.99}
tasks:
  - name: mixed
    data: [good.hdf5, hasty.hdf5]
    env: Overcooked/asymmetric_advantages
    steps: 20000
    set: {hidden: [64, 64], learning_rate: 1e-3, eval.every: 1250, eval.episodes: 20, eval.noise: 0.05}
    algos:
      bc: {}
      bc-sampled: {algo: bc, eval.sample: true}
      iql: *values
      cql: *values
      bcq: *values
      maddpg: *values
      rem: *values
  - {name: online, env: Overcooked/cramped_room, algos: [mappo]}
