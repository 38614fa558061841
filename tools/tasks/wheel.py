"""./run wheel [--sdist] [FOLDER]: one self-contained wheel, by default in dist/."""

import argparse
from pathlib import Path

from tools.distributions import make_sdist, make_wheel
from tools.environment import ROOT


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run wheel", description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT / "dist")
    parser.add_argument("--sdist", action="store_true", help="the source distribution instead")
    options = parser.parse_args(arguments)
    print((make_sdist if options.sdist else make_wheel)(options.folder.resolve()))
    return 0
