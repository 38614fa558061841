"""RapidOCR and fastembed from end to end, on ONNX Runtime and on octavo.ort."""

from __future__ import annotations

import argparse
import contextlib
import csv
import os
import shutil
import statistics
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import octavo
from benchmark.contestant import Worker, start_process
from benchmark.drop_in_worker import OCR_MODELS
from benchmark.models import FOLDER
from octavo import ort
from tools.hub import MINILM, fetch, minilm
from tools.peers import octavo_beside_peers, programs_python

PAGES = 6
LINES = 10
TEXTS = 256
NEIGHBOURS = 5
#: The engine, and the folder of its models.
CONTESTANTS = {
    "ONNX Runtime": ("onnxruntime", "float"),
    "Octavo float": ("octavo", "float"),
    "Octavo INT8": ("octavo", "int8"),
    "Float detector": ("octavo", "mixed"),
}


def write_pages(folder: Path, sentences: list[str], count: int) -> None:
    folder.mkdir()
    random = np.random.default_rng(len(sentences))
    for number in range(count):
        page = Image.new("RGB", (960, 736), tuple(random.integers(200, 256, 3).tolist()))
        for row, line in enumerate(random.choice(sentences, LINES)):
            font = ImageFont.load_default(int(random.integers(20, 34)))
            ImageDraw.Draw(page).text((20, 20 + 70 * row), line[:50], fill="black", font=font)
        page.save(folder / f"{number}.png")


def lay_out(program: str, corpus: Path, folder: Path) -> None:
    """Writes the inputs `calibration` and `test`, and fastembed's float model."""
    calibration = (corpus / "text/calib.txt").read_text().splitlines()
    with (corpus / "text/stsb-dev.csv").open() as file:
        test = list(dict.fromkeys(text for row in csv.reader(file) for text in row[:2]))
    if program == "rapidocr":
        write_pages(folder / "calibration", calibration, 2 * PAGES)
        write_pages(folder / "test", test, PAGES)
        return
    (folder / "calibration").write_text("\n".join(calibration[:TEXTS]))
    (folder / "test").write_text("\n".join(test[:TEXTS]))
    (folder / "float").mkdir()
    settings = ("config.json", "tokenizer_config.json", "special_tokens_map.json")
    for path in (*minilm(), *(fetch(MINILM, name) for name in settings)):
        shutil.copy(path, folder / "float")


def start(*arguments: object) -> contextlib.AbstractContextManager[Worker]:
    command = [programs_python(), "-m", "benchmark.drop_in_worker", *arguments]
    variables = octavo_beside_peers() | {"HF_HUB_OFFLINE": "1"}
    return start_process(command, variables, f"{arguments[0]} on {arguments[1]}")


def quantize(program: str, folder: Path) -> None:
    """Calibrates each of the program's models on what the program feeds it."""
    with start(
        program, "octavo", folder / "float", folder / "calibration", 0, folder / "feeds"
    ) as worker:
        worker.answer()
    shutil.copytree(folder / "float", folder / "int8")
    for path in (folder / "int8").glob("*.onnx"):
        octavo.quantize_model(octavo.load(path), ort.recorded(folder / "feeds" / path.stem)).save(
            path
        )
    if program == "rapidocr":
        shutil.copytree(folder / "int8", folder / "mixed")
        shutil.copy(folder / "float" / f"{OCR_MODELS['det']}.onnx", folder / "mixed")


def agreement(program: str, actual: Any, expected: Any) -> str:
    if program == "rapidocr":
        pages = list(zip(actual, expected, strict=True))
        same = sum(line in ours for ours, theirs in pages for line in theirs)
        letters = sum(
            line.replace(" ", "") in "".join(ours).replace(" ", "")
            for ours, theirs in pages
            for line in theirs
        )
        return f"{same} of {sum(map(len, expected))} lines the same, {letters} but for spaces"
    ours, theirs = (
        np.argsort(-(v @ v.T) + 9 * np.eye(len(v)))[:, :NEIGHBOURS]
        for v in map(np.array, (actual, expected))
    )
    shared = np.mean([np.isin(a, b) for a, b in zip(ours, theirs, strict=True)])
    same = (ours[:, 0] == theirs[:, 0]).sum()
    return f"{same} of {len(ours)} nearest the same, {shared:.1%} of the top {NEIGHBOURS}"


def compare(program: str, folder: Path, threads: int, rounds: int) -> None:
    with contextlib.ExitStack() as stack:
        workers, results = {}, {}
        for label, (engine, models) in CONTESTANTS.items():
            if not (folder / models).exists():
                continue
            workers[label] = stack.enter_context(
                start(program, engine, folder / models, folder / "test", threads)
            )
            results[label] = workers[label].answer()
        times = [
            {label: worker.time(0) for label, worker in workers.items()} for _ in range(rounds)
        ]
    print(f"{program}, threads: {threads}")
    for label in workers:
        seconds = statistics.median(each[label] for each in times)
        ratio = statistics.median(each["ONNX Runtime"] / each[label] for each in times)
        verdict = agreement(program, results[label], results["ONNX Runtime"])
        print(f"  {label:15}{seconds:6.2f} s {ratio:5.2f}x  {verdict}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run bench drop-in", description=__doc__)
    parser.add_argument(
        "--programs",
        nargs="+",
        choices=["rapidocr", "fastembed"],
        default=["rapidocr", "fastembed"],
    )
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--keep", action="store_true", help="reuse the last run's INT8 models")
    options = parser.parse_args()
    if not (corpus := os.environ.get("OCTAVO_CORPUS")):
        raise SystemExit("this needs the texts of OCTAVO_CORPUS")
    for program in options.programs:
        folder = FOLDER / "drop-in" / program
        if not (options.keep and folder.exists()):
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            lay_out(program, Path(corpus), folder)
            quantize(program, folder)
        for threads in options.threads:
            compare(program, folder, threads, options.rounds)


if __name__ == "__main__":
    main()
