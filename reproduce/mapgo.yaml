x-claim:
  says: >-
    MapGo reaches a far goal in at most half of standard HER's steps, and beats random play on Reacher. HER solves FetchReach.
    HER with MapGo's number of updates is reported on all three, and each half of MapGo alone on FetchReach.
  checks:
    - {task: world, group: mapgo, figure: success_rate, min: 0.8}
    - {task: world, group: mapgo, over: her, <<: &needs {figure: success_rate, steps_to: 0.8, never: 20000, of: median}, max: 0.5}
    - {task: world, group: mapgo, <<: *needs}
    - {task: world, group: her, <<: *needs}
    - {task: world, group: her-busy, <<: *needs}
    - {task: fetch, group: her, figure: success_rate, min: 0.9}
    - {task: fetch, group: mapgo, <<: *needs}
    - {task: fetch, group: her-busy, <<: *needs}
    - {task: fetch, group: fgi-only, <<: *needs}
    - {task: fetch, group: umpo-only, <<: *needs}
    - {task: fetch, group: mapgo, figure: model/holdout_error}
    - {task: reacher, group: mapgo, minus: random, figure: success_rate, min: 0.3}
    - {task: reacher, group: mapgo, figure: success_rate}
    - {task: reacher, group: her-busy, figure: success_rate}

seeds: [0, 1, 2]
x-busy: &busy {algo: her, round: step, updates: 5}
x-early: &early {steps: 2000, learning_starts: 100, eval.every: 100, eval.episodes: 20}
tasks:
  # At the task's own threshold of 0.15, no arm learns reliably in so few steps.
  - name: world
    env: Goal/World2D
    steps: 20000
    set: {env.max_episode_steps: 50, env.threshold: 0.5}
    algos:
      mapgo: {}
      her: {}
      her-busy: {<<: *busy, steps: 6000}
  - name: fetch
    env: Goal/FetchReach
    algos:
      her: {steps: 10000, eval.episodes: 30}
      her-busy: {<<: [*busy, *early]}
      mapgo: {<<: *early, model.every: 2}
      fgi-only: {<<: *early, algo: mapgo, model.every: 2, umpo: false}
      umpo-only: {<<: *early, algo: mapgo, model.every: 2, fgi: false}
  - name: reacher
    env: Goal/Reacher
    steps: 10000
    set: {env.max_episode_steps: 50}
    algos:
      mapgo: {}
      her-busy: *busy
      random: {algo: her, steps: 0, eval.noise: 1}
