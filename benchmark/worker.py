"""One engine in a process of its own. benchmark/contestant.py starts it and reads its answers."""

from __future__ import annotations

import importlib
import json
import os
import sys
from pathlib import Path

import numpy as np

from benchmark.engines import ENGINES
from benchmark.measure import median_seconds, peak_megabytes


def main(action: str, name: str, folder: str, *arguments: str) -> None:
    # Libraries print to stdout too, so the answers get its descriptor to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def answer(value: object) -> None:
        print(json.dumps(value), file=answers, flush=True)

    engine = ENGINES[name]
    if action == "save":
        source, *calibration = arguments
        engine.save(Path(source), np.load(calibration[0]) if calibration else None, Path(folder))
        answer(importlib.import_module(engine.package).__version__)
        return
    images, batch_size, threads = arguments
    batch = np.array(np.load(images, mmap_mode="r")[: int(batch_size)])
    predict = engine.load(Path(folder), batch.shape, int(threads))
    predict(batch)
    answer(peak_megabytes())
    for seconds in sys.stdin:
        answer(median_seconds(lambda: predict(batch), float(seconds)))


if __name__ == "__main__":
    main(*sys.argv[1:])
