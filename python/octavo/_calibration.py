"""Statistics of a float model on some data."""

from __future__ import annotations

from typing import Any

from octavo import _core
from octavo._arrays import PathLike, as_path
from octavo._batches import SampleAxes, open_source, sampling_of
from octavo._model import Model, handle_of
from octavo._progress import Progress, reporting


class Calibration:
    """What a float model's values looked like on some data. octavo.calibrate makes one.

    It serves any mode and exclusions, and does not depend on the order, batching or sharding of
    the samples.
    """

    def __init__(self, handle: _core.Calibration) -> None:
        self._handle = handle

    @property
    def num_samples(self) -> int:
        return self._handle.num_samples()

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """The extremes of each observed value, by name."""
        return self._handle.ranges()

    def merge(self, other: Calibration) -> Calibration:
        """What calibrating on the samples of both would have given."""
        return Calibration(self._handle.merge(other._handle))

    def save(self, path: PathLike) -> None:
        self._handle.save(as_path(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_calibration, (self._handle.to_bytes(),)

    def __repr__(self) -> str:
        return f"<Calibration of {self.num_samples} samples>"


def calibrate(
    model: Model,
    calib_data: object,
    *,
    num_calib_examples: int | None = None,
    sample_axes: SampleAxes = None,
    max_sample_bytes: int = _core.MAX_SAMPLE_BYTES,
    threads: int | None = 0,
    progress: Progress = None,
) -> Calibration:
    """Reads the data once, in fixed memory. The arguments are those of quantize_model.

    `max_sample_bytes` caps the inputs that are kept for the steps that need a second look.
    """
    handle, threads = handle_of(model), threads or 0
    sampling = sampling_of(sample_axes, num_calib_examples)
    with (
        open_source(calib_data, model, sampling, threads) as source,
        reporting(progress) as callback,
    ):
        return Calibration(
            _core.calibrate(handle, source, max_sample_bytes, threads, callback, sampling)
        )


def load_calibration(path: PathLike | bytes) -> Calibration:
    """Reads what Calibration.save wrote, given the file's path or contents."""
    if isinstance(path, bytes):
        return Calibration(_core.calibration_from_bytes(path))
    return Calibration(_core.load_calibration(as_path(path)))


load_calibration.__module__ = "octavo"
