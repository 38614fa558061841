"""octavo.affine beside PyTorch 2.5.1 and memcpy: batch norm, conversions and observers."""

from __future__ import annotations

import argparse
import contextlib
import functools
import importlib
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from benchmark.measure import describe_cpu, median_ratio, median_seconds, print_table, take_turns
from tools.environment import ROOT
from tools.peers import peer_variables, pytorch_oracle_python

TURN_SECONDS = 0.05
LIBRARIES = ("octavo", "pytorch", "memcpy")

Work = Callable[[], object]


def cases(library: str) -> dict[str, Work]:
    """The same calls for both libraries. For memcpy, a copy of each call's input."""
    api: Any
    if library == "pytorch":
        api = importlib.import_module("torch")
        observers = importlib.import_module("torch.ao.quantization")
        wrap, qint8 = api.from_numpy, api.qint8
        norms = {3: api.ops.quantized.batch_norm1d, 4: api.ops.quantized.batch_norm2d}
    else:
        api = observers = importlib.import_module("octavo.affine")
        wrap, qint8 = np.asarray, "qint8"
        norms = dict.fromkeys((3, 4), api.quantized_batch_norm)

    def case(function: Callable[..., object], x: Any, *arguments: object) -> Work:
        if library != "memcpy":
            return functools.partial(function, x, *arguments)
        source = getattr(x, "codes", x)
        return functools.partial(np.copyto, np.empty_like(source), source)

    rng = np.random.default_rng(0)
    works = {}
    layer = [wrap(rng.random(256, np.float32)) for _ in range(4)]
    for name, shape in (("1d", (1, 256, 3136)), ("2d", (1, 256, 3136, 1))):
        codes = api.quantize_per_tensor(wrap(rng.random(shape, np.float32)), 0.1, 0, qint8)
        works[f"batch norm {name}"] = case(norms[len(shape)], codes, *layer, 1e-5, 0.1, 0)

    x = wrap(rng.standard_normal((256, 15625), np.float32))
    channels = (wrap(rng.uniform(0.02, 0.04, 256).astype(np.float32)), wrap(np.zeros(256, "i4")), 0)
    return works | {
        "quantize": case(api.quantize_per_tensor, x, 0.03, 0, qint8),
        "quantize per channel": case(api.quantize_per_channel, x, *channels, qint8),
        "dequantize": case(api.dequantize, api.quantize_per_tensor(x, 0.03, 0, qint8)),
        "fake quantize": case(api.fake_quantize_per_tensor_affine, x, 0.03, 0, -128, 127),
        "fake quantize per channel": case(
            api.fake_quantize_per_channel_affine, x, *channels, -128, 127
        ),
        "min/max observer": case(observers.MinMaxObserver(), x),
        "histogram observer": case(observers.HistogramObserver(), x),
    }


def serve(library: str) -> None:
    """Lists the cases, then times each one that stdin names."""
    works = cases(library)
    print(*works, sep="\t", flush=True)
    for name in sys.stdin:
        print(median_seconds(works[name.strip()], TURN_SECONDS), flush=True)


@contextlib.contextmanager
def worker(library: str, threads: int) -> Iterator[tuple[list[str], Callable[[str], float]]]:
    """A process for one library. Gives the names of its cases, and a function that times one."""
    is_peer = library == "pytorch"
    python = pytorch_oracle_python() if is_peer else sys.executable
    with subprocess.Popen(
        [python, "-m", "benchmark.affine", "--serve", library],
        cwd=ROOT,
        env={**(peer_variables() if is_peer else os.environ), "OMP_NUM_THREADS": str(threads)},
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as process:

        def answer() -> str:
            line: str = process.stdout.readline() if process.stdout else ""
            if not line:
                raise SystemExit(f"the {library} process failed")
            return line.strip()

        def seconds(name: str) -> float:
            if threads > 1:
                time.sleep(TURN_SECONDS)  # The last library's threads spin for a while.
            print(name, file=process.stdin, flush=True)
            return float(answer())

        yield answer().split("\t"), seconds


def compare(libraries: list[str], threads: int, rounds: int) -> None:
    ratios = [
        pair for pair in (("pytorch", "octavo"), ("octavo", "memcpy")) if pair[0] in libraries
    ]
    rows = []
    with contextlib.ExitStack() as stack:
        workers = {name: stack.enter_context(worker(name, threads)) for name in libraries}
        for case in workers["octavo"][0]:
            timers = {name: functools.partial(timer, case) for name, (_, timer) in workers.items()}
            times = take_turns(timers, rounds)
            medians = [f"{1e6 * statistics.median(times[name]):.0f}" for name in libraries]
            rows.append(
                [case, *medians, *(f"{median_ratio(times[a], times[b]):.1f}" for a, b in ratios)]
            )
    title = f"Microseconds a call, threads: {threads}, {describe_cpu()}"
    print_table(title, ["", *libraries, *map(" / ".join, ratios)], rows)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peers", action="store_true", help="install and time PyTorch too")
    parser.add_argument("--threads", type=int, nargs="+", default=[1])
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--serve", choices=LIBRARIES, help=argparse.SUPPRESS)
    options = parser.parse_args(arguments)
    if options.serve:
        serve(options.serve)
        return
    libraries = [name for name in LIBRARIES if options.peers or name != "pytorch"]
    for threads in options.threads:
        compare(libraries, threads, options.rounds)


if __name__ == "__main__":
    main()
