"""Octavo's speed, fidelity and footprint on transformers, beside ONNX Runtime and OpenVINO."""

from __future__ import annotations

import argparse
import contextlib
import functools
import hashlib
import shutil
import statistics
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.stats import spearmanr

import octavo
from benchmark.contestant import Worker, start_worker
from benchmark.fidelity import sqnr_db
from benchmark.measure import describe_cpu, print_table, take_turns
from benchmark.peer_speed import TURN_SECONDS, Times, lead
from benchmark.transformer_engines import ENGINES, Array
from benchmark.transformer_models import CORPUS, LOADS, TRANSFORMERS, Transformer
from tools.hub import DownloadError

PEERS = [name for name in ENGINES if name not in ("octavo", "float")]
PARTS = ["fidelity", "speed", "footprint"]


@functools.cache
def _build_digest() -> str:
    """Of Octavo's compiled code, as this process has loaded it."""
    mapped = {
        line.split(maxsplit=5)[-1] for line in Path("/proc/self/maps").read_text().splitlines()
    }
    libraries = sorted(path for path in mapped if Path(path).name.startswith("liboctavo"))
    contents = (Path(path).read_bytes() for path in [octavo._core.__file__, *libraries])
    return hashlib.sha256(b"".join(contents)).hexdigest()[:8]


@dataclass(frozen=True)
class Entry:
    """An engine with one model. What it saves is kept, and Octavo's only while its code stays."""

    engine: str
    model: Transformer

    @property
    def folder(self) -> Path:
        return self.model.folder / self.engine

    def prepare(self) -> str:
        """Saves the engine's form of the model, and returns the engine's version."""
        build = f" (build {_build_digest()})" if self.engine == "octavo" else ""
        version = self.folder / "version"
        if not version.exists() or not version.read_text().endswith(build):
            print(f"Preparing {self.model.name} for {self.engine}", file=sys.stderr)
            shutil.rmtree(self.folder, ignore_errors=True)
            self.folder.mkdir(parents=True)
            with self._start("save", "calibration", self.model.files()[0]) as worker:
                version.write_text(worker.answer() + build)
        return version.read_text()

    def answers(self) -> Array:
        """A row for each test sample."""
        path = self.folder / "answers.npy"
        if not path.exists():
            with self._start("score", "test", path) as worker:
                worker.answer()
        return np.array(np.load(path), np.float64)

    def megabytes(self) -> float:
        return sum(file.stat().st_size for file in self.folder.glob("model*")) / 2**20

    def serve(self, load: str, threads: int) -> contextlib.AbstractContextManager[Worker]:
        """The worker's first answer follows its first result, and is its peak megabytes."""
        return self._start("serve", load, threads, threads)

    def _start(
        self, action: str, use: str, argument: object, threads: int = 0
    ) -> contextlib.AbstractContextManager[Worker]:
        arguments = [action, self.engine, self.folder, self.model.feeds(use), argument]
        command = ["benchmark.transformer_engines", *arguments]
        return start_worker(self.engine, command, threads, f"{self.engine} on {self.model.name}")


def cosines(a: Array, b: Array) -> Array:
    return np.array((a * b).sum(1) / np.linalg.norm(a, axis=1) / np.linalg.norm(b, axis=1))


def scores(model: Transformer, actual: Array, expected: Array) -> dict[str, str]:
    gives_classes = model.task.endswith("class")
    found = {"SQNR, dB": ""}
    if not np.array_equal(actual, expected):
        found["SQNR, dB"] = f"{sqnr_db(actual, expected, 1 if gives_classes else None):.1f}"
    if gives_classes:
        found["agreement, %"] = f"{100 * np.mean(actual.argmax(1) == expected.argmax(1)):.1f}"
    else:
        found["worst cosine"] = f"{cosines(actual, expected).min():.4f}"
    if model.task == "text class":
        accuracy = np.mean(actual.argmax(1) == model.test_set().labels)
        found["SST-2 accuracy, %"] = f"{100 * accuracy:.2f}"
    if model.task == "text embedding":
        correlation = spearmanr(cosines(actual[::2], actual[1::2]), model.test_set().labels)[0]
        found["STS-B Spearman, %"] = f"{100 * correlation:.2f}"
    return found


def print_fidelity(models: list[Transformer], engines: list[str]) -> None:
    rows = []
    for model in models:
        expected = Entry("float", model).answers()
        columns = [scores(model, Entry(engine, model).answers(), expected) for engine in engines]
        rows += [[model.name, name, *(column[name] for column in columns)] for name in columns[0]]
    print_table(
        "Closeness to float, on samples that calibration has not seen", ["", "", *engines], rows
    )


def time_together(
    model: Transformer, engines: list[str], load: str, threads: int, rounds: int
) -> Times:
    """Seconds for a call, by engine and round."""

    def turn(worker: Worker) -> float:
        if threads > 1:
            time.sleep(TURN_SECONDS)  # The last engine's threads spin for a while.
        return worker.time(TURN_SECONDS)

    with contextlib.ExitStack() as stack:
        timers = {}
        for engine in engines:
            worker = stack.enter_context(Entry(engine, model).serve(load, threads))
            worker.answer()
            timers[engine] = functools.partial(turn, worker)
        return take_turns(timers, rounds)


def print_speed(
    cases: list[tuple[Transformer, str]], engines: list[str], threads: int, rounds: int
) -> None:
    rivals = [engine for engine in engines if engine != "octavo"]
    rows = []
    for model, load in cases:
        times = time_together(model, engines, load, threads, rounds)
        medians = [f"{1000 * statistics.median(times[engine]):.1f}" for engine in engines]
        rows.append([model.name, load, *medians, f"**{lead(times, 'octavo', rivals):.2f}**"])
    header = ["", "load", *engines, "**fastest peer / octavo**"]
    print_table(f"Milliseconds a call, {threads} thread(s)", header, rows)


def print_footprint(models: list[Transformer], engines: list[str], rounds: int) -> None:
    peaks = {}

    def first_result(entry: Entry) -> float:
        start = time.perf_counter()
        with entry.serve(entry.model.loads[0], threads=0) as worker:
            peaks[entry] = worker.answer()
            return time.perf_counter() - start

    rows = []
    for model in models:
        entries = [Entry(engine, model) for engine in engines]
        times = take_turns({e.engine: functools.partial(first_result, e) for e in entries}, rounds)
        rows += [
            [
                model.name,
                "first result, s",
                *(f"{statistics.median(times[e]):.2f}" for e in engines),
            ],
            [model.name, "peak memory, MB", *(f"{peaks[entry]:.0f}" for entry in entries)],
            [model.name, "file, MB", *(f"{entry.megabytes():.1f}" for entry in entries)],
        ]
    title = "From the start of Python to the first result, with default settings"
    print_table(title, ["", "", *engines], rows)


def main() -> None:
    loads = [load for each in LOADS.values() for load in each]
    parser = argparse.ArgumentParser(
        prog="./run bench transformers",
        description=__doc__,
        epilog="'float' is the float file in ONNX Runtime, and is always there. Fidelity needs "
        "$OCTAVO_CORPUS/text and $OCTAVO_CORPUS/photos.",
    )
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--models", nargs="+", choices=TRANSFORMERS, default=list(TRANSFORMERS))
    parser.add_argument("--engines", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--loads", nargs="+", choices=loads, default=loads)
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=7)
    options = parser.parse_args()

    models = [TRANSFORMERS[name] for name in options.models]
    engines = ["octavo", *options.engines, "float"]
    try:
        versions = {ENGINES[e].package: Entry(e, m).prepare() for m in models for e in engines}
    except DownloadError as error:
        raise SystemExit(str(error)) from None
    print(describe_cpu())
    print(", ".join(f"{package} {version}" for package, version in versions.items()))

    if not CORPUS:
        print("OCTAVO_CORPUS is not set: timing stand-in data, and skipping fidelity")
    elif "fidelity" in options.parts:
        print_fidelity(models, engines)
    cases = [(model, load) for model in models for load in model.loads if load in options.loads]
    for threads in options.threads if "speed" in options.parts and cases else []:
        print_speed(cases, engines, threads, options.rounds)
    if "footprint" in options.parts:
        print_footprint(models, engines, options.rounds)


if __name__ == "__main__":
    main()
