"""Brings whatever users pass as an array, a shape, a path or a list of names to one form."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from octavo._core import Error

Array = NDArray[Any]
PathLike = str | os.PathLike[str]
ShapeLike = Sequence[int | None]

_USUAL_TYPES = frozenset(map(np.dtype, ["float32", "uint8", "int8"]))


def is_array(value: object) -> bool:
    protocols = ("__array__", "__dlpack__", "__array_interface__")
    return any(hasattr(value, protocol) for protocol in protocols)


def _to_numpy(value: Any) -> Array:
    if hasattr(value, "detach") and hasattr(value, "cpu"):  # A PyTorch tensor.
        value = value.detach().cpu()
        if "bfloat16" in str(value.dtype):
            value = value.float()
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return np.from_dlpack(value)
    return np.asarray(value)


def as_array(value: object, what: str = "the input") -> Array:
    """A C-contiguous, aligned array of a native numeric type. It copies only where it must."""
    if type(value) is np.ndarray and value.dtype in _USUAL_TYPES:
        flags = value.flags
        if flags.c_contiguous and flags.aligned:
            return value
    elif type(value) is float or (type(value) is int and abs(value) < 2**63):
        return np.array(value)
    try:
        array = _to_numpy(value)
    except (TypeError, ValueError, BufferError) as error:
        raise Error(f"{what} cannot be read as an array: {error}") from error
    if array.dtype.kind not in "fiub":
        found = f"an array of {array.dtype}" if is_array(value) else type(value).__name__
        raise Error(f"{what} must be an array of real numbers, not {found}")
    dtype = np.float64 if array.dtype.itemsize > 8 else array.dtype.newbyteorder("=")
    return np.require(array, dtype, ["C", "A"])


def as_shape(shape: ShapeLike) -> list[int]:
    """None, and MXNet's 0, become -1: an open dimension."""
    try:
        return [-1 if dim is None else operator.index(dim) or -1 for dim in shape]
    except TypeError:
        raise Error(f"a shape is a sequence of integers, not {shape!r}") from None


def as_names(names: str | Iterable[str] | None) -> list[str]:
    """One name stands for a list of one, not for its letters."""
    if names is None:
        return []
    return [names] if isinstance(names, str) else list(names)


def as_path(path: PathLike | None) -> str:
    return "" if path is None else os.fsdecode(path)
