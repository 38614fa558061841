"""./run test [--peers] [--preset asan|tsan] [PYTEST_ARGS]: the C++ and Python tests."""

import argparse
import os
import subprocess

from tools.build import Build, build
from tools.environment import ROOT

#: These reach importers, passes and kernels that no C++ test does.
SANITIZED_PYTHON_FOLDERS = ["onnx_io", "tokens"]


def _test_python_under_asan(sanitized: Build, arguments: list[str]) -> int:
    """Runs the release's Python package on the sanitized library."""
    built = build(["octavo_python"])
    # ASan must be loaded first, and finds the C++ runtime's functions only if that is there too.
    runtimes = [
        subprocess.check_output([built.env["CXX"], f"-print-file-name={name}"], text=True).strip()
        for name in ("libasan.so", "libstdc++.so")
    ]
    built.env.pop("OCTAVO_CORPUS", None)
    built.env["LD_PRELOAD"] = " ".join(runtimes)
    built.env["LD_LIBRARY_PATH"] = str(sanitized.folder / "lib")
    # Python does not free everything at exit.
    built.env["ASAN_OPTIONS"] = f"{sanitized.env['ASAN_OPTIONS']}:detect_leaks=0"
    # A report that pytest had captured would be lost with the process.
    return built.call("python", "-m", "pytest", "-q", "--capture=sys", *arguments)


def _python_paths(folders: list[str], arguments: list[str]) -> list[str]:
    """The folders of tests/, unless the arguments name tests themselves."""
    named = any(os.path.exists(word.partition("::")[0]) for word in arguments)
    return [] if named else [str(ROOT / "tests" / folder) for folder in folders]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run test", description=__doc__)
    parser.add_argument("--peers", action="store_true", help="also compare with live peers")
    parser.add_argument("--preset", default="release", choices=["release", "asan", "tsan"])
    options, pytest_arguments = parser.parse_known_args(arguments)
    sanitized = options.preset != "release"
    built = build(["cpp_tests", "octavo"] if sanitized else [], options.preset)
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
    if options.preset == "asan":
        paths = _python_paths([f"python/{f}" for f in SANITIZED_PYTHON_FOLDERS], pytest_arguments)
        status |= _test_python_under_asan(built, [*paths, *pytest_arguments])
    elif not sanitized:
        paths = _python_paths(
            ["python", "peers"] if options.peers else ["python"], pytest_arguments
        )
        status |= built.call("python", "-m", "pytest", "-q", "-rs", *paths, *pytest_arguments)
    return int(status != 0)
