"""Turns whatever users pass as a data set into a stream of batches for the library."""

from __future__ import annotations

import contextlib
import numbers
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from octavo import _core
from octavo._arrays import Array, as_array, is_array
from octavo._images import ImageSet, is_pil_image, warn_of_skipped
from octavo._model import Model
from octavo._rows import dataset_batches, dataset_texts, image_batches, is_dataset
from octavo._text_files import TEXT_SUFFIXES
from octavo._text_set import TextReader, TextSet
from octavo._tokenizer import TOKENIZER_KEY

Batch = tuple[dict[str, Array], Array | None]

SampleAxes = Mapping[str, int | None] | int | None

_LABEL_KEYS = ("label", "labels", "y", "softmax_label")


def _labels(value: object, samples: int) -> Array | None:
    """Class numbers. Other targets, such as a detector's boxes, are of no use here."""
    try:
        labels = as_array(value)
    except _core.Error:
        return None
    fits = labels.ndim == 1 or (labels.size == samples and labels.ndim <= 2)
    return labels.reshape(-1) if fits else None


def _batch(item: Any, names: list[str], number: int) -> Batch:
    target = None
    parts = isinstance(item, list | tuple) and len(item) > 0
    if parts and isinstance(item[0], Mapping) and len(item) == 2:
        item, target = item
    elif parts and is_array(item[0]) and len(item) - len(names) in (0, 1):
        target = item[-1] if len(item) > len(names) else None
        item = dict(zip(names, item, strict=False))
    elif not isinstance(item, Mapping):
        item = {"": item}

    inputs = {}
    for name, value in item.items():
        if name in _LABEL_KEYS and name not in names:
            target = value
        elif name in names or not all(wanted in item for wanted in names):
            inputs[name] = as_array(value, f"the input {name or names[0]!r} in batch {number}")
    samples = next((len(array) for array in inputs.values() if array.ndim > 0), 0)
    return inputs, None if target is None else _labels(target, samples)


def _is_one_batch(data: Any) -> bool:
    if is_array(data) or isinstance(data, Mapping):
        return True
    # A tuple (data, labels), as against a tuple of two batches.
    pair = isinstance(data, tuple) and len(data) == 2 and is_array(data[0])
    return pair and as_array(data[1]).ndim == 1 and len(getattr(data[0], "shape", ())) > 1


def _count(items: Any) -> int:
    """The number of samples if it is cheap to know, or else 0."""
    if isinstance(items, list) and all(getattr(item, "shape", ()) for item in items):
        return sum(item.shape[0] for item in items)
    with contextlib.suppress(AttributeError, TypeError):
        return len(items.dataset)  # A PyTorch DataLoader.
    return 0


def _takes_text(model: Model) -> bool:
    sequences = (value for value in model.inputs if value.shape is None or len(value.shape) == 2)
    takes_ids = any(value.dtype in ("int32", "int64") for value in sequences)
    return takes_ids or TOKENIZER_KEY in model.metadata


def _holds_texts(data: Any, models: Iterable[Model | None]) -> bool:
    if isinstance(data, str | os.PathLike):
        # A list of images may be a .txt file too.
        is_named_so = os.fsdecode(data).lower().endswith(TEXT_SUFFIXES)
        return is_named_so and any(model and _takes_text(model) for model in models)
    first = data[0] if isinstance(data, list | tuple) and data else None
    return isinstance(first[0] if isinstance(first, list | tuple) and first else first, str)


def _open_texts(reader: TextReader, count: int) -> _core.DataSource:
    batches = reader.batches(range(count))
    return _core.PythonSource(lambda: next(batches, None), count, reader.tokenizer.metadata)


def sampling_of(axes: SampleAxes, limit: int | None = None) -> _core.Sampling:
    stated = {} if axes is None else dict(axes) if isinstance(axes, Mapping) else {"": axes}
    if not all(axis is None or isinstance(axis, numbers.Integral) for axis in stated.values()):
        raise _core.Error(f"sample_axes is an axis, or {{name: axis or None}}, not {axes!r}")
    return _core.Sampling(stated, limit)


def _open(
    data: Any, model: Model, sampling: _core.Sampling, threads: int, reference: Model | None
) -> _core.DataSource:
    limit = sampling.limit
    if limit is not None and limit <= 0:
        raise _core.Error(f"the number of examples must be positive, not {limit}")
    if is_dataset(data):
        texts = dataset_texts(data, model, limit) if _takes_text(model) else None
        data = dataset_batches(data, model) if texts is None else texts
    elif isinstance(data, list | tuple) and data and is_pil_image(data[0]):
        data = image_batches(data, model)
    if _holds_texts(data, (model, reference)):
        data = TextSet(data)
    if isinstance(data, TextSet):
        return _open_texts(TextReader(data, model, reference), min(len(data), limit or len(data)))
    options = _core.DataOptions()
    options.read.limit, options.read.threads = limit, threads
    if reference is not None:
        options.reference = reference._handle
    if isinstance(data, ImageSet):
        return data._open(options.read)
    if isinstance(data, str | os.PathLike):
        if sampling.axes and _core.is_tensor_file(os.fsdecode(data)):
            options.whole_input = ""
        return _core.open_data([os.fsdecode(data)], model._handle, options)
    names = [value.name for value in model.inputs]
    items = [data] if _is_one_batch(data) else data
    if not isinstance(items, Iterable) and not hasattr(items, "__getitem__"):
        kind = type(data).__name__
        raise _core.Error(f"data is an array, an ImageSet or an iterable of batches, not {kind}")
    batches = (_batch(item, names, number) for number, item in enumerate(items))
    size = _count(items)
    source = _core.PythonSource(lambda: next(batches, None), min(size, limit or size), {})
    return _core.open_batches(source, model._handle, options)


@contextlib.contextmanager
def open_source(
    data: object,
    model: Model,
    sampling: _core.Sampling,
    threads: int = 0,
    reference: Model | None = None,
) -> Iterator[_core.DataSource]:
    source = _open(data, model, sampling, threads, reference)
    yield source
    warn_of_skipped(source)
