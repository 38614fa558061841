"""./run wheel [FOLDER]: one self-contained wheel, by default in dist/."""

import argparse
from pathlib import Path

from tools.environment import ROOT
from tools.wheel import make_wheel


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run wheel", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist")
    print(make_wheel(parser.parse_args(arguments).folder.resolve()))
    return 0
