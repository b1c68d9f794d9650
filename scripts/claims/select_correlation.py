"""Prints the rank correlation of `forage select` with true discounted returns, for reproduce/select*.yaml.

Usage: select_correlation.py DATA DISCOUNT all|better. "better" keeps the truly better half of the policies.
"""

import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from scipy.stats import spearmanr


def forage(*args: str) -> Any:
    return json.loads(subprocess.run(["forage", *args, "--json"], stdout=subprocess.PIPE, check=True).stdout)


data, discount, which = sys.argv[1:]
measured = Path(data).with_suffix(".select.json")
newest_run = max(path.stat().st_mtime for path in Path("runs").glob("*/run.json"))
if not measured.exists() or measured.stat().st_mtime < newest_run:
    ranking = forage("select", "runs", "--data", data, f"discount={discount}")["ranking"]
    for entry in ranking:
        entry["true"] = forage("eval", entry["policy"], "--episodes", "100", "--discount", discount)["discounted_return"]
    measured.write_text(json.dumps(ranking, indent=1))
policies = sorted(json.loads(measured.read_text()), key=lambda entry: -entry["true"])
if which == "better":
    policies = policies[: len(policies) // 2]
print(spearmanr([entry["estimate"] for entry in policies], [entry["true"] for entry in policies]).statistic)
