"""What quantization makes of common patterns: the structure, and the numbers against NumPy."""

import functools
import itertools

import numpy as np
import pytest
from model_checks import (
    assert_float_results,
    assert_layers_match_simulation,
    quantize,
    rounded_values,
    run,
    sqnr,
)
from networks import Network

import octavo
from octavo import affine

# One rounding of bell-shaped data to 8 bits leaves about 40 dB, and ten of them 30.
FLOOR_DB = 30


def structure(model):
    """Each operator, with the original nodes that it stands for."""
    return [
        (node.op, *node.origins) if node.op not in ("quantize_v2", "dequantize") else node.op
        for node in model.nodes()
    ]


def assert_near_float(network, int8, floor=FLOOR_DB):
    for actual, value in zip(run(int8, network.batch), network.outputs, strict=True):
        assert (actual.dtype, actual.shape) == (np.float32, value.shape)
        assert sqnr(actual, value.expected) > floor, value.name


def checked(network, *outputs, **options):
    """The INT8 model, once its numbers and the float model's have passed."""
    model = network.model(*outputs)
    assert_float_results(network, model)
    int8 = quantize(network, model, **options)
    assert [value.name for value in int8.outputs] == [value.name for value in model.outputs]
    assert_near_float(network, int8)
    assert_layers_match_simulation(int8, network.batch)
    return int8


@pytest.fixture
def net():
    return Network()


def test_conv_batch_norm_and_relu_become_one_layer(net):
    block = net.relu(net.batch_norm(net.conv(net.data, bias=False)))
    int8 = checked(net, net.batch_norm(net.conv(block)))
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0", "bn0", "relu0"),
        ("quantized_conv", "conv1", "bn1"),
    ]
    inner = rounded_values(int8)["relu0_output"]
    assert (inner.dtype, inner.zero_point) == (np.uint8, 0)
    assert inner.scale == pytest.approx(block.expected.max() / 255, rel=1e-5)


def test_residual_before_the_activation(net):
    stem = net.relu(net.conv(net.data))
    int8 = checked(net, net.conv(net.relu(net.add(net.batch_norm(net.conv(stem)), stem))))
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0", "relu0"),
        ("quantized_conv", "conv1", "bn0", "add0", "relu1"),
        ("quantized_conv", "conv2"),
    ]
    assert int8.nodes()[2].attributes["epilogue"] == "add,relu"


def test_residual_after_the_activation(net):
    stem = net.conv(net.data)
    int8 = checked(net, net.conv(net.add(stem, net.relu(net.conv(stem)))))
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0"),
        ("quantized_conv", "conv1", "relu0", "add0"),
        ("quantized_conv", "conv2"),
    ]
    assert int8.nodes()[2].attributes["epilogue"] == "relu,add"


def test_a_residual_taken_before_a_relu_keeps_its_negative_values(net):
    stem = net.conv(net.data)
    int8 = checked(net, net.add(net.conv(net.relu(stem)), stem))
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0"),
        ("quantized_act", "relu0"),
        ("quantized_conv", "conv1", "add0"),
    ]


@pytest.mark.parametrize("kind", ["max", "avg"])
def test_fire_module_with_full_pooling(net, kind):
    squeeze = net.relu(net.conv(net.data, 6, kernel=1))
    narrow, wide = (net.relu(net.conv(squeeze, kernel=kernel)) for kernel in (1, 3))
    pooled = net.pool(net.concat(narrow, wide), kind, convention="full")
    assert pooled.shape == (8, 16, 4, 4)
    int8 = checked(net, net.conv(pooled, kernel=1))
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0", "relu0"),
        ("quantized_conv", "conv1", "relu1"),
        ("quantized_conv", "conv2", "relu2"),
        ("quantized_concat", "concat0"),
        ("quantized_pooling", "pool0"),
        ("quantized_conv", "conv3"),
    ]
    values = rounded_values(int8)
    shared = {values[f"{name}_output"].range for name in ("relu1", "relu2", "concat0")}
    highest = max(narrow.expected.max(), wide.expected.max())
    assert list(shared) == [(0, pytest.approx(highest, rel=1e-5))]


def test_standalone_batch_norm(net):
    stem = net.conv(net.data)
    int8 = checked(net, net.add(net.conv(net.relu(net.batch_norm(stem))), stem))
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0"),
        ("quantized_batch_norm", "bn0", "relu0"),
        ("quantized_conv", "conv1", "add0"),
    ]


def test_fully_connected_chain(net):
    hidden = net.relu(net.batch_norm(net.fc(net.flatten(net.relu(net.conv(net.data))))))
    int8 = checked(net, net.fc(net.activation(net.fc(hidden, bias=False), "tanh"), 5))
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0", "relu0"),
        ("quantized_flatten", "flatten0"),
        ("quantized_fully_connected", "fc0", "bn0", "relu1"),
        ("quantized_fully_connected", "fc1", "tanh0"),
        ("quantized_fully_connected", "fc2"),
    ]


def int8_weights(model):
    return [array for array in model.params.values() if array.dtype == np.int8]


def test_a_shared_weight_is_stored_once(net):
    weight = net.weights(4, 4, 3, 3)
    int8 = checked(net, net.conv(net.relu(net.conv(net.data, 4, weight=weight)), 4, weight=weight))
    assert [array.shape for array in int8_weights(int8)] == [weight.shape]


def test_folding_into_a_shared_weight_leaves_its_other_user_alone(net):
    weight = net.weights(8, 4, 3, 3)
    scaled = net.batch_norm(net.conv(net.data, weight=weight))
    int8 = checked(net, scaled, net.conv(net.data, weight=weight))
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0", "bn0"),
        ("quantized_conv", "conv1"),
    ]
    assert len(int8_weights(int8)) == 2


def test_several_outputs_of_which_one_is_also_used_inside(net):
    stem = net.conv(net.data)
    features = net.relu(stem)
    int8 = checked(net, net.fc(net.global_pool(net.conv(features))), stem, features)
    assert [node.origins for node in int8.nodes() if node.op == "quantized_conv"] == [
        ["conv0"],
        ["conv1"],
    ]
    # The layer writes the output in float, so it has more values than 8 bits could tell apart.
    assert len(np.unique(run(int8, net.batch)[1])) > 256


def small_classifier():
    net = Network()
    stem = net.relu(net.conv(net.data))
    return net, net.model(net.fc(net.pool(net.add(net.conv(stem), stem))))


NODES = ["conv0", "relu0", "conv1", "add0", "pool0", "fc0"]
SUBSETS = [s for size in range(len(NODES) + 1) for s in itertools.combinations(NODES, size)]


@pytest.mark.filterwarnings("ignore:.* in INT8")
@pytest.mark.parametrize("excluded", SUBSETS, ids="+".join)
def test_every_set_of_exclusions(excluded):
    net, model = small_classifier()
    int8 = quantize(net, model, excluded_sym_names=excluded)
    nodes = [node for node in int8.nodes() if node.op not in ("quantize_v2", "dequantize")]
    assert sorted(origin for node in nodes for origin in node.origins) == sorted(NODES)
    in_int8 = {origin for node in nodes if node.quantized for origin in node.origins}
    assert not in_int8 & set(excluded)
    # A layer stays float with any step that is fused into it.
    for layer in ({"conv0", "relu0"}, {"conv1", "add0"}, {"fc0"}):
        assert layer <= in_int8 or layer & set(excluded)

    writers = {node.outputs[0].name: node.op for node in int8.nodes()}
    sources = [writers.get(node.inputs[0]) for node in int8.nodes() if node.op == "quantize_v2"]
    assert "dequantize" not in sources
    if in_int8:
        assert_near_float(net, int8)
        assert_layers_match_simulation(int8, net.batch)
    else:
        assert_float_results(net, int8)


@pytest.mark.filterwarnings("ignore:.* in INT8")
def test_exclusions_by_operator_and_pattern_and_a_misspelt_one():
    net, model = small_classifier()
    for options in ({"excluded_op_names": ["Convolution"]}, {"excluded_sym_names": ["conv*"]}):
        int8 = quantize(net, model, **options)
        assert "quantized_conv" not in [node.op for node in int8.nodes()]
        assert int8.nodes()[-1].op == "quantized_fully_connected"
        assert_near_float(net, int8)
    with pytest.raises(octavo.Error, match="conv_1.*conv1"):
        quantize(net, model, excluded_sym_names=["conv_1"])


@pytest.mark.parametrize(
    ("rejected", "at_run_time"),
    [
        ("data", {"data"}),
        ("relu0_output", {"relu0_output"}),
        ("add0_output", {"add0_output", "pool0_output"}),
        ("pool0_output", {"add0_output", "pool0_output"}),
    ],
)
def test_a_value_that_calib_layer_rejects_gets_its_range_at_run_time(rejected, at_run_time):
    net, model = small_classifier()
    int8 = quantize(net, model, calib_layer=lambda name: name != rejected)
    without_range = {name for name, value in rounded_values(int8).items() if value.range is None}
    assert {name.removesuffix("_quantize_output") for name in without_range} == at_run_time
    assert_near_float(net, int8)


def test_run_time_ranges_follow_data_that_calibrated_ones_would_clip():
    net, model = small_classifier()
    quiet = net.batch / 100
    calibrated = octavo.quantize_model(model, quiet, "naive", threads=1)
    assert sqnr(run(calibrated, net.batch)[0], net.outputs[0].expected) < 10
    free = octavo.quantize_model(model, quiet, "naive", calib_layer=lambda name: False, threads=1)
    assert_near_float(net, free)


@functools.cache
def long_classifier():
    """Enough samples for a histogram to be smooth, and for `auto` to hold some out."""
    net = Network((64, 4, 16, 16))
    stem = net.relu(net.conv(net.data))
    return net, net.model(net.conv(net.pool(net.add(net.conv(stem), stem))))


@pytest.mark.parametrize("dtype", ["auto", "uint8", "int8"])
@pytest.mark.parametrize("mode", ["none", "naive", "entropy", "percentile", "mse", "auto"])
def test_each_mode_and_type(mode, dtype):
    net, model = long_classifier()
    int8 = quantize(net, model, mode, quantized_dtype=dtype)
    assert structure(int8) == [
        "quantize_v2",
        ("quantized_conv", "conv0", "relu0"),
        ("quantized_conv", "conv1", "add0"),
        ("quantized_pooling", "pool0"),
        ("quantized_conv", "conv2"),
    ]
    for value in rounded_values(int8).values():
        assert value.dtype == (np.int8 if dtype == "int8" else np.uint8)
        assert (value.range is None) == (mode == "none")
        assert dtype != "int8" or not value.zero_point
    assert_near_float(net, int8)
    if mode != "none":
        assert_layers_match_simulation(int8, net.batch)


class Doubled(affine.Observer):
    """A user's observer: twice the largest magnitude."""

    peak = 0.0

    def forward(self, x):
        self.peak = max(self.peak, np.abs(x).max())

    def calculate_qparams(self):
        return self.qparams_for(-2 * self.peak, 2 * self.peak)


@pytest.mark.parametrize(
    "make",
    [
        affine.MinMaxObserver,
        affine.MinMaxObserver.with_args(dtype="qint8"),
        affine.MovingAverageMinMaxObserver.with_args(qscheme="per_tensor_symmetric"),
        affine.HistogramObserver.with_args(reduce_range=True),
        Doubled,
    ],
)
@pytest.mark.parametrize("as_instance", [False, True])
def test_an_observer_supplies_the_scale_and_zero_point(net, make, as_instance):
    inner = net.conv(net.data)
    model = net.model(net.conv(inner))
    int8 = quantize(net, model, observer=make() if as_instance else make)
    observer = make()
    for sample in inner.expected:
        observer(sample)
    scale, zero_point = observer.calculate_qparams()
    value = rounded_values(int8)["conv0_output"]
    assert f"q{value.dtype}" == observer.dtype
    assert (value.scale, value.zero_point) == (pytest.approx(scale, rel=1e-5), zero_point)
    assert_near_float(net, int8, FLOOR_DB - 6)  # Some of these use only 7 bits.
    assert_layers_match_simulation(int8, net.batch)


def test_observers_can_be_chosen_by_name_and_may_fail(net):
    inner = net.conv(net.data)
    model = net.model(net.conv(inner))
    int8 = quantize(net, model, observer=lambda name: Doubled() if name == "data" else None)
    first, second = rounded_values(int8).values()
    assert first.scale == pytest.approx(4 * net.batch.max() / 255)
    assert second.scale == pytest.approx(np.ptp(inner.expected) / 255, rel=1e-5)
    with pytest.raises(octavo.Error, match="per-tensor"):
        quantize(net, model, observer=affine.PerChannelMinMaxObserver)
    with pytest.raises(ZeroDivisionError):
        quantize(net, model, observer=lambda name: 1 / 0)
