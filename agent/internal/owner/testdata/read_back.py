"""Print, for each run folder given, what TensorBoard and the csv module find in its logs."""

import csv
import json
import sys
from collections import defaultdict
from pathlib import Path

from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from tensorboard.backend.event_processing.event_file_loader import LegacyEventFileLoader


def read(folder):
    shown = EventAccumulator(str(folder), size_guidance={"scalars": 0}).Reload()
    # The accumulator hides rows that a restart overtook, so also read every stored event.
    stored = defaultdict(list)
    for path in sorted(folder.glob("*tfevents*")):
        for event in LegacyEventFileLoader(str(path)).Load():
            for value in event.summary.value:
                stored[value.tag].append([event.step, value.simple_value])
    table = defaultdict(list)
    with (folder / "metrics.csv").open(newline="") as file:
        for row in csv.DictReader(file):
            step = int(row.pop("step"))
            for name, cell in row.items():
                if cell:
                    table[name].append([step, float(cell)])
    return {
        "shown": {tag: [[e.step, e.value] for e in shown.Scalars(tag)] for tag in shown.Tags()["scalars"]},
        "stored": stored,
        "csv": table,
    }


json.dump({folder: read(Path(folder)) for folder in sys.argv[1:]}, sys.stdout)
