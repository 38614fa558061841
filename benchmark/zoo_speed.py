"""Detectors, segmenters, OCR and newer backbones beside OpenVINO and ONNX Runtime."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from benchmark.fidelity_zoo import ZOO, zoo_onnx, zoo_photos
from benchmark.models import FOLDER, INPUTS, Input, Subject, calibration_images
from benchmark.peer_speed import FLOAT_PEERS, compare, parse_options
from tools.environment import ROOT
from tools.peers import peer_variables, runtimes_python

#: torchvision's name, and the side of an image. They have random weights.
UNTRAINED = {
    "mobilenet-v3": ("mobilenet_v3_large", 224),
    "convnext-tiny": ("convnext_tiny", 224),
    "deeplab-v3": ("deeplabv3_mobilenet_v3_large", 320),
    "lraspp": ("lraspp_mobilenet_v3_large", 320),
}
IMAGES = 16


def untrained_subject(name: str, folder: Path) -> Subject:
    result = Subject(name, False, folder / "float.onnx", folder / "images.npy", folder)
    if not result.onnx.exists():
        network, side = UNTRAINED[name]
        usual = INPUTS["resnet18"]
        np.save(result.images, calibration_images(Input(side, usual.mean, usual.std))[:IMAGES])
        script = ["-m", "benchmark.export_torchvision", network, result.images, result.onnx]
        command = list(map(str, [runtimes_python(), *script]))
        subprocess.run(command, cwd=ROOT, env=peer_variables(), stdout=2, check=True)
    return result


def zoo_subject(name: str) -> Subject | None:
    folder = FOLDER / "zoo" / name
    folder.mkdir(parents=True, exist_ok=True)
    if name in UNTRAINED:
        return untrained_subject(name, folder)
    if not (corpus := os.environ.get("OCTAVO_CORPUS")):
        print(f"Leaving out {name}, which needs OCTAVO_CORPUS", file=sys.stderr)
        return None
    images = folder / "images.npy"
    if not images.exists():
        np.save(images, zoo_photos(name, Path(corpus), "calib.lst")[:IMAGES])
    onnx = zoo_onnx(name, Path(corpus), folder)
    return Subject(name, True, onnx, images, folder, takes_batches=bool(ZOO[name].ocr_part))


def main() -> None:
    options = parse_options("./run bench zoo", __doc__, [*ZOO, *UNTRAINED], FLOAT_PEERS)
    compare([model for name in options.models if (model := zoo_subject(name))], options)


if __name__ == "__main__":
    main()
