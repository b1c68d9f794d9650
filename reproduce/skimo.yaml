x-claim:
  says: >-
    With skills from play, SkiMo finds the maze's goal, which their prior seldom does and flat TD-MPC does not.
    The skills' model predicts where five of them lead. That TD-MPC does swing a pendulum up.
  prepare:
    - forage collect scripted --env Maze/medium --steps 200000 --noise 0.2 --out play.hdf5 --force
    - printf '%s\n' 0 1 2 | xargs -P "$(nproc)" -I N forage train skills --data play.hdf5 action.low=-1 action.high=1 --seed N --threads 1 --out skills-N
  checks:
    - {task: play, group: skills, figure: validation/path_error_ratio, of: median, max: 0.5}
    - {task: maze, group: skimo, figure: success_rate, of: median, min: 0.8}
    - {task: maze, group: tdmpc, figure: success_rate, of: median, max: 0.2}
    - {task: maze, group: skimo, minus: prior, figure: success_rate, of: median, min: 0.4}
    - {task: maze, group: no-planner, figure: success_rate, of: median}
    - {task: maze, group: sac, figure: success_rate, of: median}
    - {task: maze, group: skimo, figure: length_mean, of: median}
    - {task: maze, group: no-planner, figure: length_mean, of: median}
    - {task: pendulum, group: tdmpc, of: median, min: -200}

seeds: [0, 1, 2]
set: {eval.episodes: 20}
tasks:
  - name: play
    data: play.hdf5
    algos:
      skills: {init: "skills-{seed}", steps: 0}
  - name: maze
    env: Maze/medium
    set: {eval.every: 12500}
    algos:
      skimo: {skills: "skills-{seed}"}
      prior: {algo: skimo, skills: "skills-{seed}", steps: 0, planner: false, eval.sample: true, eval.episodes: 50}
      no-planner: {algo: skimo, skills: "skills-{seed}", planner: false}
      sac: {algo: skimo, skills: "skills-{seed}", sac: true}
      tdmpc: {}
  - {name: pendulum, env: Pendulum-v1, set: {eval.every: 500}, algos: [tdmpc]}
