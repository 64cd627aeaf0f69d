"""A virtual environment in which this checkout is the `footcandle` package."""

import platform
import sys
import tomllib
import venv
from pathlib import Path

from .system import CHECKOUT, GL_PACKAGES, WORKSPACE, apt_install, once, run, say

PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text("utf-8"))
MANIFEST = tomllib.loads((CHECKOUT / "blender_manifest.toml").read_text("utf-8"))
RUNTIME: list[str] = PROJECT["project"]["dependencies"]
# Holds `footcandle`, a link to the checkout, whose own folder may have any name.
LINKS = WORKSPACE / "links"
FOOTCANDLE_COMMAND = ("-m", "footcandle.renderer.cli")


def python_in(folder: Path) -> Path:
    return folder / ("Scripts/python.exe" if sys.platform == "win32" else "bin/python")


def link_checkout(site_packages: str) -> None:
    once(LINKS, "", lambda: (LINKS / "footcandle").symlink_to(CHECKOUT, target_is_directory=True))
    Path(site_packages.strip(), "footcandle.pth").write_text(f"{LINKS}\n", "utf-8")


def make_environment(name: str, requirements: list[str]) -> Path:
    """Returns its Python."""
    folder = WORKSPACE / name

    def make() -> None:
        say(f"Installing Python packages into {folder}")
        apt_install([*GL_PACKAGES, *(["python3-venv", "python3-dev"] if sys.base_prefix == "/usr" else [])])
        venv.create(folder, with_pip=True)
        run(python_in(folder), "-m", "pip", "install", *requirements)
        link_checkout(run(python_in(folder), "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"))

    return python_in(once(folder, (requirements, platform.python_version()), make))


def development_python() -> Path:
    return make_environment("venv", [*RUNTIME, *PROJECT["dependency-groups"]["dev"]])
