"""LSTM and GRU in float and in INT8, against their formulas in NumPy."""

import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import octavo
from octavo import sym

#: Gates are computed 128 at a time.
FEATURES, HIDDEN = 21, 133
CELLS = pytest.mark.parametrize(
    ("cell", "options"), [("LSTM", {}), ("GRU", {}), ("GRU", {"linear_before_reset": True})]
)


def layer(cell, options, hidden=HIDDEN, weight=sym.var):
    random = np.random.default_rng(0)
    rows = hidden * (4 if cell == "LSTM" else 3)
    shapes = {"W": (2, rows, FEATURES), "R": (2, rows, hidden), "B": (2, 2 * rows)}
    weights = {name: random.normal(0, 0.1, shape).astype("f") for name, shape in shapes.items()}
    inputs = [sym.var("x", shape=(0, 0, FEATURES)), *map(weight, weights)]
    options = {"hidden_size": hidden, "direction": "bidirectional", "given": "B", **options}
    return getattr(sym, "onnx_" + cell)(*inputs, name="layer", **options), weights


def steps(seed=1):
    """Each has a magnitude of its own."""
    random = np.random.default_rng(seed)
    return (random.normal(size=(7, 3, FEATURES)) * random.uniform(0.01, 2, (7, 3, 1))).astype("f")


def rounded(rows):
    low, high = rows.min(1, keepdims=True, initial=0), rows.max(1, keepdims=True, initial=0)
    scale = np.maximum((high - low) / 255, 1e-30)
    zero = np.rint(-low / scale)
    return (np.clip(np.rint(rows / scale) + zero, 0, 255) - zero) * scale


def formula(cell, options, x, weights, read=lambda rows: rows):
    def sigmoid(v):
        return 1 / (1 + np.exp(-v))

    y = np.zeros((len(x), 2, x.shape[1], HIDDEN))
    for d in range(2):
        w, r, (wb, rb) = weights["W"][d], weights["R"][d], np.split(weights["B"][d], 2)
        h = c = np.zeros(y.shape[2:])
        for t in range(len(x))[:: -1 if d else 1]:
            a, b = read(x[t]) @ w.T + wb, read(h) @ r.T + rb
            if cell == "LSTM":
                i, o, f, g = np.split(a + b, 4, 1)
                c = sigmoid(f) * c + sigmoid(i) * np.tanh(g)
                h = sigmoid(o) * np.tanh(c)
            else:
                update, reset, _ = np.split(sigmoid(a + b), 3, 1)
                share = b * np.tile(reset, 3) if options else read(reset * h) @ r.T + rb
                h = update * h + (1 - update) * np.tanh(a + share)[:, -HIDDEN:]
            y[t, d] = h
    return y


def decoded(int8, weights):
    node = next(node for node in int8.nodes() if node.op.startswith("quantized_"))
    w, r, _, _, w_limits, _, r_limits = (int8.params[name] for name in node.inputs[1:])
    assert w.dtype == r.dtype == np.int8
    scales = {"W": w_limits / 127, "R": r_limits / 127}
    real = {name: x * scales[name].reshape(2, -1, 1) for name, x in (("W", w), ("R", r))}
    return {**weights, **real}


@CELLS
def test_float_weights_may_be_constant_or_computed(cell, options):
    net, weights = layer(cell, options)
    x = steps()
    expected = formula(cell, options, x, weights)
    assert_allclose(octavo.Session(octavo.Model(net, weights)).run(x)[0], expected, atol=1e-5)
    net, _ = layer(
        cell, options, weight=lambda name: sym.broadcast_mul(sym.var(name), sym.var("one"))
    )
    actual = octavo.Session(octavo.Model(net, weights)).run({"x": x, "one": np.ones(1, "f")})[0]
    assert_allclose(actual, expected, atol=1e-5)


@CELLS
def test_int8_rounds_each_step_at_its_own_range(cell, options, tmp_path):
    net, weights = layer(cell, options)
    int8 = octavo.quantize_model(octavo.Model(net, weights), [steps(seed) for seed in range(2, 10)])
    assert int8.report.int8_share == 1
    assert int8.report.layers[0].own_sqnr_db > 30
    x, real = steps(), decoded(int8, weights)
    actual = octavo.Session(int8).run(x)
    # A tie may round the other way, and later steps then differ by about one rounding.
    assert np.quantile(np.abs(actual[0] - formula(cell, options, x, real, rounded)), 0.8) < 1e-5
    assert_allclose(actual[0], formula(cell, options, x, weights), atol=0.06)
    assert_array_equal(actual[1], [actual[0][-1, 0], actual[0][0, 1]])
    assert_array_equal(octavo.Session(int8).run(x[:, 1:2])[0], actual[0][:, :, 1:2])

    simulated = octavo.Session(octavo.simulate_quantized(int8)).run(x)[0]
    assert_allclose(simulated, formula(cell, options, x, real), atol=1e-5)
    for name in ("saved", "saved.onnx"):
        int8.save(tmp_path / name)
        again = octavo.Session(octavo.load(tmp_path / name)).run(x)
        assert_allclose(again[0], actual[0], atol=1e-5)
    onnx.checker.check_model(tmp_path / "saved.onnx", full_check=True)
    nodes = onnx.load(tmp_path / "saved.onnx").graph.node
    assert [node.op_type for node in nodes] == ["Cast", "Mul", "Cast", "Mul", cell]


def test_a_short_or_excluded_layer_stays_float():
    short = octavo.quantize_model(octavo.Model(*layer("GRU", {}, hidden=8)), steps())
    assert "too short" in short.report.layers[0].reason
    model = octavo.Model(*layer("LSTM", {}))
    assert not octavo.quantize_model(model, steps(), excluded_sym_names=["layer"]).is_quantized
