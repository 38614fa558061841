"""Data that comes one sample at a time: a Hugging Face dataset, or images in memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from octavo._core import Error
from octavo._images import is_pil_image
from octavo._model import Model

_LABEL_COLUMNS = ("label", "labels")


def is_dataset(data: object) -> bool:
    return hasattr(data, "column_names") and hasattr(data, "with_format")


def columns_of(data: Any) -> dict[str, Any]:
    """The first row."""
    if isinstance(data, Mapping):
        raise Error(f"choose one split of the dataset: {', '.join(data)}")
    for row in data:
        return dict(row)
    raise Error("the dataset is empty")


def _prepared(model: Model, image: object) -> Any:
    if (preprocess := model.preprocess) is None:
        raise Error(
            "images need preprocessing, and the model has none saved; "
            "pass batches from an octavo.Preprocess"
        )
    return preprocess(image)


def image_batches(images: Any, model: Model) -> Iterator[Any]:
    return (_prepared(model, image) for image in images)


def dataset_batches(data: Any, model: Model) -> Iterator[dict[str, Any]]:
    """A batch for each row, from the columns named as inputs, or the only one that fits."""
    first, names = columns_of(data), [value.name for value in model.inputs]
    sources = {name: name for name in names}
    if not set(names) <= first.keys():
        fitting = [key for key, cell in first.items() if is_pil_image(cell)]
        fitting = fitting or [
            key for key, cell in first.items() if key not in _LABEL_COLUMNS and np.ndim(cell) > 0
        ]
        if len(names) > 1 or len(fitting) != 1:
            raise Error(
                f"the dataset has the columns {', '.join(first)}, and the model takes "
                f"{', '.join(names)}; rename or select its columns"
            )
        sources = {names[0]: fitting[0]}
    sources |= {key: key for key in _LABEL_COLUMNS if key in first and np.ndim(first[key]) == 0}
    for row in data:
        yield {
            name: _prepared(model, row[key])
            if is_pil_image(row[key])
            else np.asarray(row[key])[None]
            for name, key in sources.items()
        }


def dataset_texts(data: Any, model: Model, limit: int | None) -> list[Any] | None:
    """The strings or pairs of a dataset that has no column for some input."""
    first = columns_of(data)
    keys = [
        key for key, cell in first.items() if isinstance(cell, str) and key not in _LABEL_COLUMNS
    ]
    if not keys or {value.name for value in model.inputs} <= first.keys():
        return None
    keys = ["text"] if "text" in keys else keys
    if len(keys) > 2:
        raise Error(f"the dataset has the text columns {', '.join(keys)}; select one or two")
    rows = itertools.islice(data, limit)
    return [row[keys[0]] if len(keys) == 1 else (row[keys[0]], row[keys[1]]) for row in rows]
