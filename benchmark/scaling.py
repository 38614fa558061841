"""How time and memory grow with the batch, the image size and the number of input shapes."""

from __future__ import annotations

import argparse
import functools
import itertools
import multiprocessing
import statistics
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import octavo
from benchmark.measure import median_ratio, median_seconds, peak_megabytes, print_table, take_turns
from benchmark.models import INPUTS
from benchmark.networks import random_model

# 708 squared is ten times 224 squared.
SHAPES = {
    "one image": (1, 3, 224, 224),
    "10x the batch": (10, 3, 224, 224),
    "10x the pixels": (1, 3, 708, 708),
}


def print_growth(name: str, model: octavo.Model) -> None:
    session = octavo.Session(model, threads=1)
    batches = {label: np.ones(shape, np.float32) for label, shape in SHAPES.items()}
    timers: dict[str, Callable[[], float]] = {
        label: functools.partial(median_seconds, functools.partial(session.run, batch), 0.1)
        for label, batch in batches.items()
    }
    times = take_turns(timers, rounds=3)
    memory = {label: session.profile(batch, 1).working_bytes for label, batch in batches.items()}
    rows = [
        [
            label,
            f"{1000 * statistics.median(times[label]):.3g}",
            f"{median_ratio(times[label], times['one image']):.1f}x",
            f"{memory[label] / 1e6:.1f}",
            f"{memory[label] / memory['one image']:.1f}x",
        ]
        for label in SHAPES
    ]
    print_table(f"INT8 {name}, 1 thread", ["", "ms", "growth", "working MB", "growth"], rows)


def peaks_over_shapes(model: octavo.Model, counts: list[int]) -> list[float]:
    """The process's peak megabytes after so many different image sizes."""
    session = octavo.Session(model, threads=1)
    sizes = list(itertools.product(range(64, 224, 4), range(64, 224, 6)))
    np.random.default_rng(0).shuffle(sizes)
    peaks = []
    for done, size in enumerate(sizes[: counts[-1]], start=1):
        session.run(np.ones((1, 3, *size), np.float32))
        if done in counts:
            peaks.append(peak_megabytes())
    return peaks


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench scaling", description=__doc__)
    parser.add_argument("--model", choices=INPUTS, default="resnet50")
    name = parser.parse_args().model
    model = random_model(name)
    int8 = octavo.quantize_model(model, INPUTS[name].noise(2), calib_mode="naive")
    print_growth(name, int8)

    counts = [1, 10, 100, 1000]
    # A new process, since this one's peak is the float model's.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        peaks = pool.submit(peaks_over_shapes, int8, counts).result()
    print_table(
        f"INT8 {name}, one Session, images of 64 to 224 pixels a side",
        ["different shapes", *map(str, counts)],
        [["peak MB of the process", *(f"{peak:.0f}" for peak in peaks)]],
    )


if __name__ == "__main__":
    main()
