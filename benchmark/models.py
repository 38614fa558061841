"""The networks that runtimes are compared on, as ONNX files with images to calibrate on."""

from __future__ import annotations

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import octavo
from benchmark.engines import Batch
from benchmark.networks import random_model
from tools.environment import CACHE, ROOT
from tools.peers import peer_variables, runtimes_python

FOLDER = CACHE / "benchmark"
CALIBRATION_IMAGES = 32


@dataclass(frozen=True)
class Input:
    size: int
    mean: tuple[float, ...]
    std: tuple[float, ...]

    def preprocess(self) -> octavo.Preprocess:
        return octavo.Preprocess(
            shape=(3, self.size, self.size),
            resize=round(self.size / 0.875),
            mean=self.mean,
            std=self.std,
        )

    def noise(self, count: int) -> Batch:
        pixels = np.random.default_rng(0).uniform(0, 255, (count, self.size, self.size, 3))
        images = ((pixels - self.mean) / self.std).transpose(0, 3, 1, 2)
        return np.ascontiguousarray(images, np.float32)


_TIMM = Input(224, (123.675, 116.28, 103.53), (58.395, 57.12, 57.375))
INPUTS = {
    "resnet18": _TIMM,
    "resnet50": _TIMM,
    "squeezenet1.0": Input(227, (123, 117, 104), (1,)),
    "mobilenet-v1-0.25": Input(128, (127.5,), (127.5,)),
    "efficientnet-lite0": Input(224, (127,), (128,)),
}


@dataclass(frozen=True)
class Subject:
    name: str
    trained: bool
    onnx: Path
    #: A .npy file of preprocessed images.
    images: Path
    #: For what the engines make of it.
    folder: Path
    #: False if its file fixes the batch at 1.
    takes_batches: bool = True


def _in_corpus(relative: str) -> Path | None:
    corpus = os.environ.get("OCTAVO_CORPUS")
    return Path(corpus, relative) if corpus and Path(corpus, relative).exists() else None


def trained_onnx(name: str) -> Path | None:
    """The ResNets come from timm, and the others from $OCTAVO_CORPUS/imagenet."""
    if not name.startswith("resnet"):
        return _in_corpus(f"imagenet/{name}.onnx")
    path = FOLDER / f"{name}.onnx"
    if not path.exists():
        FOLDER.mkdir(parents=True, exist_ok=True)
        command = [runtimes_python(), "-m", "benchmark.export_timm", f"{name}.a1_in1k", path]
        subprocess.run(list(map(str, command)), cwd=ROOT, env=peer_variables(), stdout=2)
    return path if path.exists() else None


def calibration_images(form: Input) -> Batch:
    listing = _in_corpus("photos/calib.lst")
    if listing is None:
        return form.noise(CALIBRATION_IMAGES)
    lines = listing.read_text().splitlines()[:CALIBRATION_IMAGES]
    photos = [listing.parent / line.split("\t")[-1] for line in lines]
    return np.concatenate([form.preprocess()(photo) for photo in photos])


def subject(name: str) -> Subject:
    """With trained weights if they can be had, and otherwise random ones."""
    trained = trained_onnx(name)
    folder = FOLDER / (name if trained else f"{name}-random")
    result = Subject(
        name, bool(trained), trained or folder / "float.onnx", folder / "images.npy", folder
    )
    if not trained:
        print(f"No trained weights for {name}: timing random ones", file=sys.stderr)
    if not result.images.exists():
        folder.mkdir(parents=True, exist_ok=True)
        if not trained:
            random_model(name).save(result.onnx)
        np.save(result.images, calibration_images(INPUTS[name]))
    return result
