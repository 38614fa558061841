"""The base class of observers, and how C++ comes to call one."""

from __future__ import annotations

import abc
import copy
import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from octavo import _core
from octavo._arrays import Array, as_array
from octavo._core import Error
from octavo.affine._arguments import (
    code_type,
    limits,
    plain_name,
    scalar_if_single,
    whole_number,
)

Input = TypeVar("Input", bound=ArrayLike)

EPS = 2.0**-23
_SCHEMES = (
    "per_tensor_affine",
    "per_tensor_symmetric",
    "per_channel_affine",
    "per_channel_symmetric",
)


class Observer(abc.ABC):
    """Watches arrays, and chooses a scale and zero point for them.

    To write your own, define `forward` and `calculate_qparams`; `qparams_for` does the arithmetic.
    A per-channel observer also sets `ch_axis`.

    Args:
        dtype: 'quint8' or 'qint8'.
        qscheme: 'per_tensor_affine' or 'per_tensor_symmetric', or the same with 'per_channel'.
        reduce_range: Halves both limits.
        quant_min: With `quant_max`, limits in place of the type's own. They must hold 0.
        eps: The smallest scale.
    """

    ch_axis: int | None = None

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
        self.dtype = "q" + code_type(dtype)
        self.qscheme = plain_name(qscheme)
        self.reduce_range = bool(reduce_range)
        self.eps = float(eps)
        if self.qscheme not in _SCHEMES:
            raise Error(f"qscheme must be one of {', '.join(_SCHEMES)}, got {qscheme!r}")
        if (quant_min is None) != (quant_max is None):
            raise Error("give both quant_min and quant_max, or neither")
        self._custom_limits = (quant_min, quant_max)
        self.quant_min, self.quant_max = self._options().limits_in_use()

    @abc.abstractmethod
    def forward(self, x: Array) -> object:
        """Takes note of an array."""

    @abc.abstractmethod
    def calculate_qparams(self) -> tuple[Any, Any]:
        """The scale and zero point: NumPy scalars, or arrays with an entry for each channel."""

    def __call__(self, x: Input) -> Input:
        """Observes `x` and returns it unchanged."""
        self.forward(as_array(x))
        return x

    def qparams_for(self, min_val: ArrayLike, max_val: ArrayLike) -> tuple[Any, Any]:
        """Spreads a range, or one for each channel, over the limits by the scheme."""
        lows, highs = np.broadcast_arrays(as_array(min_val), as_array(max_val))
        ranges = list(zip(lows.ravel().tolist(), highs.ravel().tolist(), strict=True))
        return split_qparams(self._options().qparams_for(ranges), per_channel=lows.ndim > 0)

    def state_dict(self) -> dict[str, Array]:
        """What it has learned so far, in a form that `np.savez` can write."""
        return {}

    def load_state_dict(self, state_dict: Mapping[str, ArrayLike]) -> None:  # noqa: B027
        """Takes over what `state_dict` gave."""

    @classmethod
    def with_args(cls, **kwargs: Any) -> functools.partial[Self]:
        """A factory of observers with these arguments."""
        return functools.partial(cls, **kwargs)

    def _options(self) -> _core.ObserverOptions:
        low, high = self._custom_limits
        return _core.ObserverOptions(
            code_type(self.dtype),
            self.qscheme.endswith("symmetric"),
            self.reduce_range,
            None if low is None or high is None else limits(low, high),
            self.eps,
        )

    def _for_cpp(self) -> _core.Observer:
        return _adapt(self)


def split_qparams(pairs: list[tuple[float, int]], per_channel: bool) -> tuple[Any, Any]:
    scales = np.array([scale for scale, _ in pairs], np.float32)
    zero_points = np.array([zero_point for _, zero_point in pairs], np.int32)
    return scalar_if_single(scales, per_channel), scalar_if_single(zero_points, per_channel)


def as_state(state: Mapping[str, ArrayLike]) -> dict[str, Array]:
    return {name: as_array(value, f"the state's {name!r}") for name, value in state.items()}


class _Adapter:
    """What C++ calls in place of an observer that is written in Python."""

    def __init__(self, observer: Any) -> None:
        self.observe = observer

    def pairs(self) -> list[tuple[float, int]]:
        scales, zero_points = (as_array(part).ravel() for part in self.observe.calculate_qparams())
        if scales.size != zero_points.size:
            raise Error(
                f"the observer gave {scales.size} scales for {zero_points.size} zero points"
            )
        codes = [whole_number(value, "the observer's zero point") for value in zero_points]
        return list(zip(map(float, scales), codes, strict=True))

    def state(self) -> dict[str, Array]:
        return as_state(getattr(self.observe, "state_dict", dict)())

    def load_state(self, state: dict[str, Array]) -> None:
        if state:
            self.observe.load_state_dict({name: array.copy() for name, array in state.items()})


def _adapt(observer: Any) -> _core.Observer:
    low, high = getattr(observer, "quant_min", None), getattr(observer, "quant_max", None)
    given_limits = None if low is None or high is None else limits(low, high)
    dtype = code_type(getattr(observer, "dtype", "quint8"))
    options = _core.ObserverOptions(dtype, False, False, given_limits, EPS)
    return _core.PythonObserver(options, getattr(observer, "ch_axis", None), _Adapter(observer))


def is_observer(candidate: object) -> bool:
    """Whether it is an Observer, or any other object that can be called and asked for qparams."""
    is_instance = callable(candidate) and not isinstance(candidate, type)
    return is_instance and hasattr(candidate, "calculate_qparams")


def for_cpp(observer: object) -> _core.Observer:
    if not is_observer(observer):
        raise Error(f"expected an observer, got {type(observer).__name__}")
    return observer._for_cpp() if isinstance(observer, Observer) else _adapt(observer)


def observers_by_value(source: Any) -> Callable[[str], _core.Observer | None]:
    """Reads `quantize_model`'s `observer` argument.

    It is an observer that each value gets a copy of, a class or other factory, or a function that
    takes a value's name and may return None.
    """
    if is_observer(source):
        return lambda name: for_cpp(copy.deepcopy(source))
    if not callable(source):
        raise Error(f"observer must be an observer or make one, got {type(source).__name__}")
    try:
        inspect.signature(source).bind()
    except TypeError:
        return lambda name: None if (made := source(name)) is None else for_cpp(made)
    return lambda name: for_cpp(source())
