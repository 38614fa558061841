"""What the graph-level tests ask of a model."""

import numpy as np
from numpy.testing import assert_allclose

import octavo
from octavo import sym


def run(model, inputs, threads=1):
    return octavo.Session(model, threads=threads).run(inputs)


def quantize(network, model, calib_mode="naive", **options):
    """Calibrates on the network's own batch, so that `naive` clips none of it."""
    return octavo.quantize_model(model, network.batch, calib_mode, threads=1, **options)


def sqnr(actual, expected):
    noise = np.sum((actual - expected) ** 2)
    return 10 * np.log10(np.sum(expected**2) / noise) if noise else np.inf


def assert_float_results(network, model):
    for actual, value in zip(run(model, network.batch), network.outputs, strict=True):
        assert actual.shape == value.shape
        tolerance = 1e-4 * max(np.abs(value.expected).max(), 1)
        assert_allclose(actual, value.expected, rtol=0, atol=tolerance, err_msg=value.name)


def rounded_values(int8):
    """The 8-bit values that a calibrated model computes, by name."""
    values = (value for node in int8.nodes() for value in node.outputs)
    return {value.name: value for value in values if value.dtype.itemsize == 1}


def assert_layers_match_simulation(int8, batch):
    """Feeds each fake-quantized layer what the INT8 model gave its own, and compares."""
    rounded = rounded_values(int8)
    inner = int8.symbol.get_internals()
    taps = octavo.Model(sym.Group([*(inner[name] for name in rounded), int8.symbol]), int8.params)
    results = run(taps, batch)
    real = {
        name: (codes.astype(np.float32) - value.zero_point) * np.float32(value.scale)
        for (name, value), codes in zip(rounded.items(), results, strict=False)
    }

    fake = octavo.simulate_quantized(int8)
    assert not fake.is_quantized
    symbols, simulated = {}, {}
    for node in fake.nodes():
        inputs = [symbols.setdefault(name, sym.Variable(name)) for name in node.inputs]
        name = node.outputs[0].name
        symbols[name] = getattr(sym, node.op)(*inputs, name=node.name, **node.attributes)
        if name in rounded:
            simulated[name], symbols[name] = symbols[name], sym.Variable(name)
    ends = [symbols[value.name] for value in fake.outputs]
    cut = sym.Group([*(simulated[name] for name in rounded), *ends])
    known = {**fake.params, **real, "data": batch}
    weights = {name: known[name] for name in cut.list_inputs() if name in fake.params}
    expected = run(
        octavo.Model(cut, weights), {n: known[n] for n in cut.list_inputs() if n not in weights}
    )

    for (name, value), simulated in zip(rounded.items(), expected, strict=False):
        assert_allclose(real[name], simulated, rtol=0, atol=1.001 * value.scale, err_msg=name)
    for actual, simulated in zip(run(int8, batch), expected[len(rounded) :], strict=True):
        assert_allclose(actual, simulated, rtol=0, atol=1e-4 * max(np.abs(simulated).max(), 1))
