"""Calibration and inference over a Ray Data set. Install it as octavo[ray]."""

from __future__ import annotations

import pickle
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

import octavo
from octavo._arrays import Array, PathLike
from octavo._batches import open_source, sampling_of

try:
    import ray
except ImportError as error:
    raise ImportError("octavo.ray needs Ray: pip install 'octavo[ray]'") from error

__all__ = ["Predictor", "calibrate"]


def _feed(
    names: list[str], columns: Mapping[str, str] | None, batch: Mapping[str, Array]
) -> dict[str, Array]:
    sources = {name: (columns or {}).get(name, name) for name in names}
    if columns is None and len(names) == len(batch) == 1:
        sources = {names[0]: next(iter(batch))}
    for name, column in sources.items():
        if column not in batch:
            raise octavo.Error(
                f"the data set has no column {column!r} for the input {name!r}; "
                f"it has {', '.join(batch)}, and columns= says which feeds which"
            )
    return {name: batch[column] for name, column in sources.items()}


def _batches(feed: Mapping[str, Array]) -> Iterator[Mapping[str, Array]]:
    """Ray holds samples of mixed sizes as objects, which then go one by one."""
    if not any(array.dtype == object for array in feed.values()):
        return iter([feed])
    rows = zip(*feed.values(), strict=True)
    return (dict(zip(feed, (np.asarray(x)[None] for x in row), strict=True)) for row in rows)


def _inputs_of(tensors: dict[str, Array]) -> object:
    return tensors.get("", tensors)


def _column(parts: list[Array]) -> Array:
    if len({part.shape[1:] for part in parts}) == 1:
        return parts[0] if len(parts) == 1 else np.concatenate(parts)
    return np.fromiter((row for part in parts for row in part), object)


def _calibrate_batch(
    batch: Mapping[str, Array], reference: Any, columns: Mapping[str, str] | None
) -> dict[str, list[bytes]]:
    model = ray.get(reference)
    samples = _batches(_feed([value.name for value in model.inputs], columns, batch))
    return {"shard": [pickle.dumps(octavo.calibrate(model, samples, threads=1, progress=False))]}


def calibrate(
    model: octavo.Model,
    dataset: Any,
    *,
    columns: Mapping[str, str] | None = None,
    batch_size: int = 128,
) -> octavo.Calibration:
    """Calibrates shards of a ray.data.Dataset on the workers, and merges them here.

    The result equals octavo.calibrate's on the same samples. `columns` maps an input's name to its
    column where the two differ. Ray repeats the shard of a worker that dies.
    """
    shards = dataset.map_batches(
        _calibrate_batch,
        batch_size=batch_size,
        fn_kwargs={"reference": ray.put(model), "columns": columns},
    )
    merged: octavo.Calibration | None = None
    for row in shards.iter_rows():
        shard = pickle.loads(row["shard"])
        merged = shard if merged is None else merged.merge(shard)
    if merged is None:
        raise octavo.Error("the data set is empty")
    return merged


class Predictor:
    """For Dataset.map_batches, which makes one in each worker.

    `model` is a Model, or a path that the workers can read. The result has a column for each
    output, beside the batch's columns that fed no input. It takes the batches that `calibrate`
    does, and outputs of mixed sizes form a column of objects.
    """

    def __init__(
        self,
        model: octavo.Model | PathLike,
        columns: Mapping[str, str] | None = None,
        threads: int = 1,
    ) -> None:
        model = model if isinstance(model, octavo.Model) else octavo.load(model)
        self._session = octavo.Session(model, threads=threads)
        self._names = [value.name for value in model.inputs]
        self._columns = columns

    def __call__(self, batch: Mapping[str, Array]) -> dict[str, Array]:
        feed = _feed(self._names, self._columns, batch)
        fed = {id(array) for array in feed.values()}
        others = {column: array for column, array in batch.items() if id(array) not in fed}
        # As in calibration, which also applies the model's preprocessing to uint8 images.
        with open_source(_batches(feed), self._session.model, sampling_of(None)) as source:
            results = [
                self._session.run_named(_inputs_of(read[0])) for read in iter(source.next, None)
            ]
        return others | {name: _column([each[name] for each in results]) for name in results[0]}
