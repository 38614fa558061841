"""What INT8 gains over Octavo's float path, and where its time goes. Needs no files or network."""

from __future__ import annotations

import argparse
import functools
import statistics
import tempfile
from pathlib import Path

import octavo
from benchmark.measure import describe_cpu, median_ratio, median_seconds, print_table, take_turns
from benchmark.models import INPUTS
from benchmark.networks import random_model

HEAVY_OPERATORS = ("quantized_conv", "quantized_pooling", "quantized_concat")


def saved_megabytes(model: octavo.Model) -> float:
    with tempfile.TemporaryDirectory() as folder:
        model.save(Path(folder, "model-symbol.json"))
        return sum(file.stat().st_size for file in Path(folder).iterdir()) / 1e6


def measure(name: str, threads: int) -> dict[str, str]:
    images = INPUTS[name].noise(2)
    model = random_model(name)
    int8 = octavo.quantize_model(model, images, calib_mode="naive")
    sessions = {
        "float": octavo.Session(model, threads),
        "INT8, oneDNN": octavo.Session(int8, threads, kernels="onednn"),
        "INT8": octavo.Session(int8, threads),
    }
    timers = {
        label: functools.partial(median_seconds, functools.partial(session.run, images[:1]), 0.1)
        for label, session in sessions.items()
    }
    times = take_turns(timers, rounds=5)
    layers = sessions["INT8"].profile(images[:1]).layers
    heavy = sum(layer.seconds for layer in layers if layer.op in HEAVY_OPERATORS)
    return {
        **{f"{label}, ms": f"{1000 * statistics.median(times[label]):.3g}" for label in times},
        "**float / INT8**": f"**{median_ratio(times['float'], times['INT8']):.2f}**",
        "INT8 time in convolution, pooling, concat": (
            f"{heavy / sum(layer.seconds for layer in layers):.0%}"
        ),
        "INT8 layers on a `ref` kernel": str(sum(":ref" in layer.kernel for layer in layers)),
        "INT8 files, MB": f"{saved_megabytes(int8):.1f}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench gain", description=__doc__)
    parser.add_argument("--models", nargs="+", choices=INPUTS, default=list(INPUTS))
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    print(describe_cpu())
    columns = [measure(name, options.threads) for name in options.models]
    print_table(
        f"Random weights, batch 1, {options.threads} thread(s)",
        ["", *options.models],
        [[row, *(column[row] for column in columns)] for row in columns[0]],
    )


if __name__ == "__main__":
    main()
