"""Runs a Python program with Octavo in the place of ONNX Runtime."""

import argparse
import contextlib
import os
import runpy
import sys

from octavo import ort


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m octavo.ort", description=__doc__)
    parser.add_argument("--record", metavar="FOLDER", help="saves what each model is fed")
    parser.add_argument("program")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    ort.install()
    sys.argv = [options.program, *options.arguments]
    sys.path.insert(0, os.path.dirname(os.path.abspath(options.program)))
    with ort.record(options.record) if options.record else contextlib.nullcontext():
        runpy.run_path(options.program, run_name="__main__")


if __name__ == "__main__":
    main()
