"""Whole detectors, a text recognizer and speech models, in Octavo and in ONNX Runtime."""

from __future__ import annotations

import argparse
import contextlib
import functools
import os
import pickle
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
from skimage import data, transform

from benchmark.contestant import Worker, start_worker
from benchmark.measure import describe_cpu, print_table, take_turns
from benchmark.models import FOLDER
from benchmark.peer_speed import TURN_SECONDS, lead
from benchmark.transformer_engines import Feed
from benchmark.whole_engines import ENGINES
from tools.environment import ROOT
from tools.peers import peer_variables, runtimes_python

CORPUS = Path(os.environ["OCTAVO_CORPUS"]) if os.environ.get("OCTAVO_CORPUS") else None
#: The shape of the one input of each model that is exported here.
IMAGES = {
    "ssdlite": (3, 320, 320),
    "faster_rcnn": (3, 320, 320),
    "detr": (1, 3, 320, 320),
    "crnn": (1, 1, 32, 128),
}
STREAMS = ["silero-vad", "dtln-2"]


def folder_of(name: str) -> Path:
    (folder := FOLDER / "whole" / name).mkdir(parents=True, exist_ok=True)
    return folder


def onnx_file(name: str) -> Path:
    if name in STREAMS:
        assert CORPUS
        return CORPUS / "onnx" / f"{name}.onnx"
    if not (path := folder_of(name) / "model.onnx").exists():
        command = [str(runtimes_python()), "-m", "benchmark.export_whole", name, str(path)]
        if subprocess.call(command, cwd=ROOT, env=peer_variables(), stdout=2):
            raise SystemExit(f"cannot export {name}")
    return path


def feeds_of(name: str) -> list[Feed]:
    if name in STREAMS:
        assert CORPUS
        frames: dict[str, Feed] = {}
        for key, value in np.load(CORPUS / "streams" / f"{name}.npz").items():
            frame, _, port = key.partition("/")
            frames.setdefault(frame, {})[port] = value
        return list(frames.values())
    *_, channels, height, width = shape = IMAGES[name]
    feeds = []
    for photo in (data.astronaut(), data.chelsea(), data.coffee(), data.rocket()):
        for view in (photo, photo[:, ::-1]):
            image = transform.resize(view, (height, width))[..., :channels]
            # torchvision's detectors normalize by themselves.
            image = image if len(shape) == 3 else (image - 0.45) / 0.225
            feeds.append({"image": image.transpose(2, 0, 1).reshape(shape).astype("f", order="C")})
    return feeds


def start(
    name: str, engine: str, action: str, argument: object
) -> contextlib.AbstractContextManager[Worker]:
    feeds = folder_of(name) / f"{action}.pickle"
    command = ["benchmark.whole_engines", engine, action, folder_of(name) / engine, feeds, argument]
    return start_worker(engine.split()[0], command, 1, f"{engine} on {name}")


def prepare(name: str, engine: str) -> bool:
    """Whether the engine can make a form of the model that runs. A peer's is kept."""
    done = folder_of(name) / engine / "done"
    if done.exists() and not engine.startswith("octavo"):
        return True
    print(f"Preparing {name} for {engine}", file=sys.stderr)
    shutil.rmtree(done.parent, ignore_errors=True)
    done.parent.mkdir()
    source = onnx_file(name)
    try:
        for action, argument in ("save", source), ("serve", 1):
            with start(name, engine, action, argument) as worker:
                worker.answer()
    except SystemExit as failure:
        if engine.startswith("octavo"):
            raise
        print(failure, file=sys.stderr)
        return False
    done.touch()
    return True


def row_of(name: str, rounds: int) -> list[str]:
    feeds = feeds_of(name)
    for action, used in ("save", feeds), ("serve", feeds if name in STREAMS else feeds[:1]):
        (folder_of(name) / f"{action}.pickle").write_bytes(pickle.dumps(used))
    engines = [engine for engine in ENGINES if prepare(name, engine)]
    with contextlib.ExitStack() as stack:
        timers = {}
        for engine in engines:
            worker = stack.enter_context(start(name, engine, "serve", 1))
            worker.answer()
            timers[engine] = functools.partial(worker.time, TURN_SECONDS)
        times = take_turns(timers, rounds)
    cells = [
        f"{1000 * statistics.median(times[e]):.4g}" if e in times else "fails" for e in ENGINES
    ]
    rivals = [engine for engine in engines if not engine.startswith("octavo")]
    return [name, *cells, f"**{lead(times, 'octavo', rivals):.2f}**"]


def main() -> None:
    parser = argparse.ArgumentParser(
        prog="./run bench whole",
        description=__doc__,
        epilog="The speech models need $OCTAVO_CORPUS/onnx and $OCTAVO_CORPUS/streams.",
    )
    names = [*IMAGES, *(STREAMS if CORPUS else [])]
    parser.add_argument("--models", nargs="+", choices=names, default=names)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    print(describe_cpu())
    rows = [row_of(name, options.rounds) for name in options.models]
    header = ["", *ENGINES, "**fastest peer / octavo**"]
    print_table("Milliseconds a call, 1 thread", header, rows)


if __name__ == "__main__":
    main()
