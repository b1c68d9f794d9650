x-claim:
  says: >-
    In 8,000 steps of HalfCheetah, MBPO learns more than SAC does with the same networks and as many updates,
    with LayerNorm too, which steadies SAC at that rate.
  checks:
    - {group: mbpo}
    - {group: sac-busy}
    - {group: sac-busy-norm}
    - {group: sac}
    - {group: mbpo, minus: sac-busy, end: lower, above: 0}
    - {group: mbpo, minus: sac-busy-norm, above: 0}

steps: 8000
seeds: [0, 1, 2]
tasks:
  - {env: HalfCheetah-v5}
set: {hidden: [64, 64], learning_rate: 1e-3, learning_starts: 2000, eval.every: 500, eval.episodes: 2, threads: 1}
x-more: &more {seeds: [0, 1, 2, 3, 4]}
algos:
  mbpo: {<<: *more, model.hidden: [128, 128], model.max_epochs: 10, rollout.count: 20000}
  sac-busy: {<<: *more, algo: sac, updates_per_step: 20}
  sac-busy-norm: {algo: sac, updates_per_step: 20, layer_norm: true}
  sac: {}
