"""A Session beside a busy process, beside a second worker, and under several callers."""

from __future__ import annotations

import argparse
import functools
import multiprocessing
import os
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import numpy as np

import octavo
from benchmark.engines import Batch
from benchmark.measure import busy_processes, describe_cpu, median_ratio, print_table, take_turns
from benchmark.models import INPUTS
from benchmark.networks import random_model

CALLERS = (1, 2, 8)
#: By thread count, where 0 is the default. Each process has its own.
SESSIONS: dict[int, octavo.Session] = {}


def open_sessions(model: octavo.Model, image: Batch) -> None:
    for threads in (1, 0):
        SESSIONS[threads] = octavo.Session(model, threads)
        SESSIONS[threads].run(image)


def latencies(threads: int, image: Batch, start: float, seconds: float) -> list[float]:
    """Of calls made one after another, from `start` on the monotonic clock."""
    time.sleep(max(start - time.monotonic(), 0))
    stamps = [time.monotonic()]
    while len(stamps) < 2 or stamps[-1] < start + seconds:
        SESSIONS[threads].run(image)
        stamps.append(time.monotonic())
    return list(np.diff(stamps))


def side_by_side(
    pool: ProcessPoolExecutor | ThreadPoolExecutor,
    count: int,
    threads: int,
    image: Batch,
    seconds: float,
) -> list[list[float]]:
    start = time.monotonic() + 0.05
    calls = [pool.submit(latencies, threads, image, start, seconds) for _ in range(count)]
    return [call.result() for call in calls]


def runs_a_second(by_caller: list[list[float]]) -> float:
    return sum(len(each) / sum(each) for each in by_caller)


def compare_throughput(
    pool: ProcessPoolExecutor | ThreadPoolExecutor, count: int, image: Batch, seconds: float
) -> list[str]:
    def rate(threads: int) -> float:
        return runs_a_second(side_by_side(pool, count, threads, image, seconds / 4))

    timers = {"one": functools.partial(rate, 1), "default": functools.partial(rate, 0)}
    rates = take_turns(timers, rounds=5)
    medians = [f"{statistics.median(rates[name]):.0f}" for name in timers]
    return [*medians, f"**{median_ratio(rates['default'], rates['one']):.2f}**"]


def measure(name: str, seconds: float) -> None:
    images = INPUTS[name].noise(2)
    model = octavo.quantize_model(random_model(name), images, calib_mode="naive")
    image = images[:1]
    open_sessions(model, image)

    with ThreadPoolExecutor(max(CALLERS)) as callers:
        loads = [["alone", *compare_throughput(callers, 1, image, seconds)]]
        with busy_processes(1):
            loads.append(["beside a busy process", *compare_throughput(callers, 1, image, seconds)])
        rows = []
        for count in CALLERS:
            for threads in (1, 0):
                by_caller = side_by_side(callers, count, threads, image, seconds)
                quantiles = 1000 * np.percentile(np.concatenate(by_caller), [50, 99])
                figures = [f"{runs_a_second(by_caller):.0f}", *(f"{ms:.3g}" for ms in quantiles)]
                rows.append([str(count), str(threads or "default"), *figures])
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, context, open_sessions, (model, image)) as workers:
        side_by_side(workers, 2, 1, image, 2)  # Until both have started.
        loads.append(["two workers", *compare_throughput(workers, 2, image, seconds)])

    print_table(f"INT8 {name}, runs a second", ["", "1 thread", "default", "ratio"], loads)
    header = ["callers", "threads", "runs a second", "p50 ms", "p99 ms"]
    print_table(f"INT8 {name}, callers of one Session", header, rows)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench serving", description=__doc__)
    parser.add_argument(
        "--models", nargs="+", choices=INPUTS, default=["efficientnet-lite0", "mobilenet-v1-0.25"]
    )
    parser.add_argument("--seconds", type=float, default=2, help="for each row of latencies")
    options = parser.parse_args()
    cores = sorted(os.sched_getaffinity(0))[:2]
    os.sched_setaffinity(0, cores)
    print(f"{describe_cpu()}, held to {len(cores)} cores")
    for name in options.models:
        measure(name, options.seconds)


if __name__ == "__main__":
    main()
