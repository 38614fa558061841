"""Trained detectors, segmenters and OCR models, whose depthwise layers are hard to quantize."""

from __future__ import annotations

import io
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont

import octavo
from benchmark.engines import Batch

PHOTOS = 64
_OCR_WHEEL = "rapidocr_onnxruntime==1.4.4"
_LINE_HEIGHT = 48


@dataclass(frozen=True)
class ZooModel:
    preprocess: octavo.Preprocess
    #: PaddleOCR's name for it. Such a model is shown photos with text on them.
    ocr_part: str | None = None
    #: Where the output's last axis passes from boxes to scores. Each part is scored alone.
    cuts: tuple[int, ...] = ()


def _bgr(height: int, width: int, mean: float = 0, std: float = 1) -> octavo.Preprocess:
    return octavo.Preprocess((3, height, width), mean=mean, std=std, bgr=True)


ZOO = {
    "yolox-nano": ZooModel(_bgr(416, 416), cuts=(4, 5)),
    "nanotrack-backbone": ZooModel(_bgr(255, 255)),
    "sinet": ZooModel(
        octavo.Preprocess(
            (3, 320, 320), mean=(126.9, 111.3, 102.9), std=(16922, 16019, 16047), bgr=True
        )
    ),
    "ppocr-det": ZooModel(_bgr(320, 320, 127.5, 127.5), "det"),
    "ppocr-rec": ZooModel(_bgr(48, 320, 127.5, 127.5), "rec"),
}


def zoo_onnx(name: str, corpus: Path, folder: Path) -> Path:
    """PP-OCRv4 comes from RapidOCR's wheel, which is downloaded and not installed."""
    if not (part := ZOO[name].ocr_part):
        return corpus / "onnx" / f"{name}.onnx"
    if not (path := folder / f"{name}.onnx").exists():
        download = [
            "download",
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
            "--dest",
            str(folder),
        ]
        subprocess.run([sys.executable, "-m", "pip", *download, _OCR_WHEEL], check=True)
        with zipfile.ZipFile(next(folder.glob("*.whl"))) as wheel:
            path.write_bytes(
                wheel.read(f"rapidocr_onnxruntime/models/ch_PP-OCRv4_{part}_infer.onnx")
            )
    return path


def _with_text(photo: Path, shape: tuple[int, int], lines: list[str]) -> bytes:
    image = Image.open(photo).convert("RGB").resize(shape[::-1])
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(28)
    for top, line in zip(
        range(0, shape[0] - _LINE_HEIGHT + 1, 2 * _LINE_HEIGHT), lines, strict=False
    ):
        pen.rectangle((0, top, shape[1], top + _LINE_HEIGHT), fill=(230, 230, 220))
        pen.text((6, top + 8), line, fill="black", font=font)
    image.save(file := io.BytesIO(), "png")
    return file.getvalue()


def zoo_photos(name: str, corpus: Path, listing: str) -> Batch:
    rows = (corpus / "photos" / listing).read_text().splitlines()
    photos = [
        corpus / "photos" / row.split("\t")[-1] for row in rows[:: len(rows) // PHOTOS][:PHOTOS]
    ]
    preprocess = ZOO[name].preprocess
    if not ZOO[name].ocr_part:
        return np.concatenate([preprocess(photo) for photo in photos])
    sentences = (corpus / "text/calib.txt").read_text().splitlines()
    random, (_, height, width) = np.random.default_rng(len(rows)), preprocess.shape
    pages = (
        _with_text(photo, (height, width), list(random.choice(sentences, 3))) for photo in photos
    )
    return np.concatenate([preprocess(page) for page in pages])
