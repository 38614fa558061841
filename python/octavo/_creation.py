"""The symbols that have no input, with MXNet's signatures."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

from octavo._operators import function_for
from octavo._symbol import Symbol


def _type_name(dtype: DTypeLike | None) -> str:
    return np.dtype(np.float32 if dtype is None else dtype).name


def zeros(
    shape: int | Sequence[int], dtype: DTypeLike | None = None, name: str | None = None
) -> Symbol:
    """An array of zeros, by default float32."""
    return function_for("_zeros")(shape=shape, dtype=_type_name(dtype), name=name)


def ones(
    shape: int | Sequence[int], dtype: DTypeLike | None = None, name: str | None = None
) -> Symbol:
    """An array of ones, by default float32."""
    return function_for("_ones")(shape=shape, dtype=_type_name(dtype), name=name)


def full(
    shape: int | Sequence[int], val: float, dtype: DTypeLike | None = None, name: str | None = None
) -> Symbol:
    """An array of one value, by default float32."""
    return function_for("_full")(shape=shape, value=val, dtype=_type_name(dtype), name=name)


def arange(
    start: float,
    stop: float | None = None,
    step: float = 1.0,
    repeat: int = 1,
    infer_range: bool = False,
    name: str | None = None,
    dtype: DTypeLike | None = None,
) -> Symbol:
    """From `start` up to `stop`, or from 0 up to `start`, with each number `repeat` times."""
    return function_for("_arange")(
        start=start,
        stop=stop,
        step=step,
        repeat=repeat,
        infer_range=infer_range or None,
        dtype=_type_name(dtype),
        name=name,
    )
