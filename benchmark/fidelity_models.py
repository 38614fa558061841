"""The trained networks that quantizers are compared on, with photos from $OCTAVO_CORPUS."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

import octavo
from benchmark.fidelity_zoo import ZOO, zoo_onnx, zoo_photos
from benchmark.models import FOLDER, INPUTS, trained_onnx
from benchmark.quantizers import Job


@dataclass(frozen=True)
class Other:
    """A network that is no classifier, cut at the values by which Octavo judges it."""

    file: str
    preprocess: octavo.Preprocess
    #: Each with the axis of its logits, if it has any.
    outputs: dict[str, int | None]
    params: str | None = None


_LFFD = "checkpoints/lffd-plate-small/"
OTHERS = {
    "version-RFB-320": Other(
        "onnx/version-RFB-320.onnx",
        octavo.Preprocess(shape=(3, 240, 320), resize_mode="stretch", mean=127, std=128),
        {"459": -1, "480": None, "485": None},
    ),
    "lffd-plate-small": Other(
        _LFFD + "symbol_64_512_16L_3scales_v1_small_deploy.json",
        octavo.Preprocess(shape=(3, 192, 256), bgr=True),
        {
            f"conv{branch}_3_{kind}_output": 1 if kind == "score" else None
            for branch in (10, 13, 16)
            for kind in ("score", "bbox")
        },
        _LFFD + "train_64_512_16L_3scales_v1_small_iter_1000000.params",
    ),
    "mobileface-v3": Other(
        "checkpoints/mobileface-v3/MobileFace_Identification_V3-symbol.json",
        octavo.Preprocess(shape=(3, 112, 112), bgr=True),
        {"batchnorm0_output": None},
    ),
}
NAMES = [*INPUTS, *OTHERS, *ZOO]


@dataclass(frozen=True)
class Network:
    onnx: Path
    calibration: Path
    test: Path
    #: For each output, the axis of its logits.
    logit_axes: list[int | None]
    folder: Path

    def job(self, quantizer: str) -> Job:
        folder = self.folder / quantizer.replace(":", "-")
        return Job(quantizer, str(self.onnx), str(self.calibration), str(self.test), str(folder))


def _corpus() -> Path:
    if not (corpus := os.environ.get("OCTAVO_CORPUS")):
        raise SystemExit("This needs trained models and photos: set OCTAVO_CORPUS")
    return Path(corpus)


def _photos(path: Path, listing: str, preprocess: octavo.Preprocess) -> Path:
    if not path.exists():
        photos = octavo.ImageSet(_corpus() / "photos" / listing, preprocess)
        np.save(path, np.concatenate(list(photos)))
    return path


def _free_sizes(path: Path) -> None:
    """A checkpoint may declare the batch and image size that it was trained at."""
    model = onnx.load(path)
    for value in [*model.graph.input, *model.graph.output]:
        for axis, dimension in enumerate(value.type.tensor_type.shape.dim):
            if axis != 1:
                dimension.Clear()
    onnx.save(model, path)


def network(name: str) -> Network:
    folder = FOLDER / "fidelity" / name
    folder.mkdir(parents=True, exist_ok=True)
    if name in ZOO:
        for use in ("calib", "eval"):
            np.save(folder / f"{use}.npy", zoo_photos(name, _corpus(), f"{use}.lst"))
        model = zoo_onnx(name, _corpus(), folder)
        return Network(model, folder / "calib.npy", folder / "eval.npy", [None], folder)
    axes: list[int | None] = [1]
    if other := OTHERS.get(name):
        params = _corpus() / other.params if other.params else None
        model, preprocess, axes = (
            folder / f"{name}.onnx",
            other.preprocess,
            [*other.outputs.values()],
        )
        octavo.load(_corpus() / other.file, params).with_outputs(other.outputs).save(model)
        _free_sizes(model)
    elif trained := trained_onnx(name):
        model, preprocess = trained, INPUTS[name].preprocess()
    else:
        raise SystemExit(f"There are no trained weights for {name}")
    calibration = _photos(folder / "calibration.npy", "calib.lst", preprocess)
    return Network(
        model, calibration, _photos(folder / "test.npy", "eval.lst", preprocess), axes, folder
    )
