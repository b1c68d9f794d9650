"""Prints what rliable makes of the pairs of [task][run] scores in a JSON file."""

import json
import sys

import numpy as np
import pandas.util._decorators

# rliable needs arch 7, whose plotting code calls this private decorator as it was before pandas 3.
pandas.util._decorators.deprecate_kwarg = lambda *_, **__: lambda function: function

from rliable import library, metrics


def estimate(scores, statistic, reps):
    points, bounds = library.get_interval_estimates({"x": scores}, statistic, reps=reps)
    low, high = bounds["x"].ravel()
    return {"Value": float(np.ravel(points["x"])[0]), "Low": low, "High": high}


np.random.seed(0)
with open(sys.argv[1]) as file:
    cases = json.load(file)
figures = []
for case in cases:
    x, y = np.array(case["X"]).T, np.array(case["Y"]).T
    figure = {
        "Mean": metrics.aggregate_mean(x),
        "IQM": {"Value": metrics.aggregate_iqm(x)},
        "Improvement": {"Value": metrics.probability_of_improvement(x, y)},
    }
    if case["Intervals"]:
        figure["IQM"] = estimate(x, lambda s: np.array([metrics.aggregate_iqm(s)]), 5000)
        figure["Improvement"] = estimate([x, y], metrics.probability_of_improvement, 1000)
    figures.append(figure)
print(json.dumps(figures))
