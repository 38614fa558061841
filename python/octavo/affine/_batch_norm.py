"""Batch norm from codes to codes, at inference."""

from __future__ import annotations

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from octavo import _core
from octavo._arrays import Array, as_array
from octavo._core import Error
from octavo.affine._arguments import one_number, qparams, whole_number
from octavo.affine._observer import Observer
from octavo.affine._quantized import QuantizedTensor, require_quantized


def quantized_batch_norm(
    input: QuantizedTensor,
    weight: ArrayLike,
    bias: ArrayLike,
    mean: ArrayLike,
    var: ArrayLike,
    eps: float,
    output_scale: ArrayLike,
    output_zero_point: ArrayLike,
    relu: bool = False,
) -> QuantizedTensor:
    """(input - mean) / sqrt(var + eps) * weight + bias along axis 1, in the input's type.

    The input has rank 2 to 5 and is quantized per tensor.
    """
    require_quantized(input)
    scale = one_number(output_scale, "output_scale")
    zero_point = whole_number(output_zero_point, "output_zero_point")
    codes = _core.quantized_batch_norm(
        as_array(input.codes),
        qparams(input.scale, input.zero_point, input.axis),
        as_array(weight),
        as_array(bias),
        as_array(mean),
        as_array(var),
        eps,
        bool(relu),
        scale,
        zero_point,
    )
    return QuantizedTensor(codes, scale, zero_point)


class _BatchNorm:
    _ranks: ClassVar[tuple[int, ...]]
    _relu: ClassVar[bool] = False

    def __init__(self, num_features: int, eps: float = 1e-5, momentum: float = 0.1) -> None:
        """Starts as the identity, with output scale 1 and zero point 0. `momentum` is not used."""
        self.num_features = num_features
        self.eps = eps
        self.weight: Array = np.ones(num_features, np.float32)
        self.bias: Array = np.zeros(num_features, np.float32)
        self.running_mean: Array = np.zeros(num_features, np.float32)
        self.running_var: Array = np.ones(num_features, np.float32)
        self.scale = 1.0
        self.zero_point = 0

    @classmethod
    def from_float(cls, mod: Any, observer: Observer | None = None) -> Self:
        """Copies a float layer, and takes the output's scale and zero point from an observer.

        `mod` has `weight`, `bias`, `running_mean`, `running_var` and `eps`, as PyTorch's layers
        do, or is such a layer followed by a ReLU. The observer has watched its output, and is
        `mod.activation_post_process` by default.
        """
        if observer is None:
            observer = getattr(mod, "activation_post_process", None)
        if observer is None:
            raise Error("from_float needs the observer that has watched the layer's output")
        is_fused = hasattr(mod, "__getitem__") and not hasattr(mod, "running_mean")
        if is_fused and not cls._relu:
            raise Error(f"{cls.__name__} would drop the fused ReLU: use its BNReLU form")
        layer = mod[0] if is_fused else mod
        if any(getattr(layer, name, None) is None for name in ("running_mean", "running_var")):
            raise Error("from_float needs a layer with running_mean and running_var")

        result = cls(as_array(layer.running_mean).size, layer.eps)
        for name in ("weight", "bias", "running_mean", "running_var"):
            if getattr(layer, name, None) is not None:
                setattr(result, name, as_array(getattr(layer, name)).astype(np.float32))
        scale, zero_point = observer.calculate_qparams()
        result.scale = float(one_number(scale, "the output's scale"))
        result.zero_point = whole_number(zero_point, "the output's zero point")
        return result

    def forward(self, input: QuantizedTensor) -> QuantizedTensor:
        if len(require_quantized(input).shape) not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            raise Error(f"{type(self).__name__} takes rank {ranks}, got shape {input.shape}")
        statistics = (self.weight, self.bias, self.running_mean, self.running_var)
        return quantized_batch_norm(
            input, *statistics, self.eps, self.scale, self.zero_point, self._relu
        )

    def __call__(self, input: QuantizedTensor) -> QuantizedTensor:
        return self.forward(input)


class BatchNorm1d(_BatchNorm):
    """Quantized batch norm for (N, C) and (N, C, L)."""

    _ranks = (2, 3)


class BatchNorm2d(_BatchNorm):
    """Quantized batch norm for (N, C, H, W)."""

    _ranks = (4,)


class BatchNorm3d(_BatchNorm):
    """Quantized batch norm for (N, C, D, H, W)."""

    _ranks = (5,)


class BNReLU1d(BatchNorm1d):
    """BatchNorm1d followed by a ReLU."""

    _relu = True


class BNReLU2d(BatchNorm2d):
    """BatchNorm2d followed by a ReLU."""

    _relu = True


class BNReLU3d(BatchNorm3d):
    """BatchNorm3d followed by a ReLU."""

    _relu = True
