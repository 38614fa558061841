"""octavo.passes and octavo.testing."""

import numpy as np
import pytest

import octavo
from octavo import passes, sym, testing
from octavo.passes import Pattern

SHAPES = {"data": (2, 4, 8, 8)}
X = np.random.default_rng(1).normal(size=SHAPES["data"]).astype(np.float32)
DATA = sym.var("data")
RANGE_ATTRIBUTES = ["min_calib_range", "max_calib_range", "scale", "zero_point"]


def conv(x, name=None, **more):
    return sym.Convolution(x, kernel=(3, 3), pad=(1, 1), num_filter=4, name=name, **more)


def bound(net):
    random = np.random.default_rng(0)
    arguments, _, states = net.infer_shape(**SHAPES)
    shapes = dict(zip(net.list_arguments(), arguments, strict=True))
    weights = {name: random.normal(0, 0.2, shape) for name, shape in shapes.items()}
    for name, shape in zip(net.list_auxiliary_states(), states, strict=True):
        weights[name] = random.uniform(0.5, 1, shape)
    del weights["data"]
    return octavo.Model(net, weights)


def test_a_walk_shows_operators_attributes_shapes_and_constants():
    model = bound(sym.relu(conv(DATA, "conv"), name="relu"))
    *_, layer, last = passes.walk(model, SHAPES)
    assert (layer.name, layer.op, layer.shape) == ("conv", "Convolution", (2, 4, 8, 8))
    assert (layer.attributes["kernel"], layer.attributes["no_bias"]) == ((3, 3), False)
    np.testing.assert_array_equal(layer.input("weight").constant, model.params["conv_weight"])
    assert layer.inputs[0].op is None and layer.inputs[0].constant is None
    assert layer.readers == [last] and last.is_output and not layer.is_output


def test_patterns_take_labels_conditions_and_either_order():
    y = conv(DATA)
    gate = Pattern("elemwise_mul", "x", Pattern("sigmoid", "x"), commutes=True)
    assert len(passes.find(sym.sigmoid(y) * y, gate)) == 1
    assert not passes.find(sym.sigmoid(DATA) * y, gate)
    shared = sym.sigmoid(y)
    assert not passes.find(sym.Group([shared * y, shared]), gate)
    biased = Pattern("Convolution", where=lambda layer: layer.input("bias"))
    found = passes.find(conv(conv(DATA, "first"), no_bias=True), biased)
    assert [match.root.name for match in found] == ["first"]


def test_a_rewrite_keeps_names_for_outputs_and_exclusions():
    model = bound(sym.negative(conv(conv(DATA), "second", no_bias=True), name="minus"))

    def negate_weights(match):
        weight = passes.constant("negated", -match["layer"].input("weight").constant)
        return conv(match["x"].symbol, weight=weight, no_bias=True)

    pattern = Pattern("negative", Pattern("Convolution", "x", label="layer"))
    result = passes.rewrite(model, pattern, negate_weights)
    testing.assert_same_graph(result, bound(conv(conv(DATA), no_bias=True)))
    testing.assert_models_agree(result, model, X, 120)
    assert [value.name for value in result.outputs] == ["minus_output"]
    int8 = octavo.quantize_model(result, X, excluded_sym_names="second")
    assert int8.nodes()[-1].op == "Convolution"


def test_a_chain_of_matches_is_rewritten_whole():
    net = sym.relu(sym.relu(sym.relu(DATA)))
    result = passes.rewrite(net, Pattern("relu", "x"), lambda match: sym.abs(match["x"].symbol))
    testing.assert_same_graph(result, sym.abs(sym.abs(sym.abs(DATA))))


@pytest.mark.parametrize(
    ("replacement", "cause"),
    [
        (lambda x: sym.Flatten(x), r"\(2, 256\)"),
        (lambda x: sym.Cast(x, dtype="int32"), "int32"),
        (lambda x: x + sym.var("stray"), "stray"),
        (lambda x: 3, "not int"),
    ],
)
def test_a_wrong_rewrite_is_refused(replacement, cause):
    model = bound(sym.relu(conv(DATA), name="relu"))
    with pytest.raises(octavo.Error, match=cause):
        passes.rewrite(model, Pattern("relu", "x"), lambda m: replacement(m["x"].symbol), SHAPES)


def test_a_users_exception_comes_through_and_an_unknown_operator_is_named():
    with pytest.raises(ZeroDivisionError):
        passes.rewrite(sym.relu(DATA), Pattern("relu"), lambda match: 1 / 0)
    with pytest.raises(octavo.Error, match="Convolutoin"):
        passes.find(DATA, Pattern("Convolutoin"))


def test_each_built_in_pass_runs_alone():
    model = bound(sym.Activation(sym.BatchNorm(conv(DATA)), act_type="relu"))
    folded = passes.fold(model)
    testing.assert_same_graph(folded, bound(sym.Activation(conv(DATA), act_type="relu")))
    fused = passes.fuse(folded)
    testing.assert_same_graph(fused, bound(conv(DATA, epilogue="relu")))
    testing.assert_models_agree(fused, model, X, 100)
    testing.assert_models_agree(passes.quantize(fused, SHAPES), model, X, 30)


def test_the_passes_take_a_symbol_without_weights():
    net = sym.Activation(conv(sym.Dropout(DATA), "conv"), act_type="relu")
    fused = passes.fuse(passes.fold(net))
    testing.assert_same_graph(fused, conv(DATA, "conv", epilogue="relu"))
    quantized = passes.quantize(fused, SHAPES, ranges={"data": (-4, 4)})
    assert [view.op for view in passes.walk(quantized) if view.op] == [
        "quantize_v2",
        "quantized_conv",
    ]
    assert {"conv_weight_quantize", "conv_weight_quantize_max"} < set(quantized.list_arguments())


def test_the_text_of_a_graph_ignores_names_spelling_and_defaults():
    plain = bound(sym.relu(conv(DATA, "a")))
    spelled = sym.Convolution(
        DATA, kernel="[3,3]", pad="(1,1)", num_filter="4", num_group=1, name="b"
    )
    assert testing.graph_text(bound(sym.relu(spelled))) == testing.graph_text(plain)
    assert "Convolution(data, w0, w1) kernel=(3, 3) num_filter=4 pad=(1, 1)" in testing.graph_text(
        plain
    )


def test_a_comparison_names_the_first_difference():
    actual = sym.tanh(conv(conv(DATA, "same"), "strided", stride=(2, 2)))
    with pytest.raises(AssertionError, match=r"(?s)strided.*stride=\(2, 2\)") as failure:
        testing.assert_same_graph(actual, sym.relu(conv(conv(DATA, "same"), "plain")))
    assert "tanh" not in str(failure.value)
    a, b = sym.relu(DATA), sym.tanh(DATA)
    assert testing.first_difference(a - b, b - a)
    assert testing.first_difference(sym.relu(a), a)
    model = bound(conv(conv(DATA)))
    narrow, wide = (octavo.quantize_model(model, X * gain, "naive") for gain in (1, 2))
    assert testing.first_difference(narrow, wide)
    testing.assert_same_graph(narrow, wide, RANGE_ATTRIBUTES)


def test_agreement_is_in_decibels():
    exact, off = octavo.Model(DATA * 1.0, {}), octavo.Model(DATA * 1.01, {})
    testing.assert_models_agree(off, exact, X, 39.9)
    with pytest.raises(AssertionError, match="SQNR of 40 dB"):
        testing.assert_models_agree(off, exact, X, 40.1)
    with pytest.raises(AssertionError):
        testing.assert_models_agree(octavo.Model(sym.sqrt(DATA), {}), exact, X, -100)
