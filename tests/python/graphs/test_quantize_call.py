"""The options of quantize_model that MXNet's users know."""

import warnings

import numpy as np
import pytest

import octavo
from octavo import sym, testing
from tests.python.graphs.model_checks import run, sqnr
from tests.python.graphs.test_user_passes import DATA, X, bound, conv


@pytest.fixture
def model():
    return bound(conv(conv(sym.relu(conv(DATA, "first"), name="relu"), "second"), "third"))


def operators(model):
    return [node.op for node in model.nodes()]


@pytest.mark.parametrize("name", ["first_output", "relu_output"])
def test_calib_layer_takes_original_and_fused_names(model, name):
    int8 = octavo.quantize_model(model, X, "naive", calib_layer=lambda each: each == name)
    assert "relu_output" in int8.ranges and "second_output" not in int8.ranges


def test_a_calib_layer_that_matches_nothing_is_told(model):
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        octavo.quantize_model(model, X, "naive", calib_layer=lambda name: False)
    assert any("calib_layer" in str(each.message) for each in warned)


@pytest.mark.parametrize(
    ("net", "op"),
    [
        (sym.Pooling(DATA, kernel=(2, 2)), "quantized_pooling"),
        (sym.BatchNorm(DATA), "quantized_batch_norm"),
    ],
)
def test_full_mode_quantizes_a_lone_operator(net, op):
    model = bound(net)
    int8 = octavo.quantize_model(model, X, "naive", quantize_mode="full")
    assert op in operators(int8)
    testing.assert_models_agree(int8, model, X, 30)


def test_ranges_are_read_out_edited_and_passed_in(model):
    int8 = octavo.quantize_model(model, X, "naive")
    assert int8.ranges["data"] == pytest.approx((X.min(), X.max()), rel=0.02)
    testing.assert_models_agree(octavo.quantize_model(model, ranges=int8.ranges), model, X, 25)
    for data in (None, X):
        edited = octavo.quantize_model(model, data, ranges=int8.ranges | {"relu_output": (0, 0.5)})
        assert edited.ranges["relu_output"] == (0, 0.5)


@pytest.mark.parametrize(
    "ranges", [{"secnod_output": (0, 1)}, {"data": (1, 0)}, {"data": (0, np.nan)}, {"data": 3}]
)
def test_a_wrong_range_is_named(model, ranges):
    with pytest.raises(octavo.Error, match=next(iter(ranges))):
        octavo.quantize_model(model, X, ranges=ranges)


@pytest.mark.parametrize("data", [None, X])
def test_the_ranges_of_training_are_adopted(data):
    def rounded(x, scale, zero_point, low=0, high=255):
        return sym.fake_quantize(
            x, sym.full(1, scale), sym.full(1, zero_point), quant_min=low, quant_max=high
        )

    def layer(x, name):
        weight = rounded(sym.var(name + "_weight", shape=(4, 4, 3, 3)), 0.01, 0, -127, 127)
        return conv(x, name, weight=weight)

    # Both ranges clip, as calibration would not.
    hidden = rounded(sym.relu(layer(rounded(DATA, 0.01, 100), "first")), 0.004, 0)
    model = bound(layer(hidden, "second"))
    int8 = octavo.quantize_model(model, data)
    assert operators(int8) == ["clip", "quantize_v2", "quantized_conv", "quantized_conv"]
    codes = [node.outputs[0] for node in int8.nodes()[1:3]]
    assert [(each.scale, each.zero_point) for each in codes] == [
        (pytest.approx(0.01), 100),
        (pytest.approx(0.004), 0),
    ]
    testing.assert_models_agree(int8, model, X, 60)


@pytest.mark.parametrize("kernel", [None, (1, 1)])
def test_an_int8_bias_comes_with_its_range(kernel, tmp_path):
    random = np.random.default_rng(0)
    weight, bias = (random.integers(-127, 128, shape).astype(np.int8) for shape in ((5, 8), 5))
    x = random.integers(0, 256, (3, 8, 1, 1)).astype(np.float32) / 255
    names = ["w", "b", "min_w", "max_w", "min_b", "max_b"]
    w, b, *ranges = map(sym.var, names)
    data, *data_range = sym.contrib.quantize_v2(
        DATA, out_type="uint8", min_calib_range=0, max_calib_range=1
    )
    if kernel:
        with pytest.warns(UserWarning, match="twice too large"):
            sums = sym.contrib.quantized_conv(
                data, w, b, *data_range, *ranges, kernel=kernel, num_filter=5
            )
    else:
        sums = sym.contrib.quantized_fully_connected(data, w, b, *data_range, *ranges, num_hidden=5)
    values = [
        weight[..., None, None] if kernel else weight,
        bias,
        *np.float32([[-2], [2], [-9], [9]]),
    ]
    model = octavo.Model(sym.contrib.dequantize(*sums), dict(zip(names, values, strict=True)))
    model.save(tmp_path / "m-symbol.json")
    expected = x[..., 0, 0] @ weight.T * (2 / 127) + bias * (9 / 127)
    for each in (model, octavo.load(tmp_path / "m-symbol.json"), octavo.simulate_quantized(model)):
        assert sqnr(run(each, x)[0].reshape(3, 5), expected) > 80
