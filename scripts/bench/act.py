"""Times one action of a 17-256-256-6 policy in Forage and in eager PyTorch, and prints the ratio.

Both normalise the observation, run the layers, and squash and rescale the result. PyTorch gets its
best case: tensors that are ready, inference mode, and whichever thread count is faster.
"""

import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import torch
from torch import nn

ROOT = Path(__file__).resolve().parents[2]
ROUNDS = 5
ACTIVATIONS: dict[str, type[nn.Module]] = {"relu": nn.ReLU, "tanh": nn.Tanh}


def forage_microseconds(binary: Path, activation: str) -> float:
    command = [str(binary), "-test.run=^$", f"-test.bench=^BenchmarkAct$/^{activation}$", "-test.benchtime=0.3s"]
    output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    return float(re.findall(r"([\d.]+) ns/op", output)[0]) / 1000


@torch.inference_mode()
def torch_microseconds(activation: str, threads: int) -> float:
    torch.set_num_threads(threads)
    between = ACTIVATIONS[activation]
    net = nn.Sequential(nn.Linear(17, 256), between(), nn.Linear(256, 256), between(), nn.Linear(256, 6))
    shift, scale, middle, half = torch.randn(17), torch.rand(17) + 1, torch.randn(6), torch.rand(6)
    observations = torch.randn(3000, 1, 17).unbind()
    start = 0.0
    for i, observation in enumerate(observations):
        if i == 500:  # the first are a warm-up
            start = time.perf_counter()
        torch.addcmul(middle, half, net((observation - shift) / scale).tanh())
    return (time.perf_counter() - start) / (len(observations) - 500) * 1e6


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        binary = Path(folder) / "policy.test"
        build = ["go", "test", "-c", "-o", str(binary), "./policy"]
        subprocess.run(build, cwd=ROOT, env=os.environ | {"CGO_ENABLED": "0"}, check=True)
        print(f"One observation at width 256, median of {ROUNDS} rounds")
        for activation in ACTIVATIONS:
            rounds = [
                (forage_microseconds(binary, activation), min(torch_microseconds(activation, n) for n in (1, 2)))
                for _ in range(ROUNDS)
            ]
            ours, theirs = (statistics.median(times) for times in zip(*rounds, strict=True))
            print(f"{activation}: Forage {ours:.2f} us, eager PyTorch {theirs:.2f} us, ratio {theirs / ours:.1f}")


if __name__ == "__main__":
    main()
