"""./run build [--preset release|asan|tsan] [TARGET...]: builds into build/PRESET."""

import argparse

from tools.build import build


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run build", description=__doc__)
    parser.add_argument("--preset", default="release", choices=["release", "asan", "tsan"])
    parser.add_argument("targets", nargs="*")
    options = parser.parse_args(arguments)
    build(options.targets, options.preset)
    return 0
