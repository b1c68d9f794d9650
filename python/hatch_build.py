"""Puts the program in the wheel, with the licences of the code that it holds."""

import os
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class ProgramHook(BuildHookInterface):  # type: ignore[type-arg]
    """Builds the program. scripts/dist instead names one that it has built, and the glibc that it needs."""

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self.work = tempfile.TemporaryDirectory(prefix="forage-wheel-")
        tree = Path(os.environ.get("DIST_TREE", self.work.name))
        if "DIST_TREE" not in os.environ:
            subprocess.run([Path(self.root, "scripts", "dist"), "--tree", tree], check=True)
        platform = os.environ.get("DIST_PLATFORM", sysconfig.get_platform().replace("-", "_"))
        build_data["pure_python"], build_data["tag"] = False, f"py3-none-{platform}"
        build_data["shared_scripts"][str(tree / "bin" / "forage")] = "forage"
        build_data["extra_metadata"][str(tree / "licenses")] = "licenses"

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.work.cleanup()
