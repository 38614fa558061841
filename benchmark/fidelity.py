"""How close each quantizer's model stays to the float one, on photos that it has not seen."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from benchmark.engines import Batch
from benchmark.fidelity_models import NAMES, OTHERS, Network, network
from benchmark.fidelity_zoo import ZOO
from benchmark.measure import describe_cpu, print_table
from benchmark.quantizers import perform

OURS = ["octavo:auto", "octavo:naive"]
PEERS = ["onnxruntime:7bit", "onnxruntime:8bit", "onnxruntime:percentile", "openvino"]


def outputs_of(quantizer: str, subject: Network) -> list[Batch]:
    """A peer's are kept from one run to the next. Octavo's follow the code."""
    job = subject.job(quantizer)
    outputs = Path(job.folder, "outputs.npz")
    if quantizer.startswith("octavo") or not outputs.exists():
        perform(job)
    return list(np.load(outputs).values())


def sqnr_db(actual: Batch, expected: Batch, logit_axis: int | None) -> float:
    """A softmax ignores a shift of all its logits, so that is neither signal nor noise."""
    parts = [expected.astype(np.float64), actual.astype(np.float64) - expected]
    if logit_axis is not None:
        parts = [part - part.mean(logit_axis, keepdims=True) for part in parts]
    return float(10 * np.log10(np.square(parts[0]).sum() / np.square(parts[1]).sum()))


def verdict(name: str, actual: list[Batch], expected: list[Batch], subject: Network) -> str:
    if name in ZOO:
        actual, expected = (np.split(each[0], ZOO[name].cuts, -1) for each in (actual, expected))
        return f"{min(map(sqnr_db, actual, expected, [None] * len(actual))):.1f}"
    worst = min(map(sqnr_db, actual, expected, subject.logit_axes))
    ours, theirs = actual[0], expected[0]
    if name not in OTHERS:
        return f"{worst:.1f} ({100 * np.mean(ours.argmax(1) == theirs.argmax(1)):.1f}%)"
    if len(expected) > 1:
        return f"{worst:.1f}"
    lengths = np.linalg.norm(ours, axis=1) * np.linalg.norm(theirs, axis=1)
    cosines = (ours * theirs).sum(1) / lengths
    return f"{worst:.1f} ({cosines.mean():.4f}, {cosines.min():.4f})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench fidelity", description=__doc__)
    parser.add_argument("--models", nargs="+", default=NAMES, choices=NAMES)
    parser.add_argument("--quantizers", nargs="+", default=OURS + PEERS, metavar="NAME:SETTING")
    options = parser.parse_args()
    rows = []
    for name in options.models:
        subject = network(name)
        expected = outputs_of("float", subject)
        rows.append([name])
        for quantizer in options.quantizers:
            if quantizer == "openvino" and name in OTHERS:
                rows[-1].append("")
            else:
                rows[-1].append(verdict(name, outputs_of(quantizer, subject), expected, subject))
    print_table(
        "SQNR of the worst output in dB (top-1 agreement, or an embedding's mean and worst cosine)"
        f" on {describe_cpu()}",
        ["Model", *options.quantizers],
        rows,
    )


if __name__ == "__main__":
    main()
