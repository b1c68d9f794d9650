x-claim:
  says: At its defaults, MAPPO covers the landmarks better than agents that each head for the nearest (-174).
  checks:
    - {group: mappo, of: median, min: -160}

steps: 2_000_000
seeds: [0, 1, 2]
tasks:
  - {env: MPE/simple_spread}
set: {eval.every: 100_000, eval.episodes: 300}
algos: [mappo]
