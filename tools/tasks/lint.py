"""./run lint [--fix] [--no-tidy] [FILE...]: clang-format, clang-tidy, ruff and mypy."""

from __future__ import annotations

import argparse
import json
import os
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.build import Build, build, clang_flags, configure
from tools.environment import ROOT

FOLDERS = ["include", "src", "python", "tests", "example", "benchmark", "tools"]
TYPED_FOLDERS = ["python", "tools", "benchmark", "example"]


def _units(built: Build, sources: list[Path]) -> list[Path]:
    """What the compiler is given for these sources: a group of them, or one alone."""
    unit_of: dict[Path, Path] = {}
    for entry in json.loads((built.folder / "compile_commands.json").read_text()):
        unit = Path(entry["file"])
        if unit.parent.name == "Unity":
            for member in re.findall(r'#include "(.+)"', unit.read_text()):
                unit_of |= {source: unit for source in sources if source.match(member)}
    return sorted({unit_of.get(source, source) for source in sources})


def _tidy(built: Build, sources: list[Path]) -> bool:
    # Highway's vector code reads the same for each target, so one will do.
    flags = [*clang_flags(built.prefix), "-w", "-DHWY_COMPILE_ONLY_STATIC", "-march=skylake"]
    command = ["clang-tidy", "--quiet", "-p", built.folder, f"--config-file={ROOT}/.clang-tidy"]
    command += [f"--extra-arg={flag}" for flag in flags]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return not any(
            list(pool.map(lambda unit: built.call(*command, unit), _units(built, sources)))
        )


def _mypy(files: list[Path]) -> bool:
    # The package is checked where it is built, beside its generated stubs.
    built = build(["octavo_python"])
    built.env["MYPYPATH"] = str(built.folder / "python")
    del built.env["PYTHONPATH"]
    others = [file for file in files if not file.is_relative_to(ROOT / "python/octavo")]
    return built.call("mypy", built.folder / "python/octavo", *others, cwd=ROOT) == 0


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run lint", description=__doc__)
    parser.add_argument("--fix", action="store_true", help="reformat the files first")
    parser.add_argument("--no-tidy", action="store_true", help="leave out clang-tidy and mypy")
    parser.add_argument("paths", nargs="*", type=Path, help="files or folders; by default all")
    options = parser.parse_args(arguments)
    tops = [p.resolve() for p in options.paths] or [ROOT / name for name in [*FOLDERS, "run"]]
    files = sorted(f for top in tops for f in [top, *top.rglob("*")] if f.is_file())
    cpp = [f for f in files if f.suffix in (".c", ".cc", ".h")]
    python = [f for f in files if f.suffix in (".py", ".pyi") or f == ROOT / "run"]
    typed = [f for f in python if f.relative_to(ROOT).parts[0] in TYPED_FOLDERS]

    built = configure()
    checks: list[list[object]] = []
    if cpp:
        checks.append(["clang-format", *(["-i"] if options.fix else ["-n", "--Werror"]), *cpp])
    if python:
        checks.append(["ruff", "format", "-q", *([] if options.fix else ["--check"]), *python])
        checks.append(["ruff", "check", "-q", *(["--fix"] if options.fix else []), *python])
    passed = [built.call(*check, cwd=ROOT) == 0 for check in checks]
    if typed and not options.no_tidy:
        passed.append(_mypy(typed))
    if cpp and not options.no_tidy:
        built = build(["build.ninja"])
        passed.append(_tidy(built, [f for f in cpp if f.suffix == ".cc"]))
    return int(not all(passed))
