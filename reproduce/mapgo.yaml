x-claim:
  says: >-
    MapGo reaches a far goal in at most half of standard HER's steps. HER with as many updates is reported too,
    as is each half of MapGo alone. HER solves FetchReach, and MapGo beats random play on Reacher.
  checks:
    - {task: world, group: mapgo, figure: success_rate, last: 3, min: 0.8}
    - {task: world, group: mapgo, over: her, figure: success_rate, steps_to: 0.8, never: 20000, of: median, max: 0.5}
    - {task: world, group: mapgo, over: her-busy, figure: success_rate, steps_to: 0.8, never: 20000, of: median}
    - {task: world, group: mapgo, figure: success_rate, last: 20}
    - {task: world, group: her, figure: success_rate, last: 20}
    - {task: world, group: her-busy, figure: success_rate, last: 20}
    - {task: world, group: fgi-only, figure: success_rate, last: 20}
    - {task: world, group: umpo-only, figure: success_rate, last: 20}
    - {task: world, group: mapgo, figure: model/holdout_error}
    - {task: fetch, group: her, figure: success_rate, min: 0.9}
    - {task: reacher, group: mapgo, minus: random, figure: success_rate, min: 0.3}

seeds: [0, 1, 2]
tasks:
  # At the task's own threshold of 0.15, no arm learns reliably in so few steps.
  - name: world
    env: Goal/World2D
    steps: 20000
    set: {env.max_episode_steps: 50, env.threshold: 0.5}
    algos:
      mapgo: {}
      her: {}
      her-busy: {algo: her, round: step, updates: 5}
      fgi-only: {algo: mapgo, umpo: false}
      umpo-only: {algo: mapgo, fgi: false}
  - {name: fetch, env: Goal/FetchReach, steps: 10000, set: {eval.every: 0}, algos: [her]}
  - name: reacher
    env: Goal/Reacher
    set: {env.max_episode_steps: 50, eval.every: 0}
    algos:
      mapgo: {steps: 10000}
      random: {algo: her, steps: 0, eval.noise: 1}
