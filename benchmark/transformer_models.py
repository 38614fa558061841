"""The transformers that runtimes are compared on, and the batches that each is given."""

from __future__ import annotations

import os
import pickle
import subprocess
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import octavo
from benchmark.models import FOLDER, INPUTS, Input
from benchmark.transformer_engines import Feed
from tools.environment import ROOT
from tools.hub import MINILM, minilm
from tools.peers import peer_variables, runtimes_python

CORPUS = Path(os.environ["OCTAVO_CORPUS"]) if os.environ.get("OCTAVO_CORPUS") else None
MAX_LENGTH = 128
#: What is timed: 32 short texts one by one, four long ones likewise, 16 of any length in one
#: padded batch, or one photo.
LOADS = {"text": ["query", "passage", "mixed"], "photo": ["photo"]}


@dataclass(frozen=True)
class Transformer:
    name: str
    repository: str
    #: "text" or "photo", then "embedding" or "class".
    task: str
    photo: Input | None = None

    @property
    def loads(self) -> list[str]:
        return LOADS[self.task.split()[0]]

    @property
    def folder(self) -> Path:
        """For its batches, and what the engines make of it."""
        return FOLDER / self.name / ("corpus" if CORPUS else "stand-in")

    def files(self) -> tuple[Path, Path]:
        """The ONNX file and, for text, the tokenizer."""
        if self.repository == MINILM:
            return minilm()
        folder = self.folder.parent
        if not (folder / "model.onnx").exists():
            folder.mkdir(parents=True, exist_ok=True)
            command = [str(runtimes_python()), "-m", "benchmark.export_transformer"]
            command += [self.repository, self.task, str(folder)]
            if subprocess.call(command, cwd=ROOT, env=peer_variables(), stdout=2):
                raise SystemExit(f"cannot export {self.repository}")
        return folder / "model.onnx", folder / "tokenizer.json"

    def test_set(self) -> octavo.TextSet:
        assert CORPUS
        name = "stsb-dev.csv" if self.task == "text embedding" else "sst2-dev.tsv"
        return octavo.TextSet(CORPUS / "text" / name)

    def feeds(self, use: str) -> Path:
        """A pickled list of batches, for "calibration", "test" or a load."""
        path = self.folder / f"{use}.pickle"
        if not path.exists():
            batches = self._photos(use, self.photo) if self.photo else self._texts(use)
            self.folder.mkdir(parents=True, exist_ok=True)
            path.write_bytes(pickle.dumps(batches))
        return path

    def _texts(self, use: str) -> list[Feed]:
        source = CORPUS / "text/calib.txt" if CORPUS else ROOT / "example/sentences.txt"
        lines = source.read_text(encoding="utf-8").splitlines()
        if use == "test":
            samples = self.test_set().texts
            texts, size = [t for s in samples for t in ([s] if isinstance(s, str) else s)], 8
        else:
            texts, size = {
                "calibration": (lines, 8),
                "query": ([line for line in lines if len(line) < 120][:32], 1),
                "passage": ([" ".join(lines[i::8]) for i in range(4)], 1),
                "mixed": (lines[:16], 16),
            }[use]
        model, tokenizer = self.files()
        names = [value.name for value in octavo.load(model).inputs]
        batches = octavo.TextSet(texts, tokenizer, MAX_LENGTH, batch_size=size)
        return [{name: batch[name] for name in names} for batch in batches]

    def _photos(self, use: str, form: Input) -> list[Feed]:
        if CORPUS:
            listing = CORPUS / "photos" / ("eval.lst" if use == "test" else "calib.lst")
            lines = listing.read_text().splitlines()[:: 8 if use == "test" else 4]
            images = [form.preprocess()(listing.parent / line.split("\t")[-1]) for line in lines]
        else:
            images = np.split(form.noise(8), 8)
        return [{"pixel_values": image} for image in (images[:1] if use == "photo" else images)]


TRANSFORMERS = {
    model.name: model
    for model in [
        Transformer("minilm", MINILM, "text embedding"),
        Transformer(
            "distilbert-sst2",
            "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
            "text class",
        ),
        Transformer("dinov2-small", "facebook/dinov2-small", "photo embedding", INPUTS["resnet18"]),
        Transformer(
            "vit-base", "google/vit-base-patch16-224", "photo class", Input(224, (127.5,), (127.5,))
        ),
    ]
}
