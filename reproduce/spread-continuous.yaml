x-claim:
  says: >-
    With continuous actions, MADDPG covers the landmarks better than agents that each head for the nearest (-174).
  checks:
    - {group: maddpg, of: median, min: -174}

seeds: [0, 1, 2]
tasks:
  - {env: MPE/simple_spread, set: {env.continuous_actions: true}}
set: {eval.episodes: 500}
algos: [maddpg]
