"""./run fuzz [--seconds N] [TARGET...]: runs libFuzzer on each parser, under ASan and UBSan.

What it finds lands in build/fuzzing/finds, and `build/fuzz/bin/fuzzer --TARGET FILE` shows a find's
report. Once fixed, a find goes to tests/data/fuzz_finds.
"""

import argparse
import os
import re
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from tools.build import Build, build
from tools.environment import ROOT

FOLDER = ROOT / "build/fuzzing"
INPUTS, FINDS = FOLDER / "inputs", FOLDER / "finds"
# A request for more memory than a small file should need then fails as it would on a small machine.
SANITIZER_OPTIONS = "allocator_may_return_null=1:max_allocation_size_mb=128:malloc_context_size=0"
LIMITS = ["-timeout=30", "-rss_limit_mb=3000", "-malloc_limit_mb=1000000000", "-max_len=16384"]
# Leaks are still looked for at the end.
SHORTCUTS = ["-detect_leaks=0", "-print_funcs=0", "-reload=0"]


def fuzz(built: Build, target: str, seconds: int) -> None:
    """Starts again after each crash, unless a file that it starts from is the cause."""
    deadline, runs, cpu_seconds = time.monotonic() + seconds, 0, 0.0
    log = FOLDER / f"{target}.log"
    while (left := int(deadline - time.monotonic())) > 0:
        command = ["fuzzer", f"--{target}", *LIMITS, *SHORTCUTS, "-print_final_stats=1"]
        command += [f"-max_total_time={left}", f"-artifact_prefix={FINDS}/{target}-"]
        with log.open("w+", errors="replace") as output:
            process = subprocess.Popen([*command, INPUTS / target], env=built.env, stderr=output)
            usage = os.wait4(process.pid, 0)[2]
            output.seek(0)
            text = output.read()
        if "INITED" not in text:
            raise SystemExit(f"{target} did not get through its inputs; see {log}")
        runs += sum(map(int, re.findall(r"number_of_executed_units: (\d+)", text)))
        cpu_seconds += usage.ru_utime + usage.ru_stime
    print(f"{target}: {runs} runs in {cpu_seconds:.0f} s of CPU time", flush=True)


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="./run fuzz", description=__doc__)
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    parser.add_argument("--jobs", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("targets", nargs="*")
    options = parser.parse_args(arguments)
    seeder = ROOT / "tests/fuzz/write_seeds.py"
    if not INPUTS.exists() and build(["octavo_python"]).call("python", seeder, INPUTS) != 0:
        shutil.rmtree(INPUTS, ignore_errors=True)
        return 1
    known = sorted(os.listdir(INPUTS))
    if unknown := set(options.targets) - set(known):
        parser.error(f"there is no target {unknown.pop()}; choose from {', '.join(known)}")
    built = build(["fuzzer"], "fuzz")
    built.env["ASAN_OPTIONS"] = SANITIZER_OPTIONS

    FINDS.mkdir(exist_ok=True)
    with ThreadPoolExecutor(options.jobs) as pool:
        list(pool.map(lambda name: fuzz(built, name, options.seconds), options.targets or known))
    finds = [path for path in sorted(FINDS.iterdir()) if "-slow-unit-" not in path.name]
    for path in finds:
        print(f"Found {path}")
    return int(bool(finds))
