"""Timing, memory and tables, as every benchmark here does them."""

from __future__ import annotations

import contextlib
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path


def median_seconds(work: Callable[[], object], duration: float) -> float:
    """Repeats the work for about so many seconds, and at least twice."""
    stamps = [time.perf_counter()]
    while len(stamps) < 3 or stamps[-1] - stamps[0] < duration:
        work()
        stamps.append(time.perf_counter())
    return statistics.median(end - start for start, end in zip(stamps, stamps[1:], strict=False))


def take_turns(timers: Mapping[str, Callable[[], float]], rounds: int) -> dict[str, list[float]]:
    """Interleaves the timers, so that a change in the machine's load hits them all alike."""
    turns = [{name: timer() for name, timer in timers.items()} for _ in range(rounds + 1)]
    return {name: [turn[name] for turn in turns[1:]] for name in timers}


def median_ratio(times: Sequence[float], others: Sequence[float]) -> float:
    """Compares the two round by round."""
    return statistics.median(a / b for a, b in zip(times, others, strict=True))


@contextlib.contextmanager
def busy_processes(count: int) -> Iterator[None]:
    """Keeps so many other processes computing meanwhile."""
    command = [sys.executable, "-c", "while True: pass"]
    processes = [subprocess.Popen(command) for _ in range(count)]
    try:
        yield
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _status_field(path: str, field: str) -> str:
    lines = Path(path).read_text().splitlines()
    return next(line for line in lines if line.startswith(field)).partition(":")[2].strip()


def peak_megabytes() -> float:
    return int(_status_field("/proc/self/status", "VmHWM").split()[0]) / 1024


def describe_cpu() -> str:
    flags = _status_field("/proc/cpuinfo", "flags").split()
    wanted = ("avx2", "avx512bw", "avx_vnni", "avx512_vnni", "amx_int8")
    sets = ", ".join(flag for flag in wanted if flag in flags)
    return f"{_status_field('/proc/cpuinfo', 'model name')} ({sets})"


def print_table(title: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    """Prints Markdown, with the columns lined up."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    print(f"\n{title}\n")
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        print(f"| {' | '.join(cells)} |", flush=True)
