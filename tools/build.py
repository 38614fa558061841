"""Brings a CMake preset's build up to date."""

from __future__ import annotations

import os
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tools.environment import ROOT, activated, build_environment, chatter, conda_environment, locked


@dataclass(frozen=True)
class Build:
    folder: Path
    prefix: Path
    env: dict[str, str]

    def call(self, *command: object, cwd: Path | None = None) -> int:
        """Runs a program of the environment or the build, by default in the caller's folder."""
        return subprocess.call([str(word) for word in command], env=self.env, cwd=cwd)


def _clang_variables(prefix: Path) -> dict[str, str]:
    """clang with libFuzzer, on the headers and libraries of the build environment."""
    clang = conda_environment("clang", ["clang-22=22.1", "compiler-rt=22.1"]) / "bin/clang-22"
    flags = f"{' '.join(clang_flags(prefix))} -L{prefix}/lib -Wl,-rpath,{prefix}/lib"
    flags += " -Wno-unused-command-line-argument"
    return {"CC": f"{clang} {flags}", "CXX": f"{clang} --driver-mode=g++ {flags}"}


def clang_flags(prefix: Path) -> list[str]:
    """Shows clang where the environment's GCC has its system and C++ headers."""
    triple = "x86_64-conda-linux-gnu"
    return [
        f"--target={triple}",
        f"--sysroot={prefix}/{triple}/sysroot",
        f"--gcc-toolchain={prefix}",
    ]


def configure(preset: str = "release") -> Build:
    prefix = build_environment()
    folder = ROOT / "build" / preset
    env = activated(prefix)
    env["PATH"] = f"{folder / 'bin'}{os.pathsep}{env['PATH']}"
    env["PYTHONPATH"] = os.pathsep.join(
        filter(None, [str(folder / "python"), env.get("PYTHONPATH")])
    )
    if preset == "fuzz":
        env |= _clang_variables(prefix)
    stamp, origin = folder / "configured-for", f"{ROOT}\n{prefix}\n"
    with locked(folder.with_suffix(".lock")):
        if not stamp.exists() or stamp.read_text() != origin:
            shutil.rmtree(folder, ignore_errors=True)
            chatter(["cmake", "--preset", preset, "--log-level=WARNING"], env)
            stamp.write_text(origin)
    return Build(folder, prefix, env)


def build(targets: Sequence[str] = (), preset: str = "release") -> Build:
    """Builds the targets, or everything."""
    result = configure(preset)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or len(os.sched_getaffinity(0))
    quiet = [] if os.isatty(2) else ["--quiet"]
    with locked(result.folder.with_suffix(".lock")):
        chatter(["ninja", "-C", result.folder, "-j", jobs, *quiet, *targets], result.env)
    return result
