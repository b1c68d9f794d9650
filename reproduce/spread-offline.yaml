x-claim:
  says: On a simple_spread log that is two thirds random play, MADDPG and REM beat cloning at their defaults.
  prepare:
    - forage collect scripted --env MPE/simple_spread --steps 25000 --noise 0.3 --seed 1 --out good.hdf5 --force env.continuous_actions=true
    - forage collect random --env MPE/simple_spread --steps 50000 --seed 2 --out random.hdf5 --force env.continuous_actions=true
  checks:
    - {group: bc, last: 3}
    - {group: maddpg, last: 3, minus: bc, above: 0}
    - {group: rem, last: 3, minus: bc, above: 0}

steps: 10000
seeds: [0, 1, 2]
tasks:
  - {name: mixed, data: [good.hdf5, random.hdf5], env: MPE/simple_spread, set: {env.continuous_actions: true}}
set: {hidden: [64, 64], eval.every: 1000, eval.episodes: 200}
algos: [bc, maddpg, rem]
