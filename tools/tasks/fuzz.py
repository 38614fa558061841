"""./run fuzz [--seconds N] [TARGET...]: runs libFuzzer on each parser, under ASan and UBSan.

What it finds lands in build/fuzzing/finds. Once fixed, a find goes to tests/data/fuzz_finds.
"""

import argparse
import os
from concurrent.futures import ThreadPoolExecutor

from tools.build import build
from tools.environment import ROOT

# A request for more memory than a small file should need then fails as it would on a small machine.
SANITIZER_OPTIONS = "allocator_may_return_null=1:max_allocation_size_mb=512"
LIMITS = ["-timeout=20", "-rss_limit_mb=3000", "-malloc_limit_mb=1000000000", "-max_len=16384"]


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run fuzz", description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("targets", nargs="*")
    options = parser.parse_args(arguments)
    inputs, finds = ROOT / "build/fuzzing/inputs", ROOT / "build/fuzzing/finds"
    finds.mkdir(parents=True, exist_ok=True)
    seeder = ROOT / "tests/fuzz/write_seeds.py"
    if not inputs.exists() and build(["octavo_python"]).call("python", seeder, inputs) != 0:
        return 1
    built = build(["fuzzer"], "fuzz")
    built.env["ASAN_OPTIONS"] = SANITIZER_OPTIONS

    def fuzz(target: str) -> int:
        flags = [f"-max_total_time={options.seconds}", f"-artifact_prefix={finds}/{target}-"]
        return built.call("fuzzer", f"--{target}", *LIMITS, *flags, "-verbosity=0", inputs / target)

    with ThreadPoolExecutor(options.jobs) as pool:
        return int(any(list(pool.map(fuzz, options.targets or sorted(os.listdir(inputs))))))
