"""The npm packages and the browser with which exports and the three.js reader are tested."""

import os
import shutil
from pathlib import Path

from .system import CACHE, SetupError, apt_install, once, run, say

PACKAGES = (
    *("three@0.180", "gltf-validator@2.0.0-dev.3.10", "gltfpack@0.25", "meshoptimizer@0.25"),
    *("@gltf-transform/core@4", "@gltf-transform/extensions@4", "@gltf-transform/functions@4"),
)


def node_modules() -> Path:
    folder = CACHE / "npm"

    def install() -> None:
        say(f"Installing npm packages into {folder}")
        if not shutil.which("npm"):
            apt_install(["npm"])
        run("npm", "install", "--prefix", folder, "--ignore-scripts", "--no-audit", "--no-fund", *PACKAGES)

    return once(folder, PACKAGES, install) / "node_modules"


def run_javascript(code: str, *arguments: str | Path) -> str:
    """Runs a module that may import those packages. Its arguments start at `process.argv[1]`."""
    return run("node", "--input-type=module", "--eval", code, *arguments, cwd=node_modules().parent)


def chromium() -> str:
    """$CHROMIUM, else the one on PATH, which is installed if apt can."""
    name = os.environ.get("CHROMIUM", "chromium")
    if not shutil.which(name):
        apt_install(["chromium"])
    if path := shutil.which(name):
        return path
    raise SetupError("There is no chromium on PATH. Install one, or set CHROMIUM to its executable.")
