"""The time and memory that quantizing takes, beside OpenVINO's quantizer."""

from __future__ import annotations

import argparse
from dataclasses import replace

from benchmark.fidelity_models import network
from benchmark.measure import describe_cpu, print_table
from benchmark.models import INPUTS
from benchmark.quantizers import perform

#: Each with its number of passes over the calibration photos.
RUNS = [("openvino", 1), ("octavo:naive", 1), ("octavo:auto", 1), ("octavo:auto", 10)]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench quantize", description=__doc__)
    parser.add_argument("--model", default="resnet50", choices=INPUTS)
    name = parser.parse_args().model
    subject = network(name)
    folder = str(subject.folder / "cost")
    costs = [
        perform(replace(subject.job(quantizer), test=None, folder=folder, passes=passes))
        for quantizer, passes in RUNS
    ]
    print_table(
        f"Loading, quantizing and saving {name} on {describe_cpu()}",
        ["Quantizer", "Passes", "Seconds", "Times OpenVINO's", "CPU seconds", "Peak MB"],
        [
            [
                quantizer,
                str(passes),
                f"{cost.seconds:.1f}",
                f"{cost.seconds / costs[0].seconds:.2f}",
                f"{cost.cpu_seconds:.1f}",
                f"{cost.megabytes:.0f}",
            ]
            for (quantizer, passes), cost in zip(RUNS, costs, strict=True)
        ],
    )


if __name__ == "__main__":
    main()
