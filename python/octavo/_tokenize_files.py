"""Tokenizes text files for the octavo command, which runs it from src/cli/text_data.cc.

It writes a .npz file to standard output. Batch N's inputs are "N NAME", and its labels "N". Texts
are arrays of UTF-8: "metadata KEY", "classes" if their order is a guess, or "error" alone.
"""

from __future__ import annotations

import argparse
import random
import signal
import sys
from collections.abc import Callable, Sequence

import numpy as np

from octavo._arrays import Array
from octavo._core import Error
from octavo._model import load
from octavo._text_files import read_texts
from octavo._text_set import TextReader, TextSet


def as_bytes(text: str) -> Array:
    return np.frombuffer(text.encode(errors="surrogateescape"), np.uint8)


def _read(options: argparse.Namespace) -> TextSet:
    """All files as one set, so that their labels are numbered alike."""
    texts, labels = [], []
    for path in options.file:
        more, cells = read_texts(path, options.column, options.label_column)
        texts += more
        labels += cells or [""] * len(more)
    return TextSet(
        texts,
        options.tokenizer,
        options.max_length,
        pooling=options.pooling,
        labels=labels if any(labels) else None,
        classes=list(map(str, read_texts(options.classes)[0])) if options.classes else (),
    )


def _choose(count: int, options: argparse.Namespace) -> Sequence[int]:
    order = list(range(count))
    start = options.skipped_batches * options.batch_size
    end = start + options.batches * options.batch_size if options.batches else None
    if end and options.seed is not None:
        random.Random(options.seed).shuffle(order)
    return order[start:end][options.shard :: options.shards]


def _tokenize(options: argparse.Namespace) -> dict[str, Array]:
    texts = _read(options)
    model = load(options.model, options.params, epoch=options.epoch, outputs=options.output)
    reference = None
    if options.reference:
        reference = load(options.reference, options.reference_params, outputs=options.output)
    reader = TextReader(texts, model, reference)
    chosen = _choose(len(texts), options)
    if options.file and not chosen:
        raise Error(f"{', '.join(options.file)}: no samples are left to read")
    arrays = {f"metadata {k}": as_bytes(text) for k, text in reader.tokenizer.metadata.items()}
    if texts.classes and not options.classes:
        arrays["classes"] = as_bytes(", ".join(texts.classes))
    for number, (feed, labels) in enumerate(reader.batches(chosen)):
        arrays |= {f"{number} {name}": array for name, array in feed.items()}
        if labels is not None:
            arrays[str(number)] = labels
    return arrays


def answer(work: Callable[[], dict[str, Array]]) -> None:
    """Writes the arrays, or the error, for the command that started this program."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    try:
        arrays = work()
    except Error as error:
        arrays = {"error": as_bytes(str(error))}
    np.savez(sys.stdout.buffer, **arrays)  # type: ignore[arg-type]


def main() -> None:
    parser = argparse.ArgumentParser(allow_abbrev=False)
    for name in (
        "model",
        "params",
        "reference",
        "reference-params",
        "tokenizer",
        "pooling",
        "label-column",
        "classes",
    ):
        parser.add_argument(f"--{name}")
    for name in ("file", "output", "column"):
        parser.add_argument(f"--{name}", action="append", default=[])
    for name in ("epoch", "max-length", "batches", "skipped-batches", "seed", "shard", "shards"):
        parser.add_argument(f"--{name}", type=int)
    parser.add_argument("--batch-size", type=int, default=32)
    answer(lambda: _tokenize(parser.parse_args()))


if __name__ == "__main__":
    main()
