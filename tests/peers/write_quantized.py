"""Runs in the peers' environment: write_quantized.py FOLDER.

Writes small models as ONNX Runtime's quantizer and PyTorch's quantization-aware training leave
them. Beside each NAME.onnx, NAME.npz holds an input and ONNX Runtime's output, and the float one.
"""

import copy
import sys
import warnings
from pathlib import Path

import numpy as np
import onnxruntime as ort
import torch
from onnxruntime import quantization as q
from torch import nn
from torch.ao import quantization as ao
from torch.ao.quantization import quantize_fx


class Segmenter(nn.Module):
    shape = (2, 4, 12, 12)

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(nn.Conv2d(4, 8, 3, padding=1), nn.BatchNorm2d(8), nn.ReLU())
        self.depthwise = nn.Sequential(nn.Conv2d(8, 8, 3, padding=1, groups=8), nn.ReLU6())
        self.down = nn.Sequential(nn.MaxPool2d(2), nn.Conv2d(8, 8, 1), nn.LeakyReLU(0.1))
        self.head = nn.Conv2d(16, 4, 1)

    def forward(self, x):
        x = self.stem(x)
        x = x + self.depthwise(x)
        up = nn.functional.interpolate(self.down(x), scale_factor=2.0, mode="bilinear")
        return self.head(torch.cat([x, up], 1))


class Spotter(nn.Module):
    shape = (2, 6, 20)

    def __init__(self):
        super().__init__()
        self.first = nn.Sequential(nn.Conv1d(6, 8, 3, stride=2), nn.ReLU())
        self.second = nn.Sequential(nn.Conv1d(8, 8, 3, padding=2, dilation=2), nn.ReLU())
        self.head = nn.Linear(72, 10)

    def forward(self, x):
        return torch.softmax(self.head(self.second(self.first(x)).flatten(1)), 1)


def export(module, x, path):
    axes = {"x": {0: "batch"}}
    options = {
        "input_names": ["x"],
        "output_names": ["y"],
        "dynamic_axes": axes,
        "opset_version": 17,
        "dynamo": False,
    }
    torch.onnx.export(module, (x,), path, **options)


def by_onnxruntime(source, path, x, form, activations, per_channel):
    class Reader(q.CalibrationDataReader):
        left = iter([{"x": x.numpy()}])

        def get_next(self):
            return next(self.left, None)

    q.quantize_static(
        source,
        path,
        Reader(),
        quant_format=q.QuantFormat[form],
        activation_type=q.QuantType[activations],
        per_channel=per_channel,
        reduce_range=True,
    )


def aware_of_quantization(module, x, per_channel):
    """With the rounding that training would simulate, and the ranges of one batch."""
    weight = (
        ao.default_per_channel_weight_fake_quant if per_channel else ao.default_weight_fake_quant
    )
    activation = ao.FakeQuantize.with_args(observer=ao.MinMaxObserver, quant_min=0, quant_max=255)
    mapping = ao.QConfigMapping().set_global(ao.QConfig(activation=activation, weight=weight))
    prepared = quantize_fx.prepare_qat_fx(copy.deepcopy(module).train(), mapping, (x,)).eval()
    prepared(x)
    return prepared.apply(ao.disable_observer)


def write(module, folder):
    name, x = type(module).__name__, torch.randn(module.shape)
    source = folder / f"{name}.float"
    export(module, x, source)
    for per_channel in (False, True):
        stem = f"{name}-{'channels' if per_channel else 'tensor'}"
        for form, activations in [("QDQ", "QUInt8"), ("QDQ", "QInt8"), ("QOperator", "QUInt8")]:
            path = folder / f"{stem}-{form}-{activations}.onnx"
            by_onnxruntime(source, path, x, form, activations, per_channel)
        trained = aware_of_quantization(module, x, per_channel)
        export(trained, x, folder / f"{stem}-trained.onnx")
        export(quantize_fx.convert_fx(trained), x, folder / f"{stem}-converted.onnx")
    # Its fused kernels would saturate on a CPU without VNNI.
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
    for path in folder.glob(f"{name}-*.onnx"):
        (y,) = ort.InferenceSession(path, options).run(None, {"x": x.numpy()})
        np.savez(path.with_suffix(".npz"), x=x.numpy(), y=y, exact=module(x).numpy())


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    with torch.no_grad():
        for kind in (Segmenter, Spotter):
            write(kind().eval(), Path(sys.argv[1]))
