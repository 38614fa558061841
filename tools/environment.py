"""Conda environments, made on first use and kept in the user's cache."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "octavo"


def chatter(command: Sequence[object], env: dict[str, str] | None = None) -> None:
    """Runs a set-up step, leaving stdin and stdout to the user's own command."""
    words = [str(word) for word in command]
    subprocess.run(words, env=env, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=2, check=True)


@contextlib.contextmanager
def locked(path: Path) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def _install(prefix: Path, packages: Sequence[str]) -> None:
    for manager in ("micromamba", "mamba", "conda"):
        if shutil.which(manager):
            channel = ["--override-channels", "-c", "conda-forge"]
            chatter([manager, "create", "-y", "-q", "-p", prefix, *channel, *packages])
            return
    library = CACHE / f"rattler-{sys.version_info.major}.{sys.version_info.minor}"
    if not (library / "rattler").exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--target", library]
        chatter([*pip, "py-rattler==0.30.*"], {**os.environ, "PIP_ROOT_USER_ACTION": "ignore"})
    script = ROOT / "tools" / "install_with_rattler.py"
    chatter([sys.executable, script, prefix, *packages], {**os.environ, "PYTHONPATH": str(library)})


def conda_environment(
    name: str, packages: Sequence[str], pip_installs: Sequence[Sequence[str]] = ()
) -> Path:
    """Returns the prefix. Each of `pip_installs` is the arguments of one `pip install`."""
    digest = hashlib.sha256(repr((list(packages), list(map(list, pip_installs)))).encode())
    prefix = CACHE / "envs" / f"{name}-{digest.hexdigest()[:10]}"
    ready = prefix / ".ready"
    with locked(prefix.with_suffix(".lock")):
        if not ready.exists():
            print(f"Setting up {prefix}", file=sys.stderr)
            shutil.rmtree(prefix, ignore_errors=True)
            _install(prefix, packages)
            for arguments in pip_installs:
                pip = [prefix / "bin/python", "-m", "pip", "install", "-q"]
                chatter([*pip, "--root-user-action=ignore", *arguments])
            ready.touch()
    return prefix


def build_environment() -> Path:
    """The environment of environment.yml."""
    listing = (ROOT / "environment.yml").read_text().partition("dependencies:")[2]
    lines = [line.strip() for line in listing.splitlines()]
    return conda_environment("build", [line[2:] for line in lines if line.startswith("- ")])


def activated(prefix: Path) -> dict[str, str]:
    """The variables under which programs of the build environment run."""
    return {
        **os.environ,
        "PATH": f"{prefix / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}",
        "CONDA_PREFIX": str(prefix),
        "CMAKE_PREFIX_PATH": str(prefix),
        "CC": str(prefix / "bin/x86_64-conda-linux-gnu-cc"),
        "CXX": str(prefix / "bin/x86_64-conda-linux-gnu-c++"),
        # Lets checkouts in different folders share compiled objects.
        "CCACHE_BASEDIR": str(ROOT),
        "CCACHE_NOHASHDIR": "1",
        "PYTHONNOUSERSITE": "1",
    }
