"""Graphs that are written once, for MXNet's `sym` and for Octavo's."""

import random

import numpy as np


def random_graph(sym, seed, unknown, spoilt=False):
    """A symbol, shapes for it in random places and with holes, and the true shapes."""
    draw, truth = random.Random(seed), {}

    def variable(*shape):
        name = f"v{len(truth)}"
        truth[name] = shape
        return sym.Variable(name)

    def weight(*shape):
        return variable(*shape) * 2 if draw.random() < 0.3 else variable(*shape)

    def step(x, shape):
        size, rank = draw.randint(2, 6), len(shape)
        axis = draw.randrange(rank)
        kind = draw.choice(
            [
                "add",
                "add",
                "relu",
                "transpose",
                "concat",
                "layer",
                "layer",
                "norm",
                "pool",
                "flatten",
                "softmax",
            ]
        )
        if kind == "add":
            return (
                x + variable(*shape) if draw.random() < 0.5 else sym.tanh(variable(*shape)) * x
            ), shape
        if kind == "transpose":
            return sym.transpose(x), shape[::-1]
        if kind == "concat":
            other = variable(*shape[:axis], size, *shape[axis + 1 :])
            return sym.Concat(x, other, dim=axis), (
                *shape[:axis],
                shape[axis] + size,
                *shape[axis + 1 :],
            )
        if kind == "layer" and rank == 4:
            layer = sym.Convolution(
                x,
                weight(size, shape[1], 3, 3),
                variable(size),
                kernel=(3, 3),
                pad=(1, 1),
                num_filter=size,
            )
            return layer, (shape[0], size, *shape[2:])
        if kind == "layer":
            return sym.FullyConnected(x, weight(size, shape[1]), variable(size), num_hidden=size), (
                shape[0],
                size,
            )
        if kind == "norm":
            return sym.LayerNorm(x, variable(shape[-1]), variable(shape[-1])), shape
        if kind == "pool" and rank == 4 and min(shape[2:]) > 1:
            return sym.Pooling(x, kernel=(2, 2), stride=(2, 2)), (
                *shape[:2],
                shape[2] // 2,
                shape[3] // 2,
            )
        if kind == "flatten":
            return sym.Flatten(x), (shape[0], int(np.prod(shape[1:])))
        return (sym.softmax(x) if kind == "softmax" else sym.relu(x)), shape

    shape = tuple(draw.randint(2, 7) for _ in range(draw.choice([2, 4])))
    x = variable(*shape)
    for _ in range(draw.randint(2, 7)):
        x, shape = step(x, shape)
    given = {
        name: [unknown if draw.random() < 0.2 else size for size in truth[name]]
        for name in draw.sample(sorted(truth), max(1, len(truth) * draw.randint(2, 9) // 10))
    }
    if spoilt:
        name = draw.choice(sorted(given))
        axis = draw.randrange(len(truth[name]))
        given[name][axis] = truth[name][axis] + 1
    return x, {name: tuple(shape) for name, shape in given.items()}, truth


def quantized_feed():
    draw = np.random.RandomState(0)
    feed = {name: draw.uniform(-1, 2, (2, 4, 6, 6)) for name in ("x", "y")}
    feed |= {name: draw.uniform(0.5, 1, 4) for name in ("gamma", "beta", "mean", "var")}
    feed |= {"low": [-2], "high": [2]}
    shapes = {"matrix": (4, 144), "bias": 4}
    codes = {name: draw.randint(-60, 60, shape).astype(np.int8) for name, shape in shapes.items()}
    return codes | {name: np.float32(value) for name, value in feed.items()}


def _codes(sym, name="x", out_type="int8"):
    low = -1 if out_type == "int8" else 0
    return list(
        sym.contrib.quantize_v2(
            sym.var(name), out_type=out_type, min_calib_range=low, max_calib_range=2
        )
    )


def _real(sym, outputs):
    return sym.contrib.dequantize(*outputs)


def _narrowed(sym, sums):
    """MXNet does not dequantize int32."""
    return _real(sym, sym.contrib.requantize(*sums))


def _linear(sym):
    data, *limits = _codes(sym, out_type="uint8")
    weights, ranges = map(sym.var, ("matrix", "bias")), [sym.var("low"), sym.var("high")] * 2
    return sym.contrib.quantized_fully_connected(data, *weights, *limits, *ranges, num_hidden=4)


def _pair(sym, op, out_type="int8", **attributes):
    a, b = _codes(sym, "x", out_type), _codes(sym, "y", out_type)
    return getattr(sym.contrib, op)(a[0], b[0], *a[1:], *b[1:], **attributes)


def _norm(sym):
    data, *limits = _codes(sym)
    weights = map(sym.var, ("gamma", "beta", "mean", "var"))
    return sym.contrib.quantized_batch_norm(
        data, *weights, *limits, min_calib_range=-2, max_calib_range=4
    )


QUANTIZED_CALLS = {
    "quantize": lambda s: _real(
        s, s.contrib.quantize(s.var("x"), s.var("low"), s.var("high"), out_type="int8")
    ),
    "quantize_v2": lambda s: _real(s, s.contrib.quantize_v2(s.var("x"))),
    "auto": lambda s: _real(s, s.contrib.quantize_v2(s.var("x"), "auto", -1, 2)),
    "uint8": lambda s: _real(s, _codes(s, out_type="uint8")),
    "max": lambda s: _real(s, s.contrib.quantized_pooling(*_codes(s), kernel=(2, 2))),
    "avg": lambda s: _real(
        s, s.contrib.quantized_pooling(*_codes(s), kernel=(3, 3), pool_type="avg")
    ),
    "act": lambda s: _real(s, s.contrib.quantized_act(*_codes(s), act_type="relu")),
    "flatten": lambda s: _real(s, s.contrib.quantized_flatten(*_codes(s))),
    "add": lambda s: _narrowed(s, _pair(s, "quantized_elemwise_add")),
    "calibrated add": lambda s: _real(
        s, _pair(s, "quantized_elemwise_add", "uint8", min_calib_range=0, max_calib_range=4)
    ),
    "mul": lambda s: _narrowed(s, _pair(s, "quantized_elemwise_mul")),
    "concat": lambda s: _real(s, _pair(s, "quantized_concat", num_args=2, dim=1)),
    "norm": lambda s: _real(s, _norm(s)),
    "fc": lambda s: _narrowed(s, _linear(s)),
}
