"""The preprocessing and text settings of transformers, timm and sentence-transformers."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from octavo._images import Preprocess

#: Gives a JSON file's fields by its name, or none if there is no such file.
ReadSetting = Callable[[str], dict[str, Any]]

_PILLOW_FILTERS = {2: "bilinear", 3: "bicubic"}
_POOLING_MODES = {
    "cls_token": "cls",
    "mean_tokens": "mean",
    "max_tokens": "max",
    "lasttoken": "last",
}
#: A tokenizer without a limit claims one that is far larger.
_LONGEST_REAL_LIMIT = 1 << 20
#: ConvNeXt's processor, which ResNets use too, stretches an image from this size on.
_LEAST_STRETCHED_SIZE = 384


def _interpolation(name: object) -> Any:
    if name not in _PILLOW_FILTERS.values():
        warnings.warn(f"Octavo has no resizing filter {name!r}, and uses bicubic", stacklevel=2)
    return name if name == "bilinear" else "bicubic"


def _sides(size: Any) -> tuple[int, int]:
    if isinstance(size, dict):
        return size["height"], size["width"]
    return (size, size) if isinstance(size, int) else (size[0], size[1])


def _geometry(fields: dict[str, Any]) -> dict[str, Any]:
    size, crop = fields.get("size"), fields.get("crop_size")
    if size is None or not fields.get("do_resize", True):
        return {"resize_mode": "none"}
    shortest = size.get("shortest_edge") if isinstance(size, dict) else None
    if crop is not None and fields.get("do_center_crop", True):
        return {"shape": (3, *_sides(crop)), "resize": shortest or min(_sides(size))}
    if share := fields.get("crop_pct"):
        side = shortest or min(_sides(size))
        if side < _LEAST_STRETCHED_SIZE:
            return {"shape": (3, side, side), "resize": int(side / share)}
        return {"shape": (3, side, side), "resize_mode": "stretch"}
    if shortest or (isinstance(size, int) and "max_size" in fields):
        return {"resize_mode": "none", "resize": shortest or size}
    return {"shape": (3, *_sides(size)), "resize_mode": "stretch"}


def _of_transformers(fields: dict[str, Any]) -> Preprocess:
    levels = 1 / fields.get("rescale_factor", 1 / 255) if fields.get("do_rescale", True) else 1
    normalizes = fields.get("do_normalize", True) and "image_mean" in fields
    resample = fields.get("resample", 2)
    return Preprocess(
        **_geometry(fields),
        mean=np.multiply(fields["image_mean"] if normalizes else 0, levels).tolist(),
        std=np.multiply(fields["image_std"] if normalizes else 1, levels).tolist(),
        bgr=bool(fields.get("do_flip_channel_order")),
        interpolation=_interpolation(_PILLOW_FILTERS.get(resample, resample)),
    )


def _of_timm(fields: dict[str, Any]) -> Preprocess:
    shape = fields["input_size"]
    return Preprocess(
        shape=shape,
        resize=int(min(shape[1:]) / fields.get("crop_pct", 0.875)),
        mean=[255 * each for each in fields["mean"]],
        std=[255 * each for each in fields["std"]],
        interpolation=_interpolation(fields.get("interpolation", "bicubic")),
    )


def preprocess_of(read: ReadSetting) -> Preprocess | None:
    """None for a repository that says nothing of images."""
    fields = read("preprocessor_config.json")
    if fields.keys() & {"image_mean", "size", "crop_size"}:
        return _of_transformers(fields)
    timm = read("config.json").get("pretrained_cfg")
    return _of_timm(timm) if timm else None


def text_settings_of(read: ReadSetting) -> dict[str, Any]:
    """The max_length and the pooling, each None where the repository does not say."""
    limit = read("sentence_bert_config.json").get("max_seq_length")
    limit = limit or read("tokenizer_config.json").get("model_max_length")
    modes = read("1_Pooling/config.json")
    chosen = [name for key, name in _POOLING_MODES.items() if modes.get(f"pooling_mode_{key}")]
    if modes.get("pooling_mode") in ("cls", "mean", "max", "lasttoken"):
        chosen = [modes["pooling_mode"].removesuffix("token")]
    if modes and len(chosen) != 1:
        warnings.warn(
            "Octavo has no pooling like the repository's; choose one as pooling=", stacklevel=2
        )
    return {
        "max_length": int(limit) if limit and limit <= _LONGEST_REAL_LIMIT else None,
        "pooling": chosen[0] if len(chosen) == 1 else None,
    }
