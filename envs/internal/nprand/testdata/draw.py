"""Prints, for each seed, COUNT uniform and then COUNT normal numbers from NumPy, as raw float64."""

import sys

import numpy as np

count, *seeds = map(int, sys.argv[1:])
for seed in seeds:
    rng = np.random.default_rng(seed)
    for values in (rng.uniform(-0.3, 2, count), rng.standard_normal(count)):
        sys.stdout.buffer.write(values.astype("<f8").tobytes())
