"""Measures offline updates per second against eager PyTorch and JAX, on the same work.

The tools take turns, round after round, and each figure is a median. Forage is timed through
`forage train`, with its sampling, logs and checkpoints. PyTorch gets its best thread count.
"""

import argparse
import importlib.util
import os
import statistics
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from _common import ACTIONS, BATCH, OBSERVATIONS, forage, output_of, write_data

HERE = Path(__file__).parent


@dataclass(frozen=True)
class Case:
    algo: str
    width: int
    cores: int
    steps: int  # Forage's. The peers take fewer, for about the same time.
    least: dict[str, float]  # the ratio to reach against each peer; 0 only reports it
    torch_steps: int = 0  # 0 is an eighth of Forage's

    def __str__(self) -> str:
        return f"{self.algo}, width {self.width}, {self.cores} core{'s' * (self.cores > 1)}"

    def flops(self) -> float:
        """The multiplications and additions in the matrix products of one of the peers' updates."""

        def passes(inputs: int, outputs: int, forward: float, to_weights: float, to_inputs: float = 0) -> float:
            first, rest = inputs * self.width, self.width * (self.width + outputs)
            return 2 * BATCH * (forward * (first + rest) + to_weights * (first + 2 * rest) + to_inputs * (first + rest))

        pair = OBSERVATIONS + ACTIONS
        if self.algo == "iql":
            return passes(pair, 1, 4, 2) + passes(OBSERVATIONS, 1, 2, 1) + passes(OBSERVATIONS, ACTIONS, 1, 1)
        return passes(pair, 1, 4.5, 2, 0.5) + passes(OBSERVATIONS, ACTIONS, 1.5, 0.5)


ON_CPU = [
    Case("iql", 256, 2, 2400, {"PyTorch": 2.0, "JAX": 1.15}),
    Case("iql", 64, 1, 10_000, {"PyTorch": 4.0, "JAX": 1.4}),
    Case("td3bc", 256, 2, 2400, {"PyTorch": 1.6}),
]
# Forage's time includes compiling and capturing, which the peers' leaves out, so its runs are long.
ON_GPU = [
    Case("iql", 256, 2, 100_000, {"PyTorch": 6.0, "JAX": 0}, torch_steps=1000),
    Case("td3bc", 256, 2, 100_000, {"PyTorch": 6.0}, torch_steps=1000),
]


def one_round(case: Case, device: str, cores: list[int], folder: Path) -> dict[str, float]:
    hidden = f"hidden=[{case.width},{case.width}]"
    flags = (
        "--steps",
        case.steps,
        "--device",
        device,
        "--data",
        folder / "data.hdf5",
        "--out",
        folder / "run",
        "--force",
    )
    rates = {"Forage": forage("train", case.algo, hidden, *flags, cores=cores)["steps_per_second"]}
    for threads in range(1, case.cores + 1) if device == "cpu" else [1]:
        peer = (HERE / "peer_torch.py", case.algo, case.width, case.torch_steps or case.steps // 8, threads, device)
        rates[f"PyTorch {threads}"] = float(output_of(sys.executable, *peer, cores=cores))
    if "JAX" in case.least and importlib.util.find_spec("jax") and importlib.util.find_spec("optax"):
        rate = output_of(sys.executable, HERE / "peer_jax.py", case.width, case.steps // 3, device, cores=cores)
        if rate.strip() != "absent":
            rates["JAX"] = float(rate)
    return rates


def measure(case: Case, device: str, rounds: int, folder: Path) -> bool:
    """Prints the case's figures, and reports whether they reach its targets."""
    cores = sorted(os.sched_getaffinity(0))[: case.cores] if device == "cpu" else []
    rates = defaultdict(list)
    for _ in range(rounds):
        for measured, rate in one_round(case, device, cores, folder).items():
            rates[measured].append(rate)
    median = {tool: statistics.median(values) for tool, values in rates.items()}
    limit = 1e9 * forage("doctor", "bc", "--device", "cpu", cores=cores)["peak_gflops"] if cores else 0

    print(
        f"{case}: {case.flops() / 1e6:.0f} MFLOP an update, limit {limit / 1e9:.0f} GFLOP/s"
        if cores
        else f"{case.algo} on {device}"
    )
    reached = True
    for name in "Forage", *case.least:
        tool = max((tool for tool in median if tool.startswith(name)), key=median.__getitem__, default=None)
        if tool is None:
            print(f"  {name:8} is not installed for {device}")
            reached &= case.least[name] == 0
            continue
        line = f"  {name:8}{median[tool]:7.0f} updates/s ({min(rates[tool]):.0f} to {max(rates[tool]):.0f})"
        if limit:
            line += f", {median[tool] * case.flops() / limit:.0%} of the limit"
        if name in case.least:
            ratio = median["Forage"] / median[tool]
            line += f"; Forage is {ratio:.2f}x" + (f" (at least {case.least[name]}x)" if case.least[name] else "")
            reached &= ratio >= case.least[name]
        print(line, flush=True)
    return reached


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        write_data(Path(name) / "data.hdf5")
        reached = [
            measure(case, args.device, args.rounds, Path(name)) for case in (ON_CPU if args.device == "cpu" else ON_GPU)
        ]
    if not all(reached):
        sys.exit("a target was missed")


if __name__ == "__main__":
    main()
