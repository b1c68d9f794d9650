"""Runs `forage fit` on logs whose simulators it is not given, and compares what it says with the truth.

Usage, for reproduce/fit*.yaml:
    suite.py run EFFORT SEED...     fits and measures what it has not yet, and prints a table
    suite.py FIGURE [aside]         prints one of FIGURES, over the logs that the design was made on or those kept aside
"""

import json
import math
import sys
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import mean

from tasks import DESIGNED_ON, KEPT_ASIDE, Score, Task, forage

TASKS = DESIGNED_ON | KEPT_ASIDE


@dataclass
class Trial:
    """One fit, with true scores."""

    task: str
    verdict: str
    chosen: str
    log: Score
    scores: dict[str, Score]  # of every candidate
    held: dict[str, bool]  # whether each finalist's interval holds its value, where that can be measured

    @property
    def own(self) -> Score:
        return self.scores[self.chosen]

    @property
    def best(self) -> Score:
        return max(self.scores.values(), key=lambda score: score.mean)

    @property
    def has_gain(self) -> bool:
        return exceeds(self.best, self.log)

    @property
    def share(self) -> float:
        return (self.own.mean - self.log.mean) / (self.best.mean - self.log.mean)


def exceeds(a: Score, b: Score) -> bool:
    """Reports whether a is above b beyond noise, which is two standard errors."""
    return a.mean - b.mean > 2 * math.hypot(a.error, b.error)


def measure(name: str, task: Task, effort: str, seed: str) -> Trial:
    result = forage("fit", *task.arguments(), f"effort={effort}", "--seed", seed, "--out", f"fits/{name}-{seed}", "--force")
    scores = {c["name"]: task.score(c["policy"]) for c in result["candidates"] if "policy" in c}
    held = {}
    for c in result["candidates"]:
        if "estimate" in c and (value := task.value(c["policy"], result["discount"], result["starts"])):
            held[c["name"]] = c["low"] <= value.mean <= c["high"]
    return Trial(name, result["verdict"], result["chosen"], task.logged(), scores, held)


def read(path: Path) -> Trial:
    fields = json.loads(path.read_text())
    scores = {name: Score(**score) for name, score in fields["scores"].items()}
    return Trial(**fields | {"log": Score(**fields["log"]), "scores": scores})


def run(effort: str, seeds: list[str]) -> None:
    print(f"{'log':12}{'seed':5}{'verdict':11}{'chosen':12}{'the log':>11}{'clone':>11}{'chosen':>11}{'best':>11}")
    for seed in seeds:
        for name, task in TASKS.items():
            path = Path(f"{name}-{seed}.trial.json")
            if not path.exists():
                path.write_text(json.dumps(asdict(measure(name, task, effort, seed)), indent=1))
            trial = read(path)
            figures = "".join(f"{score.mean:11.4g}" for score in (trial.log, trial.scores["clone"], trial.own, trial.best))
            print(f"{name:12}{seed:5}{trial.verdict:11}{trial.chosen:12}{figures}", flush=True)


FIGURES: dict[str, Callable[[list[Trial]], float]] = {
    "below-log": lambda trials: sum(exceeds(t.log, t.own) for t in trials),
    "below-clone": lambda trials: sum(exceeds(t.scores["clone"], t.own) for t in trials),
    "share-of-gain": lambda trials: mean(t.share for t in trials if t.has_gain),
    "falsely-better": lambda trials: sum(t.verdict == "better" and t.own.mean <= t.log.mean for t in trials),
    "gains-found": lambda trials: mean(t.verdict == "better" for t in trials if t.has_gain),
    "intervals-hold": lambda trials: mean(held for t in trials for held in t.held.values()),
    "tank-cost": lambda trials: max(-t.own.mean for t in trials if t.task == "tank"),
}

if __name__ == "__main__":
    if sys.argv[1] == "run":
        run(sys.argv[2], sys.argv[3:])
    else:
        names = KEPT_ASIDE if sys.argv[2:] == ["aside"] else DESIGNED_ON
        print(FIGURES[sys.argv[1]]([read(path) for name in names for path in Path().glob(f"{name}-*.trial.json")]))
