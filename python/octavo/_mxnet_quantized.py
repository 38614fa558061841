"""MXNet's `sym.contrib.quantize*` calls, on Octavo's operators of the same names.

They take MXNet's defaults, and refuse what would mean other real values here.
"""

from __future__ import annotations

import functools
import warnings
from collections.abc import Callable
from typing import Any

from octavo._core import Error
from octavo._operators import function_for, table
from octavo._symbol import Symbol


def _refuse_zero_point(op: str, cause: str) -> None:
    raise Error(
        f"contrib.{op} differs from MXNet's where {cause}: MXNet's uint8 starts at 0 and drops "
        f"negative values, and Octavo's has a zero point and keeps them. Use out_type='int8' or a "
        f"calibrated range from 0, or sym.{op} for Octavo's meaning"
    )


def _adapt_quantizer(op: str, keywords: dict[str, Any]) -> None:
    low = keywords.get("min_calib_range")
    is_positive = low is not None and float(low) >= 0
    out_type = keywords.setdefault("out_type", "uint8" if op == "quantize" else "int8")
    if out_type == "auto":
        keywords["out_type"] = "uint8" if is_positive else "int8"
    elif "uint8" in str(out_type) and not is_positive and "scale" not in keywords:
        _refuse_zero_point(op, "a uint8 range may reach below 0")


def _types(inputs: list[Any]) -> list[Any]:
    return [each.infer_type()[1][0] for each in inputs if isinstance(each, Symbol)]


def _adapt_arithmetic(op: str, inputs: list[Any], keywords: dict[str, Any]) -> None:
    if str(keywords.pop("enable_float_output", False)) in ("True", "true", "1"):
        keywords["out_type"] = "float32"
    if op == "quantized_batch_norm":
        keywords["fix_gamma"] = False  # MXNet's ignores it.
    if "out_type" in keywords or keywords.get("min_calib_range") is None:
        return
    keywords["out_type"] = "int8"
    if op == "quantized_elemwise_add":
        operands = [*inputs[:2], keywords.get("lhs"), keywords.get("rhs")]
        if _types(operands) == ["uint8", "uint8"]:
            keywords["out_type"] = "uint8"


def _warn_of_doubled_sums(data: list[Any]) -> None:
    if _types(data) == ["uint8"]:
        warnings.warn(
            "contrib.quantized_conv differs from MXNet's on uint8 data: MXNet gives the sums a "
            "range that is about twice too large, and Octavo gives the true one, as "
            "sym.quantized_conv does without this warning",
            stacklevel=3,
        )


def _call(op: str, *arguments: Any, **keywords: Any) -> Symbol:
    inputs = [each for each in arguments if isinstance(each, Symbol | list | tuple | None)]
    if op in ("quantize", "quantize_v2", "requantize"):
        # Parameters by position come in MXNet's order.
        names = ("out_type", "min_calib_range", "max_calib_range")
        keywords = dict(zip(names, arguments[len(inputs) :], strict=False)) | keywords
        arguments = tuple(inputs)
        _adapt_quantizer(op, keywords)
    elif op in ("quantized_batch_norm", "quantized_elemwise_add", "quantized_elemwise_mul"):
        _adapt_arithmetic(op, inputs, keywords)
    elif op == "quantized_conv":
        _warn_of_doubled_sums([*inputs[:1], keywords.get("data")])
    return function_for(op)(*arguments, **keywords)


def as_in_mxnet(op: str) -> Callable[..., Symbol] | None:
    """None for a name that is not of this family."""
    if op == "quantized_embedding":
        raise Error(
            "Octavo has no contrib.quantized_embedding: sym.quantized_take looks up int8 rows, but "
            "takes the table first and gives float32, where MXNet gives codes and a range"
        )
    if not op.startswith(("quantize", "requantize")) or op not in table():
        return None
    return functools.wraps(function_for(op))(functools.partial(_call, op))
