"""The five benchmark networks with random weights, for when the trained ones are not at hand."""

from __future__ import annotations

from collections.abc import Callable
from typing import cast

import numpy as np

import octavo
from octavo import Symbol, sym


def _conv(x: Symbol, filters: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> Symbol:
    return sym.Convolution(
        x,
        num_filter=filters,
        kernel=(kernel, kernel),
        stride=(stride, stride),
        pad=(kernel // 2, kernel // 2),
        num_group=groups,
    )


def _relu(x: Symbol) -> Symbol:
    return sym.Activation(x, act_type="relu")


def _relu6(x: Symbol) -> Symbol:
    return sym.clip(x, a_min=0, a_max=6)


def _average(x: Symbol) -> Symbol:
    return sym.Flatten(sym.Pooling(x, pool_type="avg", kernel=(1, 1), global_pool=True))


def _classifier(x: Symbol) -> Symbol:
    return sym.FullyConnected(_average(x), num_hidden=1000)


def _resnet(x: Symbol, depths: tuple[int, ...], bottleneck: bool) -> Symbol:
    x = _relu(_conv(x, 64, 7, 2))
    x = sym.Pooling(x, pool_type="max", kernel=(3, 3), stride=(2, 2), pad=(1, 1))
    channels = 64
    for stage, depth in enumerate(depths):
        width = 64 << stage
        wanted = 4 * width if bottleneck else width
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            y = _relu(_conv(_relu(_conv(x, width)) if bottleneck else x, width, 3, stride))
            y = _conv(y, wanted, 1 if bottleneck else 3)
            shortcut = x if channels == wanted else _conv(x, wanted, 1, stride)
            x, channels = _relu(sym.elemwise_add(y, shortcut)), wanted
    return _classifier(x)


def _squeezenet(x: Symbol) -> Symbol:
    x = _relu(sym.Convolution(x, num_filter=96, kernel=(7, 7), stride=(2, 2)))
    for widths in ((16, 16, 32), (32, 48, 48, 64), (64,)):
        x = sym.Pooling(x, pool_type="max", kernel=(3, 3), stride=(2, 2), pooling_convention="full")
        for width in widths:
            x = _relu(_conv(x, width))
            x = sym.Concat(_relu(_conv(x, 4 * width)), _relu(_conv(x, 4 * width, 3)))
    return _average(_relu(_conv(x, 1000)))


def _mobilenet(x: Symbol) -> Symbol:
    channels = 8
    x = _relu6(_conv(x, channels, 3, 2))
    for block, width in enumerate((16, 32, 32, 64, 64, *[128] * 6, 256, 256)):
        stride = 2 if block > 0 and width > channels else 1
        x = _relu6(_conv(_relu6(_conv(x, channels, 3, stride, channels)), width))
        channels = width
    return _classifier(x)


def _efficientnet_lite(x: Symbol) -> Symbol:
    channels = 16
    x = _conv(_relu6(_conv(_relu6(_conv(x, 32, 3, 2)), 32, 3, 1, 32)), channels)
    # Width, kernel, first stride and depth.
    stages = (24, 3, 2, 2), (40, 5, 2, 2), (80, 3, 2, 3), (112, 5, 1, 3), (192, 5, 2, 4)
    for width, kernel, stride, depth in (*stages, (320, 3, 1, 1)):
        for block in range(depth):
            wide = 6 * channels
            y = _conv(_relu6(_conv(x, wide)), wide, kernel, stride if block == 0 else 1, wide)
            y = _conv(_relu6(y), width)
            x, channels = y if block == 0 else sym.elemwise_add(y, x), width
    return _classifier(_relu6(_conv(x, 1280)))


_BUILDERS: dict[str, Callable[[Symbol], Symbol]] = {
    "resnet18": lambda x: _resnet(x, (2, 2, 2, 2), bottleneck=False),
    "resnet50": lambda x: _resnet(x, (3, 4, 6, 3), bottleneck=True),
    "squeezenet1.0": _squeezenet,
    "mobilenet-v1-0.25": _mobilenet,
    "efficientnet-lite0": _efficientnet_lite,
}


def random_model(name: str) -> octavo.Model:
    """The same weights each time, scaled so that activations neither die out nor blow up."""
    net = _BUILDERS[name](sym.Variable("data"))
    random = np.random.default_rng(0)
    shapes = net.infer_shape(data=(1, 3, 224, 224))[0] or []
    params = {}
    for argument, dims in zip(net.list_arguments(), shapes, strict=True):
        if argument != "data":
            shape = cast(tuple[int, ...], dims)
            spread = np.sqrt(1.5 / np.prod(shape[1:])) if len(shape) > 1 else 0.1
            params[argument] = random.normal(0, spread, shape).astype(np.float32)
    return octavo.Model(net, params)
