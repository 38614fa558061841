"""PyTorch's `default_*` observers and fake quantizers. Call one to make it."""

from __future__ import annotations

from typing import Any

import numpy as np

from octavo._arrays import Array
from octavo._core import Error
from octavo.affine._module import FakeQuantize
from octavo.affine._observer import Observer
from octavo.affine._observers import (
    HistogramObserver,
    MinMaxObserver,
    MovingAveragePerChannelMinMaxObserver,
    PerChannelMinMaxObserver,
    RecordingObserver,
)


class FixedQParamsObserver(Observer):
    """Gives one scale and zero point whatever it sees, as suits a sigmoid's or a tanh's result."""

    def __init__(
        self,
        scale: float,
        zero_point: int,
        dtype: object = "quint8",
        qscheme: object = "per_tensor_affine",
        quant_min: int | None = None,
        quant_max: int | None = None,
    ) -> None:
        super().__init__(dtype, qscheme, False, quant_min, quant_max)
        if not (0 < scale < np.inf and self.quant_min <= zero_point <= self.quant_max):
            raise Error(
                f"the scale {scale} must be positive, and the zero point {zero_point} a code"
            )
        self.scale, self.zero_point = np.float32(scale), np.int32(zero_point)

    def forward(self, x: Array) -> None:
        pass

    def calculate_qparams(self) -> tuple[Any, Any]:
        return self.scale, self.zero_point


default_observer = MinMaxObserver.with_args(quant_min=0, quant_max=127)
default_debug_observer = RecordingObserver
default_histogram_observer = HistogramObserver.with_args(quant_min=0, quant_max=127)
default_weight_observer = MinMaxObserver.with_args(dtype="qint8", qscheme="per_tensor_symmetric")
default_per_channel_weight_observer = PerChannelMinMaxObserver.with_args(
    dtype="qint8", qscheme="per_channel_symmetric"
)
default_fixed_qparams_range_0to1_observer = FixedQParamsObserver.with_args(
    scale=1 / 256, zero_point=0
)
default_fixed_qparams_range_neg1to1_observer = FixedQParamsObserver.with_args(
    scale=2 / 256, zero_point=128
)
default_affine_fixed_qparams_observer = default_fixed_qparams_range_0to1_observer
default_symmetric_fixed_qparams_observer = default_fixed_qparams_range_neg1to1_observer

default_fake_quant = FakeQuantize.with_args(quant_min=0, quant_max=255, reduce_range=True)
default_dynamic_fake_quant = FakeQuantize.with_args(
    quant_min=0, quant_max=255, averaging_constant=1
)
default_histogram_fake_quant = FakeQuantize.with_args(
    observer=HistogramObserver, quant_min=0, quant_max=255, reduce_range=True
)
default_weight_fake_quant = FakeQuantize.with_args(
    quant_min=-128, quant_max=127, dtype="qint8", qscheme="per_tensor_symmetric"
)
default_per_channel_weight_fake_quant = FakeQuantize.with_args(
    observer=MovingAveragePerChannelMinMaxObserver,
    quant_min=-128,
    quant_max=127,
    dtype="qint8",
    qscheme="per_channel_symmetric",
)
