"""Small float models for the tests of the defaults, and their distance from the INT8 ones."""

import numpy as np

import octavo
from octavo import sym


class Net:
    def __init__(self, seed=0):
        self.random, self.params = np.random.default_rng(seed), {}

    def conv(self, x, inputs, outputs, kernel=1, groups=1, by_output=1, by_input=1):
        """`by_output` and `by_input` multiply the weights of each channel."""
        name, shape = f"conv{len(self.params)}", (outputs, inputs // groups, kernel, kernel)
        weight = self.random.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        weight *= np.reshape(by_output, (-1, 1, 1, 1)) * np.reshape(by_input, (-1, 1, 1))
        self.params[f"{name}_weight"] = weight
        window = {"kernel": (kernel, kernel), "pad": (kernel // 2,) * 2, "num_group": groups}
        return sym.Convolution(x, **window, num_filter=outputs, no_bias=True, name=name)

    def dense(self, x, inputs, outputs):
        name = f"fc{len(self.params)}"
        self.params[f"{name}_weight"] = self.random.normal(0, inputs**-0.5, (outputs, inputs))
        return sym.FullyConnected(x, num_hidden=outputs, no_bias=True, flatten=False, name=name)

    def model(self, output):
        return octavo.Model(output, self.params)


def noise(*shape, seed=1):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def run(model, feed, **options):
    return octavo.Session(model, **options).run(feed)[0]


def decibels(actual, expected):
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    return 10 * np.log10(np.square(expected).sum() / np.square(actual - expected).sum())


def sqnr(int8, model, feed, **options):
    return decibels(run(int8, feed, **options), run(model, feed))
