"""Real codes, with the scale and zero point that give them meaning."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from octavo import _core
from octavo._arrays import Array, as_array
from octavo._core import Error
from octavo.affine._arguments import as_float32, code_type, one_number, qparams, whole_number


@dataclass(frozen=True, eq=False)
class QuantizedTensor:
    """8-bit codes that stand for (code - zero_point) * scale, per tensor or along `axis`."""

    codes: Array
    scale: ArrayLike
    zero_point: ArrayLike
    axis: int | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return np.shape(self.codes)

    @property
    def dtype(self) -> str:
        """'quint8' or 'qint8'."""
        return "q" + code_type(as_array(self.codes).dtype)

    def int_repr(self) -> Array:
        return self.codes

    def dequantize(self) -> Array:
        """The float32 values that the codes stand for."""
        params = qparams(self.scale, self.zero_point, self.axis)
        return _core.from_codes(as_array(self.codes), params)

    def q_scale(self) -> float:
        return float(one_number(self.scale, "a per-tensor scale"))

    def q_zero_point(self) -> int:
        return whole_number(self.zero_point, "a per-tensor zero point")

    def q_per_channel_scales(self) -> Array:
        return as_array(self.scale)

    def q_per_channel_zero_points(self) -> Array:
        return as_array(self.zero_point)

    def q_per_channel_axis(self) -> int:
        if self.axis is None:
            raise Error("the tensor is quantized per tensor, so it has no channel axis")
        return self.axis


def quantize_per_tensor(
    input: ArrayLike, scale: ArrayLike, zero_point: ArrayLike, dtype: object
) -> QuantizedTensor:
    """The 'quint8' or 'qint8' codes clamp(round(input / scale) + zero_point), in float32."""
    params = (one_number(scale, "scale"), one_number(zero_point, "zero_point"))
    codes = _core.to_codes(as_float32(input), qparams(*params), code_type(dtype))
    return QuantizedTensor(codes, *params)


def quantize_per_channel(
    input: ArrayLike, scales: ArrayLike, zero_points: ArrayLike, axis: int, dtype: object
) -> QuantizedTensor:
    """Codes with a scale and zero point for each index along `axis`.

    Zero points of a float type may hold fractions, and are added before rounding.
    """
    params = (as_array(scales).copy(), as_array(zero_points).copy(), axis)
    codes = _core.to_codes(as_float32(input), qparams(*params), code_type(dtype))
    return QuantizedTensor(codes, *params)


def dequantize(tensor: QuantizedTensor) -> Array:
    """The float32 values that a quantized tensor stands for."""
    return require_quantized(tensor).dequantize()


def require_quantized(tensor: object) -> QuantizedTensor:
    if not isinstance(tensor, QuantizedTensor):
        raise Error(f"expected a QuantizedTensor, got {type(tensor).__name__}")
    return tensor
