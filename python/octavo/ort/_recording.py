"""Keeps what a program feeds its models, as calibration data."""

from __future__ import annotations

import contextlib
import itertools
import threading
from collections.abc import Iterator, Mapping
from pathlib import Path

from octavo import _core
from octavo._arrays import Array, PathLike, as_path


class _Recorder:
    def __init__(self, folder: Path, limit: int) -> None:
        self._folder, self._limit = folder, limit
        self._lock = threading.Lock()
        self._places: dict[str, Path] = {}
        self._counts: dict[Path, int] = {}

    def _place_of(self, source: str) -> Path:
        if source not in self._places:
            stem = Path(source).stem.removesuffix("-symbol")
            names = (stem + (f"-{number}" if number > 1 else "") for number in itertools.count(1))
            place = next(
                self._folder / name for name in names if self._folder / name not in self._counts
            )
            place.mkdir(parents=True, exist_ok=True)
            self._places[source], self._counts[place] = place, len(list(place.glob("*.npz")))
        return self._places[source]

    def add(self, source: str, feed: Mapping[str, Array]) -> None:
        with self._lock:
            place = self._place_of(source)
            if self._counts[place] >= self._limit:
                return
            self._counts[place] += 1
            files = (place / f"{number:06}.npz" for number in itertools.count(self._counts[place]))
            _core.write_tensors(
                as_path(next(file for file in files if not file.exists())), dict(feed)
            )


_recorders: list[_Recorder] = []


def note_feed(source: str, feed: Mapping[str, Array]) -> None:
    for recorder in _recorders:
        recorder.add(source, feed)


@contextlib.contextmanager
def record(folder: PathLike, limit: int = 1000) -> Iterator[None]:
    """Saves each feed of every InferenceSession meanwhile, as FOLDER/MODEL/000001.npz and so on.

    MODEL is the stem of the model's file. It adds to what is there, up to `limit` feeds a model.
    """
    recorder = _Recorder(Path(folder), limit)
    _recorders.append(recorder)
    try:
        yield
    finally:
        _recorders.remove(recorder)


def recorded(folder: PathLike) -> Iterator[dict[str, Array]]:
    """The feeds in one model's folder, as data for quantize_model."""
    files = sorted(Path(folder).glob("*.npz"))
    if not files:
        models = ", ".join(sorted({file.parent.name for file in Path(folder).glob("*/*.npz")}))
        advice = f"; name one of its folders: {models}" if models else ""
        raise _core.Error(f"{as_path(folder)} holds no recorded feeds{advice}")
    return (_core.read_tensors(as_path(file)) for file in files)
