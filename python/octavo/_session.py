"""Running a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np

from octavo import _core
from octavo._arrays import Array, ShapeLike, as_array, as_shape
from octavo._images import Preprocess
from octavo._model import Model, handle_of


def as_feed(inputs: object) -> dict[str, Array]:
    # The first test is only quicker than the second.
    if type(inputs) is dict or isinstance(inputs, Mapping):
        return {name: as_array(value, f"the input {name!r}") for name, value in inputs.items()}
    return {"": as_array(inputs)}


class Session:
    """Runs a model at any batch or image size. Many threads may use one at once.

    `threads` of 0 or None takes the least of the affinity mask, the cgroup's CPU quota and
    OMP_NUM_THREADS. `kernels="onednn"` takes oneDNN's primitive wherever there is one.
    `max_programs` sets of input shapes stay compiled.

    With `pixels`, the model's only input is given as uint8 RGB images of shape (N, H, W, C), and
    the session applies its `mean`, `std`, `bgr` and `channels_last`. It does not resize.
    """

    def __init__(
        self,
        model: Model,
        threads: int | None = 0,
        kernels: Literal["fastest", "onednn"] = "fastest",
        max_programs: int = 8,
        pixels: Preprocess | None = None,
    ) -> None:
        if kernels not in ("fastest", "onednn"):
            raise _core.Error(f"kernels is 'fastest' or 'onednn', not {kernels!r}")
        self._handle = _core.Session(
            handle_of(model),
            threads or 0,
            kernels == "onednn",
            max_programs,
            pixels._native() if pixels else None,
        )
        self._input_names: list[str] | None = None
        self._arguments = (model, threads, kernels, max_programs, pixels)

    @property
    def model(self) -> Model:
        return self._arguments[0]

    @property
    def threads(self) -> int:
        return self._handle.threads()

    def run(self, inputs: object, out: Sequence[Array] | None = None) -> list[Array]:
        """The outputs, in the model's order, for {name: array} or a model's only input.

        Contiguous float32 is read in place. Other types are converted to the input's. A sample
        with a NaN gets NaN in its float outputs. `out` has an array of the right type and shape
        for each output, which is written and returned in place of a new one.
        """
        if out is None:
            return self._handle.run(as_feed(inputs))
        buffers = [out] if isinstance(out, np.ndarray) else list(out)
        for index, buffer in enumerate(buffers):
            if (
                not isinstance(buffer, np.ndarray)
                or as_array(buffer) is not buffer
                or not buffer.flags.writeable
            ):
                raise _core.Error(f"out[{index}] must be a writeable, C-contiguous NumPy array")
        self._handle.run_into(self._in_order(as_feed(inputs)), buffers)
        return buffers

    def _in_order(self, feed: dict[str, Array]) -> list[Array]:
        if self._input_names is None:
            self._input_names = [value.name for value in self.model.inputs]
        if "" in feed and len(self._input_names) == 1:
            return [feed[""]]
        if feed.keys() != set(self._input_names):
            raise _core.Error(f"the model takes the inputs {self._input_names}, not {list(feed)}")
        return [feed[name] for name in self._input_names]

    def run_named(self, inputs: object) -> dict[str, Array]:
        """The outputs by name."""
        return self._handle.run_named(as_feed(inputs))

    def warm_up(self, /, **input_shapes: ShapeLike) -> None:
        """Compiles for these shapes now, so that the first run is as quick as the rest."""
        self._handle.warm_up({name: as_shape(shape) for name, shape in input_shapes.items()})

    def profile(self, inputs: object, repeats: int = 10) -> _core.Profile:
        """Times each layer and names its kernel."""
        return self._handle.profile(as_feed(inputs), repeats)

    def __reduce__(self) -> tuple[Any, ...]:
        return Session, self._arguments
