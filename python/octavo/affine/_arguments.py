"""Turns what callers pass into what the bindings take."""

from __future__ import annotations

import operator
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from octavo import _core
from octavo._arrays import Array, as_array
from octavo._core import Error

RoundMode = Literal["half_even", "half_up", "half_down", "std_round"]

_CODE_TYPES = {"quint8": "uint8", "uint8": "uint8", "qint8": "int8", "int8": "int8"}


def plain_name(value: object) -> str:
    """Lets `torch.qint8` and `np.int8` stand for their names."""
    return str(getattr(value, "__name__", value)).removeprefix("torch.")


def code_type(dtype: object) -> str:
    """NumPy's name for the type that holds the codes."""
    if plain_name(dtype) not in _CODE_TYPES:
        raise Error(f"dtype must be 'quint8' or 'qint8', got {dtype!r}")
    return _CODE_TYPES[plain_name(dtype)]


def int32(value: SupportsIndex, name: str) -> int:
    number = operator.index(value)
    if not -(2**31) <= number < 2**31:
        raise Error(f"{name} {number} does not fit int32")
    return number


def one_number(value: ArrayLike, name: str) -> Any:
    array = as_array(value)
    if array.size != 1:
        raise Error(f"{name} must be one number, got shape {array.shape}")
    return array.item()


def whole_number(value: ArrayLike, name: str) -> int:
    number = one_number(value, name)
    if not float(number).is_integer():
        raise Error(f"{name} must be a whole number, got {number}")
    return int32(int(number), name)


def limits(quant_min: int, quant_max: int) -> _core.Limits:
    return _core.Limits(int32(quant_min, "quant_min"), int32(quant_max, "quant_max"))


def qparams(scale: ArrayLike, zero_point: ArrayLike, axis: int | None = None) -> _core.QParams:
    checked_axis = None if axis is None else int32(axis, "axis")
    return _core.QParams(as_array(scale), as_array(zero_point), checked_axis)


def rounding(name: str) -> _core.RoundMode:
    modes = _core.RoundMode.__members__
    if name not in modes:
        raise Error(f"round_mode must be one of {', '.join(modes)}, got {name!r}")
    return modes[name]


def scalar_if_single(values: Array, per_channel: bool) -> Any:
    return values if per_channel else values.reshape(())[()]


def as_float32(x: ArrayLike) -> Array:
    array = as_array(x)
    if array.dtype.kind != "f":
        raise Error(f"expected floats to quantize, got {array.dtype}")
    return array.astype(np.float32, copy=False)
