"""Runs AddressSanitizer and UndefinedBehaviorSanitizer over the bindings, and the former over the cgo code.

The bindings are compiled into the cache's twin, NAME-asan, which borrows its libraries and is kept.
"""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from _common import FORAGE, forage
from _detector import Detector
from _families import FAMILIES

PACKAGES = (
    "./torch",
    "./torch/nn",
    "./torch/optim",
    "./torch/dist",
    "./agent/vision",
    "./data/replay",
    "./data/internal/hdf5",
    "./envs/mujoco",
)
# These require a step that allocates nothing, and -asan moves all that C is given to the heap, to guard it.
ALLOCATING = "TestContextFramesAreOtherTargets|TestAUsersModelSetsTheSpaces|TestArithmeticAllocatesNothingInGo"
# The check of vtables needs type information that libtorch does not export.
FLAGS = "-fsanitize=address,undefined -fno-sanitize=vptr -fno-sanitize-recover=all -fno-omit-frame-pointer -g1"


def set_up(usual: Path, twin: Path) -> None:
    twin.mkdir(exist_ok=True)
    for name in ("envs", "assets"):
        if (usual / name).exists() and not (twin / name).exists():
            (twin / name).symlink_to(usual / name)
    shutil.copy(usual / "install.json", twin)
    # A library's name leaves out the compiler's command, and an object's does not. So link again, and
    # name the header by its content.
    shutil.rmtree(twin / "lib", ignore_errors=True)
    text = Path(__file__).with_name("masked_lanes.h").read_bytes()
    header = f"{hashlib.sha256(text).hexdigest()[:16]}.h"  # The compiler runs in the cache.
    (twin / header).write_bytes(text)
    compiler = f"{os.environ.get('CXX', 'g++')} {FLAGS} -include {header}"
    subprocess.run([FORAGE, "setup"], env=os.environ | {"CXX": compiler}, check=True)
    libraries = list(twin.glob("lib/*.so"))
    if len(libraries) < 2 or not all(b"__asan_report_store" in library.read_bytes() for library in libraries):
        sys.exit(f"{twin / 'lib'} should hold the bindings of libtorch and MuJoCo, both with the sanitizer")


def cxx_runtime(cache: Path) -> str:
    """Returns flags that link libtorch's C++ runtime: the sanitizer looks for its `throw` before any dlopen."""
    preloaded = json.loads((cache / "install.json").read_text())["parts"]["torch"].get("preload", [])
    own = [cache / name for name in preloaded if "libstdc++" in name]
    return "-Wl,--no-as-needed " + (f"{own[0]} -Wl,-rpath,{own[0].parent}" if own else "-lstdc++")


def main() -> None:
    usual = Path(forage("setup")["cache"])
    twin = usual.with_name(usual.name + "-asan")
    os.environ["FORAGE_CACHE"] = str(twin)
    set_up(usual, twin)
    with tempfile.TemporaryDirectory() as name:
        asan = Detector(Path(name), "-asan", f"-ldflags=-extldflags '{cxx_runtime(twin)}'")
        # The leak detector cannot see the pointers that Go holds. Leaks are the soak check's job.
        os.environ["ASAN_OPTIONS"] = f"log_path={asan.reports}:detect_leaks=0:allocator_may_return_null=1"
        os.environ["UBSAN_OPTIONS"] = f"log_path={asan.reports}:print_stacktrace=1"
        for package in PACKAGES:
            asan.test(package, skip=ALLOCATING)
        asan.train_each(*FAMILIES, threads=1)
        # Only wide networks are shared between threads.
        wide = "train iql --data pendulum.hdf5 --device cpu --threads 2 --steps 20 --out wide"
        asan.command("train: default sizes, two threads", *wide.split())
        asan.conclude()


if __name__ == "__main__":
    main()
