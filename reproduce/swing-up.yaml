x-claim:
  says: >-
    At their defaults, SAC, TD3 and DDPG swing a pendulum up within 20,000 steps. MBPO needs at most
    half of SAC's steps to get there. SAC with MBPO's updates for each step is reported too.
  checks:
    - {group: sac, of: median, min: -200}
    - {group: td3, of: median, min: -200}
    - {group: ddpg, of: median, min: -200}
    - {group: mbpo, of: median, min: -200}
    - {group: mbpo, over: sac, steps_to: -200, of: median, max: 0.5}
    - {group: mbpo, over: sac-busy, steps_to: -200, of: median}

seeds: [0, 1, 2]
tasks:
  - {env: Pendulum-v1}
set: {eval.episodes: 100}
algos:
  mbpo: {}
  sac: {steps: 20000, eval.every: 200}
  sac-busy: {algo: sac, steps: 2000, eval.every: 200, learning_starts: 400, updates_per_step: 10}
  td3: {steps: 20000}
  ddpg: {steps: 20000}
