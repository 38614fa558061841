"""PyTorch's affine quantization, real = scale * (code - zero_point), on NumPy arrays.

Observers choose a scale and zero point, fake quantization simulates them in float and has
gradients, and the conversions make and read real codes. The arithmetic is PyTorch 2.5.1's.
"""

from octavo.affine._batch_norm import (
    BatchNorm1d,
    BatchNorm2d,
    BatchNorm3d,
    BNReLU1d,
    BNReLU2d,
    BNReLU3d,
    quantized_batch_norm,
)
from octavo.affine._fake_quantize import (
    fake_quantize_backward,
    fake_quantize_learnable_per_channel_affine,
    fake_quantize_learnable_per_channel_affine_backward,
    fake_quantize_learnable_per_tensor_affine,
    fake_quantize_learnable_per_tensor_affine_backward,
    fake_quantize_per_channel_affine,
    fake_quantize_per_channel_affine_cachemask,
    fake_quantize_per_tensor_affine,
    fake_quantize_per_tensor_affine_cachemask,
    fake_tensor_quant,
    fake_tensor_quant_cachemask,
)
from octavo.affine._learnable import LearnableFakeQuantize
from octavo.affine._module import FakeQuantize
from octavo.affine._observer import Observer
from octavo.affine._observers import (
    HistogramObserver,
    MinMaxObserver,
    MovingAverageMinMaxObserver,
    MovingAveragePerChannelMinMaxObserver,
    PerChannelMinMaxObserver,
    RecordingObserver,
)
from octavo.affine._presets import (
    FixedQParamsObserver,
    default_affine_fixed_qparams_observer,
    default_debug_observer,
    default_dynamic_fake_quant,
    default_fake_quant,
    default_fixed_qparams_range_0to1_observer,
    default_fixed_qparams_range_neg1to1_observer,
    default_histogram_fake_quant,
    default_histogram_observer,
    default_observer,
    default_per_channel_weight_fake_quant,
    default_per_channel_weight_observer,
    default_symmetric_fixed_qparams_observer,
    default_weight_fake_quant,
    default_weight_observer,
)
from octavo.affine._quantized import (
    QuantizedTensor,
    dequantize,
    quantize_per_channel,
    quantize_per_tensor,
)

__all__ = [
    "BNReLU1d",
    "BNReLU2d",
    "BNReLU3d",
    "BatchNorm1d",
    "BatchNorm2d",
    "BatchNorm3d",
    "FakeQuantize",
    "FixedQParamsObserver",
    "HistogramObserver",
    "LearnableFakeQuantize",
    "MinMaxObserver",
    "MovingAverageMinMaxObserver",
    "MovingAveragePerChannelMinMaxObserver",
    "Observer",
    "PerChannelMinMaxObserver",
    "QuantizedTensor",
    "RecordingObserver",
    "default_affine_fixed_qparams_observer",
    "default_debug_observer",
    "default_dynamic_fake_quant",
    "default_fake_quant",
    "default_fixed_qparams_range_0to1_observer",
    "default_fixed_qparams_range_neg1to1_observer",
    "default_histogram_fake_quant",
    "default_histogram_observer",
    "default_observer",
    "default_per_channel_weight_fake_quant",
    "default_per_channel_weight_observer",
    "default_symmetric_fixed_qparams_observer",
    "default_weight_fake_quant",
    "default_weight_observer",
    "dequantize",
    "fake_quantize_backward",
    "fake_quantize_learnable_per_channel_affine",
    "fake_quantize_learnable_per_channel_affine_backward",
    "fake_quantize_learnable_per_tensor_affine",
    "fake_quantize_learnable_per_tensor_affine_backward",
    "fake_quantize_per_channel_affine",
    "fake_quantize_per_channel_affine_cachemask",
    "fake_quantize_per_tensor_affine",
    "fake_quantize_per_tensor_affine_cachemask",
    "fake_tensor_quant",
    "fake_tensor_quant_cachemask",
    "quantize_per_channel",
    "quantize_per_tensor",
    "quantized_batch_norm",
]
