"""./run test [--peers] [--preset asan|tsan] [PYTEST_ARGS]: the C++ and Python tests."""

import argparse
import os

from tools.build import build
from tools.environment import ROOT


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run test", description=__doc__)
    parser.add_argument("--peers", action="store_true", help="also compare with live peers")
    parser.add_argument("--preset", default="release", choices=["release", "asan", "tsan"])
    options, pytest_arguments = parser.parse_known_args(arguments)
    sanitized = options.preset != "release"
    built = build(["cpp_tests"] if sanitized else [], options.preset)
    if sanitized:
        # Real models are too slow there.
        built.env.pop("OCTAVO_CORPUS", None)
        # Only protobuf's headers mark containers, and its prebuilt library does not keep the marks.
        built.env["ASAN_OPTIONS"] = "detect_container_overflow=0"
    if corpus := built.env.get("OCTAVO_CORPUS"):
        built.env["OCTAVO_CORPUS"] = os.path.abspath(corpus)

    status = 0
    if not pytest_arguments:
        jobs = len(os.sched_getaffinity(0))
        status |= built.call("ctest", "--test-dir", built.folder, "-j", jobs, "--output-on-failure")
    if not sanitized:
        named = any(os.path.exists(word.partition("::")[0]) for word in pytest_arguments)
        folders = [] if named else ["python", "peers"] if options.peers else ["python"]
        paths = [ROOT / "tests" / folder for folder in folders]
        status |= built.call("python", "-m", "pytest", "-q", "-rs", *paths, *pytest_arguments)
    return int(status != 0)
