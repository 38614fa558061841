"""Finds the command that ./run was given. Each is a module of tools/tasks with a main()."""

from __future__ import annotations

import importlib
import subprocess
import sys

from tools.environment import ROOT

NAMES = sorted(path.stem for path in (ROOT / "tools/tasks").glob("[a-z]*.py"))


def usage() -> str:
    summaries = (importlib.import_module(f"tools.tasks.{name}").__doc__ or "" for name in NAMES)
    return "usage:\n" + "\n".join(f"  {summary.splitlines()[0]}" for summary in summaries)


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(usage())
        return 0
    if not arguments or arguments[0] not in NAMES:
        print(usage(), file=sys.stderr)
        return 2
    try:
        return int(importlib.import_module(f"tools.tasks.{arguments[0]}").main(arguments[1:]))
    except subprocess.CalledProcessError as error:
        print(f"run: {error.cmd[0]} failed with status {error.returncode}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
