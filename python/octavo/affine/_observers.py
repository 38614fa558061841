"""The built-in observers. All but the recorder compute in float32 and ignore empty arrays."""

from __future__ import annotations

import abc
import threading
import warnings
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from octavo import _core
from octavo._arrays import Array, as_array
from octavo._core import Error
from octavo.affine._arguments import int32
from octavo.affine._observer import EPS, Input, Observer, as_state, split_qparams

Native = TypeVar("Native", bound=_core.Observer)


class _BuiltIn(Observer, Generic[Native]):
    """An observer whose work C++ does."""

    def _start(self) -> None:
        wanted = "per_tensor" if self.ch_axis is None else "per_channel"
        if not self.qscheme.startswith(wanted):
            raise Error(f"{type(self).__name__} takes a {wanted} qscheme, not {self.qscheme!r}")
        self._native = self._make()
        # The C++ object works without the GIL, and serves one thread at a time.
        self._lock = threading.RLock()

    @abc.abstractmethod
    def _make(self) -> Native: ...

    def _has_data(self) -> bool:
        return True

    def forward(self, x: Input) -> Input:
        """Observes `x` and returns it unchanged. An array that is refused changes nothing."""
        with self._lock:
            self._native.observe(as_array(x))
        return x

    def calculate_qparams(self) -> tuple[Any, Any]:
        """The scale and zero point: NumPy scalars, or arrays with an entry for each channel."""
        with self._lock:
            if not self._has_data():
                warnings.warn("the observer has seen no data, so its scale is 1", stacklevel=2)
            return split_qparams(self._native.calculate_qparams(), self.ch_axis is not None)

    def state_dict(self) -> dict[str, Array]:
        """What it has learned so far, in a form that `np.savez` can write."""
        with self._lock:
            return self._native.state()

    def load_state_dict(self, state_dict: Mapping[str, ArrayLike]) -> None:
        """Refuses a damaged state, a newer version's or another kind's, and then stays as it is."""
        with self._lock:
            self._native.load_state(as_state(state_dict))

    def _for_cpp(self) -> _core.Observer:
        # A user's subclass may have replaced any method.
        return self._native if type(self).__module__ == __name__ else super()._for_cpp()

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Array]]:
        fields = {k: v for k, v in vars(self).items() if k not in ("_native", "_lock")}
        return fields, _BuiltIn.state_dict(self)

    def __setstate__(self, state: tuple[dict[str, Any], dict[str, Array]]) -> None:
        vars(self).update(state[0])
        self._start()
        _BuiltIn.load_state_dict(self, state[1])


class _MinMax(_BuiltIn[_core.MinMaxObserver]):
    @property
    def min_val(self) -> Any:
        """The low end: a scalar, which is +inf before any data, or an entry for each channel."""
        return self._ends(0, np.inf)

    @property
    def max_val(self) -> Any:
        """The high end: a scalar, which is -inf before any data, or an entry for each channel."""
        return self._ends(1, -np.inf)

    def _ends(self, side: int, initial: float) -> Any:
        with self._lock:
            ends = [pair[side] for pair in self._native.ranges()]
        if self.ch_axis is None:
            return np.float32(ends[0] if ends else initial)
        return np.array(ends, np.float32)

    def _has_data(self) -> bool:
        return bool(self._native.ranges())

    def _make(self) -> _core.MinMaxObserver:
        axis = None if self.ch_axis is None else int32(self.ch_axis, "ch_axis")
        return _core.MinMaxObserver(
            self._options(), axis, getattr(self, "averaging_constant", None)
        )


class MinMaxObserver(_MinMax):
    """Keeps the smallest and largest value. NaN and infinities are errors.

    `Observer` describes the arguments.
    """

    def __init__(
        self,
        dtype: object = "quint8",
        qscheme: object = "per_tensor_affine",
        reduce_range: bool = False,
        quant_min: int | None = None,
        quant_max: int | None = None,
        *,
        eps: float = EPS,
    ) -> None:
        super().__init__(dtype, qscheme, reduce_range, quant_min, quant_max, eps=eps)
        self._start()


class MovingAverageMinMaxObserver(MinMaxObserver):
    """The first batch sets each end. A later one moves it `averaging_constant` of the way."""

    def __init__(self, averaging_constant: float = 0.01, *args: Any, **kwargs: Any) -> None:
        self.averaging_constant = float(averaging_constant)
        super().__init__(*args, **kwargs)


class PerChannelMinMaxObserver(_MinMax):
    """Keeps the smallest and largest value of each index along `ch_axis`."""

    def __init__(
        self,
        ch_axis: int = 0,
        dtype: object = "quint8",
        qscheme: object = "per_channel_affine",
        *args: Any,
        **kwargs: Any,
    ) -> None:
        super().__init__(dtype, qscheme, *args, **kwargs)
        self.ch_axis = ch_axis
        self._start()


class MovingAveragePerChannelMinMaxObserver(PerChannelMinMaxObserver):
    """The moving average of each channel's ends. Other arguments follow as in its base class."""

    def __init__(self, averaging_constant: float = 0.01, *args: Any, **kwargs: Any) -> None:
        self.averaging_constant = float(averaging_constant)
        super().__init__(*args, **kwargs)


class HistogramObserver(_BuiltIn[_core.HistogramObserver]):
    """Keeps a histogram that grows with the data, and clips its tails while that lowers the error.

    NaN is an error. Infinities are left out, with a warning. After `bins` come the arguments of
    `Observer`.
    """

    def __init__(self, bins: int = 2048, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.bins = int32(bins, "bins")
        self._start()

    def forward(self, x: Input) -> Input:
        """Observes `x` and returns it unchanged. An array that is refused changes nothing."""
        with self._lock:
            before = self._native.infinities()
            super().forward(x)
            if left_out := self._native.infinities() - before:
                warnings.warn(f"the histogram leaves out {left_out} infinities", stacklevel=3)
        return x

    @property
    def histogram(self) -> Array:
        """The count in each bin. The bins span `min_val` to `max_val`."""
        return _BuiltIn.state_dict(self)["histogram"]

    @property
    def min_val(self) -> np.float32:
        return np.float32(self._range()[0])

    @property
    def max_val(self) -> np.float32:
        return np.float32(self._range()[1])

    def _range(self) -> tuple[float, float]:
        with self._lock:
            return self._native.range() or (np.inf, -np.inf)

    def _has_data(self) -> bool:
        return self._native.range() is not None

    def _make(self) -> _core.HistogramObserver:
        return _core.HistogramObserver(self._options(), self.bins)


class RecordingObserver(_BuiltIn[_core.RecordingObserver]):
    """Keeps a copy of every array, for debugging. Asking it for a scale is an error."""

    def __init__(self, dtype: object = "quint8") -> None:
        super().__init__(dtype)
        self._start()

    def get_tensor_value(self) -> list[Array]:
        """The arrays, in the order in which they came."""
        with self._lock:
            return self._native.tensors()

    def _make(self) -> _core.RecordingObserver:
        return _core.RecordingObserver(self._options())
