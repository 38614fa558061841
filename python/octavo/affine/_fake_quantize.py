"""Fake quantization and its gradients, for float16, float32 and float64."""

from __future__ import annotations

from numpy.typing import ArrayLike

from octavo import _core
from octavo._arrays import Array, as_array
from octavo.affine._arguments import RoundMode, int32, limits, qparams, rounding


def fake_quantize_per_tensor_affine(
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike,
    quant_min: int,
    quant_max: int,
    round_mode: RoundMode = "half_even",
) -> Array:
    """(clamp(round(input / scale) + zero_point) - zero_point) * scale, in the input's type.

    Ties go to even, toward +infinity (`half_up`), toward zero (`half_down`) or away from zero
    (`std_round`). A zero point with a fraction is added before rounding.
    """
    return _core.fake_quantize(
        as_array(input),
        qparams(scale, zero_point),
        limits(quant_min, quant_max),
        rounding(round_mode),
    )


def fake_quantize_per_channel_affine(
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike,
    axis: int,
    quant_min: int,
    quant_max: int,
    round_mode: RoundMode = "half_even",
) -> Array:
    """Fake quantization with a scale and zero point for each index along `axis`.

    Zero points of a float type may hold fractions, and are added before rounding.
    """
    return _core.fake_quantize(
        as_array(input),
        qparams(scale, zero_point, axis),
        limits(quant_min, quant_max),
        rounding(round_mode),
    )


def fake_quantize_per_tensor_affine_cachemask(
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike,
    quant_min: int,
    quant_max: int,
    round_mode: RoundMode = "half_even",
) -> tuple[Array, Array]:
    """Per-tensor fake quantization, and a mask that is true where nothing was clamped."""
    return _core.fake_quantize_masked(
        as_array(input),
        qparams(scale, zero_point),
        limits(quant_min, quant_max),
        rounding(round_mode),
    )


def fake_quantize_per_channel_affine_cachemask(
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike,
    axis: int,
    quant_min: int,
    quant_max: int,
    round_mode: RoundMode = "half_even",
) -> tuple[Array, Array]:
    """Per-channel fake quantization, and a mask that is true where nothing was clamped."""
    return _core.fake_quantize_masked(
        as_array(input),
        qparams(scale, zero_point, axis),
        limits(quant_min, quant_max),
        rounding(round_mode),
    )


def fake_quantize_backward(grad: ArrayLike, mask: ArrayLike) -> Array:
    """The straight-through gradient: `grad` where the forward's mask is true, and 0 elsewhere."""
    return _core.fake_quantize_backward(as_array(grad), as_array(mask))


def fake_quantize_learnable_per_tensor_affine(
    input: ArrayLike, scale: ArrayLike, zero_point: ArrayLike, quant_min: int, quant_max: int
) -> Array:
    """Fake quantization with a zero point that is being learned: it is rounded and clamped."""
    return _core.fake_quantize_learnable(
        as_array(input), qparams(scale, zero_point), limits(quant_min, quant_max)
    )


def fake_quantize_learnable_per_channel_affine(
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike,
    axis: int,
    quant_min: int,
    quant_max: int,
) -> Array:
    """The learnable form with a scale and zero point for each index along `axis`."""
    return _core.fake_quantize_learnable(
        as_array(input), qparams(scale, zero_point, axis), limits(quant_min, quant_max)
    )


def fake_quantize_learnable_per_tensor_affine_backward(
    grad: ArrayLike,
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike,
    quant_min: int,
    quant_max: int,
    grad_factor: float = 1.0,
) -> tuple[Array, Array, Array]:
    """The gradients of the input, the scale and the zero point, each in its shape.

    `grad_factor` multiplies the last two. 1 / sqrt(input.size * quant_max) is a usual choice.
    """
    return _core.fake_quantize_learnable_backward(
        as_array(grad),
        as_array(input),
        qparams(scale, zero_point),
        limits(quant_min, quant_max),
        grad_factor,
    )


def fake_quantize_learnable_per_channel_affine_backward(
    grad: ArrayLike,
    input: ArrayLike,
    scale: ArrayLike,
    zero_point: ArrayLike,
    axis: int,
    quant_min: int,
    quant_max: int,
    grad_factor: float = 1.0,
) -> tuple[Array, Array, Array]:
    """The gradients of the input, and of each channel's scale and zero point."""
    return _core.fake_quantize_learnable_backward(
        as_array(grad),
        as_array(input),
        qparams(scale, zero_point, axis),
        limits(quant_min, quant_max),
        grad_factor,
    )


def fake_tensor_quant(
    inputs: ArrayLike,
    amax: ArrayLike,
    num_bits: int = 8,
    unsigned: bool = False,
    narrow_range: bool = True,
    *,
    native_form: bool = False,
    round_mode: RoundMode = "half_even",
) -> Array:
    """clamp(round(inputs * k)) / k, where k = B / amax and B = 2^(num_bits - 1 + unsigned) - 1.

    The lowest code is 0 if `unsigned`, -B if `narrow_range`, and otherwise -B - 1. `amax` is one
    number, or broadcasts against the inputs with one dimension longer than 1. `native_form` uses
    the affine arithmetic with the scale amax / B instead, and is never narrow.
    """
    return fake_tensor_quant_cachemask(
        inputs,
        amax,
        num_bits,
        unsigned,
        narrow_range,
        native_form=native_form,
        round_mode=round_mode,
    )[0]


def fake_tensor_quant_cachemask(
    inputs: ArrayLike,
    amax: ArrayLike,
    num_bits: int = 8,
    unsigned: bool = False,
    narrow_range: bool = True,
    *,
    native_form: bool = False,
    round_mode: RoundMode = "half_even",
) -> tuple[Array, Array]:
    """`fake_tensor_quant`, and the mask |inputs| <= amax (the affine one with `native_form`)."""
    return _core.fake_quantize_amax(
        as_array(inputs),
        as_array(amax),
        int32(num_bits, "num_bits"),
        bool(unsigned),
        bool(narrow_range),
        bool(native_form),
        rounding(round_mode),
    )
