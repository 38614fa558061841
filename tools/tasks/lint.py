"""./run lint [--fix] [--no-tidy] [FILE...]: clang-format, clang-tidy, ruff and mypy."""

from __future__ import annotations

import argparse
import os
from pathlib import Path

from tools.build import build, configure
from tools.environment import ROOT

FOLDERS = ["include", "src", "python", "tests", "example", "benchmark", "tools"]
TYPED_FOLDERS = ["python", "tools", "benchmark", "example"]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run lint", description=__doc__)
    parser.add_argument("--fix", action="store_true", help="reformat the files first")
    parser.add_argument("--no-tidy", action="store_true", help="leave out clang-tidy and mypy")
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; by default all")
    options = parser.parse_args(arguments)
    tops = [p.resolve() for p in options.paths] or [ROOT / name for name in [*FOLDERS, "run"]]
    files = sorted(f for top in tops for f in [top, *top.rglob("*")] if f.is_file())
    cpp = [f for f in files if f.suffix in (".cc", ".h")]
    python = [f for f in files if f.suffix in (".py", ".pyi") or f == ROOT / "run"]
    typed = [f for f in python if f.relative_to(ROOT).parts[0] in TYPED_FOLDERS]
    sources = [f for f in cpp if f.suffix == ".cc"]

    built = configure()
    checks: list[list[object]] = []
    if cpp:
        checks.append(["clang-format", *(["-i"] if options.fix else ["-n", "--Werror"]), *cpp])
    if python:
        checks.append(["ruff", "format", "-q", *([] if options.fix else ["--check"]), *python])
        checks.append(["ruff", "check", "-q", *(["--fix"] if options.fix else []), *python])
    if typed and not options.no_tidy:
        # The package is checked where it is built, beside its generated stubs.
        package = build(["octavo_python"]).folder / "python"
        built.env["MYPYPATH"] = str(package)
        del built.env["PYTHONPATH"]
        others = [f for f in typed if not f.is_relative_to(ROOT / "python/octavo")]
        checks.append(["mypy", package / "octavo", *others])
    if sources and not options.no_tidy:
        jobs = len(os.sched_getaffinity(0))
        target = "-extra-arg=--target=x86_64-conda-linux-gnu"
        sysroot = f"-extra-arg=--sysroot={built.prefix}/x86_64-conda-linux-gnu/sysroot"
        tidy = ["run-clang-tidy", "-quiet", "-hide-progress", "-j", jobs, "-p", built.folder]
        checks.append([*tidy, target, sysroot, *sources])
    return max((built.call(*check, cwd=ROOT) != 0 for check in checks), default=0)
