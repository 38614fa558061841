"""Octavo's speed, start-up time and memory beside OpenVINO, ONNX Runtime, PyTorch and MXNet."""

from __future__ import annotations

import argparse
import contextlib
import functools
import statistics
import time

from benchmark.contestant import Contestant, Worker
from benchmark.engines import ENGINES
from benchmark.measure import busy_processes, describe_cpu, median_ratio, print_table, take_turns
from benchmark.models import INPUTS, Subject, subject

PEERS = [name for name in ENGINES if name != "octavo"]
FLOAT_PEERS = ["openvino", "onnxruntime"]
TURN_SECONDS = 0.2

Times = dict[str, list[float]]


def time_together(
    model: Subject, labels: list[str], batch: int, threads: int, rounds: int
) -> Times:
    """Seconds for an image, by label and round."""

    def turn(worker: Worker) -> float:
        if threads > 1:
            time.sleep(TURN_SECONDS)  # The last engine's threads spin for a while.
        return worker.time(TURN_SECONDS) / batch

    with contextlib.ExitStack() as stack:
        timers = {}
        for label in labels:
            worker = stack.enter_context(Contestant(label, model).serve(batch, threads))
            worker.answer()
            timers[label] = functools.partial(turn, worker)
        return take_turns(timers, rounds)


def lead(times: Times, own: str, rivals: list[str]) -> float:
    return min(median_ratio(times[rival], times[own]) for rival in rivals)


def print_speed(title: str, by_model: dict[str, Times], contests: dict[str, list[str]]) -> None:
    rows: list[list[str]] = []
    for own, rivals in contests.items():
        for label in (own, *rivals):
            if any(row[0] == label for row in rows):
                continue
            medians = [1000 * statistics.median(times[label]) for times in by_model.values()]
            rows.append([label, *(f"{median:.3g}" for median in medians), ""])
        leads = [lead(times, own, rivals) for times in by_model.values()]
        leads.append(statistics.geometric_mean(leads))
        rows.append([f"**fastest peer / {own}**", *(f"**{ratio:.2f}**" for ratio in leads)])
    print_table(title, ["", *by_model, "geometric mean"], rows)


def print_start_up(model: Subject, labels: list[str]) -> None:
    peaks = {}

    def first_result(label: str) -> float:
        start = time.perf_counter()
        with Contestant(label, model).serve(batch=1, threads=0) as worker:
            peaks[label] = worker.answer()
            return time.perf_counter() - start

    times = take_turns({label: functools.partial(first_result, label) for label in labels}, 5)
    print_table(
        f"INT8 {model.name}, from the start of Python to the first result, with default settings",
        ["", "seconds", "peak MB"],
        [[name, f"{statistics.median(times[name]):.2f}", f"{peaks[name]:.0f}"] for name in labels],
    )


def setting(text: str) -> tuple[int, int]:
    batch, threads = map(int, text.split("x"))
    return batch, threads


def parse_options(
    program: str, about: str, models: list[str], peers: list[str]
) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog=program, description=about)
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--engines", nargs="+", choices=peers, default=peers)
    parser.add_argument(
        "--settings",
        nargs="*",
        type=setting,
        default=[(1, 1), (1, 2), (16, 2)],
        metavar="BATCHxTHREADS",
        help="by default 1x1 1x2 16x2; Octavo's float models are timed in the first",
    )
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument(
        "--busy", type=int, default=0, help="other processes that compute meanwhile"
    )
    parser.add_argument("--keep", action="store_true", help="reuse Octavo's models of the last run")
    return parser.parse_args()


def labels_of(contests: dict[str, list[str]]) -> list[str]:
    return list(
        dict.fromkeys(label for own, rivals in contests.items() for label in (own, *rivals))
    )


def compare(models: list[Subject], options: argparse.Namespace) -> None:
    floats = [f"{name} float" for name in FLOAT_PEERS if name in options.engines]
    contests = {"octavo": options.engines + floats}
    first_contests = contests | ({"octavo float": floats} if floats else {})
    versions = {}
    for model in models:
        for label in labels_of(first_contests):
            contestant = Contestant(label, model)
            versions[contestant.engine] = contestant.prepare(options.keep)
    print(describe_cpu())
    print(", ".join(f"{engine} {version}" for engine, version in versions.items()))

    for index, (batch, threads) in enumerate(options.settings):
        chosen = contests if index else first_contests
        with busy_processes(options.busy):
            by_model = {
                model.name + ("" if model.trained else " (random)"): time_together(
                    model, labels_of(chosen), batch, threads, options.rounds
                )
                for model in models
                if batch == 1 or model.takes_batches
            }
        load = f", {options.busy} busy process(es)" if options.busy else ""
        title = f"Milliseconds an image: batch {batch}, {threads} thread(s){load}"
        if by_model:
            print_speed(title, by_model, chosen)


def main() -> None:
    options = parse_options("./run bench speed", __doc__, list(INPUTS), PEERS)
    models = [subject(name) for name in options.models]
    compare(models, options)
    largest = max(models, key=lambda model: model.onnx.stat().st_size)
    print_start_up(largest, ["octavo", *options.engines])


if __name__ == "__main__":
    main()
