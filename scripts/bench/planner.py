"""Times one plan of five skills at skimo's default sizes, on one core, against the same planner in eager PyTorch."""

import statistics
import sys
from pathlib import Path

from _common import go_nanoseconds, output_of

LEAST = 2


def peer_milliseconds() -> float:
    """PyTorch gets the faster of its own choice of kernels and AVX2, since its ELU can be slow with AVX-512."""
    peer = (sys.executable, Path(__file__).with_name("peer_planner.py"))
    return 1e3 * min(float(output_of(*peer)), float(output_of("env", "ATEN_CPU_CAPABILITY=avx2", *peer)))


rounds = [(go_nanoseconds("algos/skimo", "Plan") / 1e6, peer_milliseconds()) for _ in range(5)]
ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
print(f"Forage {ours:.2f} ms a plan, eager PyTorch {theirs:.2f} ms: {theirs / ours:.2f}x (at least {LEAST}x)")
if theirs < LEAST * ours:
    sys.exit("a target was missed")
