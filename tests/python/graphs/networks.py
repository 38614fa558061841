"""Builds a network twice over: as Octavo symbols, and as float64 results computed by NumPy."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import octavo
from octavo import sym

ACTIVATIONS = {
    "relu": (sym.Activation, {"act_type": "relu"}, lambda x: np.maximum(x, 0)),
    "sigmoid": (sym.Activation, {"act_type": "sigmoid"}, lambda x: 1 / (1 + np.exp(-x))),
    "tanh": (sym.Activation, {"act_type": "tanh"}, np.tanh),
    "leaky": (sym.LeakyReLU, {"slope": 0.2}, lambda x: np.maximum(x, 0.2 * x)),
    "clip": (sym.clip, {"a_min": -0.5, "a_max": 1.5}, lambda x: np.clip(x, -0.5, 1.5)),
}


@dataclass(eq=False)
class Value:
    name: str
    symbol: octavo.Symbol
    expected: np.ndarray

    @property
    def shape(self):
        return self.expected.shape

    def __repr__(self):
        return f"{self.name}{self.shape}"


def padded(x, before, after, fill=0.0):
    return np.pad(x, [(0, 0), (0, 0), *((before, end) for end in after)], constant_values=fill)


def windows(x, span, stride):
    """(batch, channel, row, column, window row, window column)"""
    return sliding_window_view(x, (span, span), axis=(2, 3))[:, :, ::stride, ::stride]


class Network:
    """Nodes are named by kind and count: conv0, conv1, relu0."""

    def __init__(self, shape=(8, 4, 8, 8), seed=0):
        self.rng = np.random.default_rng(seed)
        self.batch = self.rng.uniform(-1, 2, shape).astype(np.float32)
        self.data = Value("data", sym.Variable("data"), self.batch.astype(np.float64))
        self.params = {}
        self.values = []
        self.outputs = []
        self._counts = Counter()
        self._lines = [repr(self.data)]

    def __repr__(self):
        return "\n".join([*self._lines, f"outputs: {self.outputs}"])

    def model(self, *outputs):
        self.outputs = list(outputs or self.outputs)
        symbol = sym.Group([value.symbol for value in self.outputs])
        return octavo.Model(
            symbol, {n: self.params[n] for n in symbol.list_inputs() if n != "data"}
        )

    def parameter(self, values):
        name = self._name("param")
        self.params[name] = values.astype(np.float32)
        return Value(name, sym.Variable(name), self.params[name].astype(np.float64))

    def weights(self, *shape):
        return self.parameter(self.rng.normal(0, np.prod(shape[1:]) ** -0.5, shape))

    def _name(self, kind):
        self._counts[kind] += 1
        return f"{kind}{self._counts[kind] - 1}"

    def _node(self, kind, function, inputs, expected, **attributes):
        name = self._name(kind)
        symbol = function(*(value.symbol for value in inputs), name=name, **attributes)
        self.values.append(Value(name, symbol, expected))
        self._lines.append(f"{self.values[-1]} = {[value.name for value in inputs]} {attributes}")
        return self.values[-1]

    def _layer(self, kind, function, x, weight, bias, y, **attributes):
        inputs = [x, weight]
        if bias:
            inputs.append(self.parameter(self.rng.uniform(-0.5, 0.5, weight.shape[0])))
            y = y + inputs[2].expected.reshape(-1, *[1] * (y.ndim - 2))
        return self._node(kind, function, inputs, y, no_bias=not bias, **attributes)

    def conv(self, x, filters=8, kernel=3, stride=1, groups=1, dilate=1, bias=True, weight=None):
        """Padded so that stride 1 keeps the size."""
        weight = weight or self.weights(filters, x.shape[1] // groups, kernel, kernel)
        pad = kernel // 2 * dilate
        taps = windows(padded(x.expected, pad, (pad, pad)), 2 * pad + 1, stride)
        pairs = zip(np.split(taps, groups, 1), np.split(weight.expected, groups), strict=True)
        parts = [np.einsum("nchwij,fcij->nfhw", t[..., ::dilate, ::dilate], w) for t, w in pairs]
        sizes = {"kernel": kernel, "stride": stride, "pad": pad, "dilate": dilate}
        attributes = {key: (size, size) for key, size in sizes.items()}
        attributes.update(num_filter=filters, num_group=groups)
        y = np.concatenate(parts, 1)
        return self._layer("conv", sym.Convolution, x, weight, bias, y, **attributes)

    def fc(self, x, hidden=16, bias=True, weight=None):
        rows = x.expected.reshape(len(x.expected), -1)
        weight = weight or self.weights(hidden, rows.shape[1])
        y = rows @ weight.expected.T
        return self._layer("fc", sym.FullyConnected, x, weight, bias, y, num_hidden=hidden)

    def batch_norm(self, x):
        """Every third gamma is negative."""
        channels = x.shape[1]
        gamma, variance = self.rng.uniform(0.5, 1.5, (2, channels))
        gamma[::3] *= -1
        beta, mean = self.rng.uniform(-0.5, 0.5, (2, channels))
        inputs = [self.parameter(values) for values in (gamma, beta, mean, variance)]
        g, b, m, v = (value.expected.reshape(-1, *[1] * (len(x.shape) - 2)) for value in inputs)
        y = (x.expected - m) / np.sqrt(v + 1e-3) * g + b
        return self._node("bn", sym.BatchNorm, [x, *inputs], y, fix_gamma=False, eps=1e-3)

    def activation(self, x, kind):
        function, attributes, compute = ACTIVATIONS[kind]
        return self._node(kind, function, [x], compute(x.expected), **attributes)

    def relu(self, x):
        return self.activation(x, "relu")

    def pool(self, x, kind="max", kernel=3, stride=2, convention="valid"):
        """Under `full`, the last window may hang over the edge, and covers what lies inside."""
        over = [-(size - kernel) % stride if convention == "full" else 0 for size in x.shape[2:]]
        taps = windows(padded(x.expected, 0, over, np.nan), kernel, stride)
        y = (np.nanmax if kind == "max" else np.nanmean)(taps, axis=(4, 5))
        attributes = {"kernel": (kernel, kernel), "stride": (stride, stride), "pool_type": kind}
        return self._node("pool", sym.Pooling, [x], y, pooling_convention=convention, **attributes)

    def global_pool(self, x):
        y = x.expected.mean((2, 3), keepdims=True)
        return self._node("pool", sym.Pooling, [x], y, pool_type="avg", global_pool=True)

    def add(self, a, b):
        return self._node("add", sym.elemwise_add, [a, b], a.expected + b.expected)

    def multiply(self, a, b):
        return self._node("mul", sym.broadcast_mul, [a, b], a.expected * b.expected)

    def concat(self, *parts):
        y = np.concatenate([part.expected for part in parts], 1)
        return self._node("concat", sym.Concat, parts, y, dim=1)

    def flatten(self, x):
        return self._node("flatten", sym.Flatten, [x], x.expected.reshape(len(x.expected), -1))

    def pad(self, x):
        y = padded(x.expected, 1, (0, 2))
        widths = (0, 0, 0, 0, 1, 0, 1, 2)
        return self._node("pad", sym.Pad, [x], y, mode="constant", pad_width=widths)

    def upsample(self, x):
        y = x.expected.repeat(2, 2).repeat(2, 3)
        return self._node("up", sym.UpSampling, [x], y, scale=2, sample_type="nearest")
