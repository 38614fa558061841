"""Quantized models in and out. The onnx package's own implementation gives the expected values."""

import numpy as np
import pytest
from onnx import numpy_helper
from onnx_models import (
    assert_close,
    export,
    load,
    model_of,
    node,
    operators,
    random,
    reference,
    run,
    sqnr,
)

import octavo


def rounded(name, params):
    """A pair that rounds `name`_real to `name`, by the constants `params`_s and `params`_z."""
    scaling = f"{params}_s {params}_z"
    return [
        node("QuantizeLinear", f"{name}_real {scaling}", f"{name}_q"),
        node("DequantizeLinear", f"{name}_q {scaling}", name),
    ]


def codes(dtype, *shape):
    limits = np.iinfo(dtype)
    return np.random.default_rng(1).integers(limits.min, limits.max, shape, dtype, endpoint=True)


def scalings(dtype, **named):
    shift = -128 if dtype == np.int8 else 0
    scales = {f"{name}_s": scale for name, (scale, _) in named.items()}
    return scales | {f"{name}_z": dtype(zero + shift) for name, (_, zero) in named.items()}


def qdq_model(nodes, shape=(2, 4, 6, 6), **constants):
    return model_of(nodes, {"x_real": shape}, opset=19, **constants)


def assert_within_a_step(proto, model, step, x=None):
    x = random(2, 4, 6, 6) if x is None else x
    difference = np.abs(run(model, x)[0] - reference(proto, {"x_real": x})[0])
    assert difference.max() <= step * 1.01
    assert (difference > step / 2).mean() < 0.02


@pytest.mark.parametrize("dtype", [np.uint8, np.int8])
def test_a_qdq_network_runs_in_int8_with_its_own_scales(dtype, tmp_path):
    scales = np.float32([0.001, 0.002, 0.0015, 0.0005])
    nodes = [
        *rounded("x", "x"),
        node("DequantizeLinear", "w_q w_s", "w", axis=0),
        node("DequantizeLinear", "b_q b_s", "b", axis=0),
        # The ReLU is left to the saturation of a zero point of 0.
        node("Conv", "x w b", "conv_real", pads=[1, 1, 1, 1]),
        *rounded("conv", "conv"),
        node("Add", "conv x", "sum_real"),
        *rounded("sum", "y"),
        node("Concat", "sum conv", "joined_real", axis=1),
        *rounded("joined", "y"),
        node("MaxPool", "joined", "y_real", kernel_shape=[2, 2]),
        *rounded("y", "y"),
    ]
    proto = qdq_model(
        nodes,
        w_q=codes(np.int8, 4, 4, 3, 3),
        w_s=scales,
        b_q=np.int32([9000, -4000, 0, 77]),
        b_s=scales * np.float32(0.008),
        **scalings(dtype, x=(0.008, 130), conv=(0.0061, 0), y=(0.0127, 90)),
    )
    model = load(proto, tmp_path)
    layers = ["quantized_conv", "quantized_elemwise_add", "quantized_concat", "quantized_pooling"]
    assert operators(model) == ["quantize_v2", *layers, "dequantize"]
    assert_within_a_step(proto, model, 0.0127)


def test_a_tflite_conversion_runs_in_int8_between_its_int8_input_and_output(tmp_path):
    """Converters keep the channels last, with a Transpose on each side of a layer."""
    scales = np.float32([0.001, 0.002, 0.0015, 0.0005])
    nodes = [
        node("DequantizeLinear", "x x_s x_z", "real"),
        node("DequantizeLinear", "w_q w_s w_z", "w", axis=0),
        node("DequantizeLinear", "b_q b_s", "b", axis=0),
        node("DequantizeLinear", "d_q w_s w_z", "d", axis=3),
        node("Transpose", "real", "first", perm=[0, 3, 1, 2]),
        node("Transpose", "w", "filters", perm=[0, 3, 1, 2]),
        node("Conv", "first filters b", "conv", auto_pad="SAME_UPPER", strides=[2, 2]),
        node("Clip", "conv zero six", "clipped"),
        node("Transpose", "clipped", "a_real", perm=[0, 2, 3, 1]),
        *rounded("a", "a"),
        node("Transpose", "a", "second", perm=[0, 3, 1, 2]),
        node("Transpose", "d", "planes", perm=[3, 0, 1, 2]),
        node("Conv", "second planes", "depthwise", group=4),
        node("Transpose", "depthwise", "last", perm=[0, 2, 3, 1]),
        node("QuantizeLinear", "last y_s y_z", "y"),
    ]
    weights = {"w_q": codes(np.int8, 4, 3, 3, 4), "d_q": codes(np.int8, 1, 2, 2, 4)}
    weights |= {"w_s": scales, "w_z": np.zeros(4, np.int8), "zero": 0.0, "six": 6.0}
    weights |= {"b_q": np.int32([9000, -500, 0, 70]), "b_s": scales * np.float32(0.02)}
    weights |= scalings(np.int8, x=(0.02, 120), a=(6 / 255, 0), y=(0.01, 140))
    proto = model_of(nodes, {"x": [2, 8, 8, 4]}, opset=19, dtype=np.int8, **weights)
    model, x = load(proto, tmp_path), codes(np.int8, 2, 8, 8, 4)
    assert operators(model).count("quantized_conv") == 2
    (y,), (expected,) = run(model, x), reference(proto, {"x": x})
    assert y.dtype == np.int8
    assert np.abs(y - expected.astype(int)).max() <= 1
    assert (y != expected).mean() < 0.02


def test_weights_are_not_halved(tmp_path):
    nodes = [
        node("DequantizeLinear", "x one", "a"),
        node("DequantizeLinear", "w one", "b"),
        node("Conv", "a b", "y"),
    ]
    ones = np.ones((1, 3, 5, 5), np.int8)
    model = load(model_of(nodes, {"x": ones.shape}, dtype=np.int8, w=ones, one=1.0), tmp_path)
    assert "quantized_conv" in operators(model)
    assert_close(run(model, ones)[0], [[[[75]]]], 1e-6)


def test_float_weights_behind_a_pair_and_a_separate_bias(tmp_path):
    nodes = [
        *rounded("x", "x"),
        *rounded("w", "w"),
        node("MatMul", "x w", "product"),
        node("Add", "product b", "sum"),
        node("Relu", "sum", "y_real"),
        *rounded("y", "y"),
    ]
    constants = scalings(np.int8, x=(0.008, 128), w=(0.007, 128), y=(0.02, 128))
    proto = qdq_model(nodes, (50, 16), w_real=random(16, 8), b=random(8), **constants)
    model = load(proto, tmp_path)
    assert operators(model) == ["quantize_v2", "quantized_fully_connected", "dequantize"]
    assert_within_a_step(proto, model, 0.02, random(50, 16))


def test_a_layer_whose_weights_are_not_quantized_stays_float(tmp_path):
    nodes = [*rounded("x", "x"), node("Conv", "x w", "y_real"), *rounded("y", "y")]
    proto = qdq_model(nodes, w=random(3, 4, 3, 3), **scalings(np.uint8, x=(0.01, 99), y=(0.05, 0)))
    model = load(proto, tmp_path)
    assert "Convolution" in operators(model)
    assert_within_a_step(proto, model, 0.05)


def test_qlinear_operators_stay_in_int8_through_what_moves_codes(tmp_path):
    nodes = [
        node("QuantizeLinear", "x_real x_s x_z", "x"),
        node("QLinearConv", "x x_s x_z w w_s w_z c_s c_z b", "c"),
        node("MaxPool", "c", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("DequantizeLinear", "pooled c_s c_z", "y"),
    ]
    constants = scalings(np.uint8, x=(0.008, 130), w=(0.002, 128), c=(0.01, 100))
    proto = qdq_model(nodes, w=codes(np.uint8, 2, 4, 3, 3), b=np.int32([500, -7000]), **constants)
    model = load(proto, tmp_path)
    assert operators(model) == ["quantize_v2", "quantized_conv", "quantized_pooling", "dequantize"]
    assert_within_a_step(proto, model, 0.01)


def residual_network():
    nodes = [
        node("Conv", "x w1 b", "c1", pads=[1, 1, 1, 1]),
        node("Clip", "c1 zero two", "r1"),
        node("Conv", "r1 w2 b", "c2", pads=[1, 1, 1, 1]),
        node("Add", "c2 r1", "sum"),
        node("Relu", "sum", "r2"),
        node("MaxPool", "r2", "pooled", kernel_shape=[2, 2], strides=[2, 2]),
        node("Flatten", "pooled", "flat"),
        node("Gemm", "flat m", "y", transB=1),
    ]
    weights = {"w1": random(8, 3, 3, 3), "w2": random(8, 8, 3, 3) / 4, "m": random(10, 72)}
    return model_of(nodes, {"x": ["n", 3, 6, 6]}, b=random(8), zero=0.0, two=2.0, **weights)


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("mode", ["naive", "auto", "none"])
def test_an_exported_model_is_as_close_to_float_as_the_original(mode, dtype, tmp_path):
    model = load(residual_network(), tmp_path)
    int8 = octavo.quantize_model(model, random(64, 3, 6, 6), calib_mode=mode, quantized_dtype=dtype)
    x = random(40, 3, 6, 6)
    (exact,) = run(model, x)
    own = sqnr(run(int8, x)[0], exact)
    written = export(int8, tmp_path)
    assert sqnr(reference(written, {"x": x})[0], exact) > own - 1.5
    assert sqnr(run(load(written, tmp_path), x)[0], exact) > own - 1.5


def test_each_exported_layer_lies_between_pairs_as_runtimes_need_to_fuse_it(tmp_path):
    int8 = octavo.quantize_model(
        load(residual_network(), tmp_path), random(8, 3, 6, 6), calib_mode="naive"
    )
    written = export(int8, tmp_path)
    source = {name: each for each in written.graph.node for name in each.output}
    readers = {name: each.op_type for each in written.graph.node for name in each.input}
    for each in written.graph.node:
        if each.op_type in ("Conv", "Add", "MaxPool", "Gemm"):
            assert {source[name].op_type for name in each.input} == {"DequantizeLinear"}
            assert readers.get(each.output[0], "QuantizeLinear") == "QuantizeLinear"
    assert not {"Convolution", "FullyConnected"} & set(operators(load(written, tmp_path)))


def column(*values):
    return np.float32(values).reshape(-1, 1, 1, 1)


def row(*values):
    return np.float32(values).reshape(1, 1, 1, -1)


def plain_norm(gamma, beta):
    """The constants of node("BatchNormalization", "... gamma beta mean var", epsilon=0)."""
    statistics = {"mean": [0.0] * len(gamma), "var": [1.0] * len(gamma)}
    return {"gamma": np.float32(gamma), "beta": np.float32(beta), **statistics}


def norm(source, output):
    return node("BatchNormalization", f"{source} gamma beta mean var", output, epsilon=0.0)


POOL = {"kernel_shape": [1, 2], "strides": [1, 2]}
FAULTS = {
    "saturation": (
        [node("Conv", "x w", "y")],
        {"w": np.ones((1, 2, 1, 1), np.float32)},
        np.ones((1, 2, 1, 1), np.float32),
        [2],
    ),
    "dead channel": (
        [node("Conv", "x w b", "y")],
        {"w": column(1, 1e-9, 0), "b": [0.0, 5.0, -3.0]},
        row(1),
        [1, 5, -3],
    ),
    "sign of gamma": (
        [node("Conv", "x w", "c"), norm("c", "n"), node("MaxPool", "n", "y", **POOL)],
        {"w": column(1, 1, 1), **plain_norm([-2, 0, 1], [0, 3, 0])},
        row(1, 2),
        [-2, 3, 2],
    ),
    "bias under folding": (
        [node("Conv", "x w b", "c"), norm("c", "y")],
        {"w": column(1), "b": [2.0], **plain_norm([3], [1])},
        row(1),
        [10],
    ),
    "shared weight": (
        [
            node("Conv", "x w", "c"),
            norm("c", "a"),
            node("Conv", "x w", "b"),
            node("Concat", "a b", "y", axis=1),
        ],
        {"w": column(2), **plain_norm([3], [0])},
        row(1),
        [6, 2],
    ),
    "dropped activation": (
        [node("Conv", "x w", "c"), node("Relu", "c", "r"), node("Conv", "r w", "y")],
        {"w": column(1)},
        row(-1, 1),
        [0, 1],
    ),
    "unlike outputs": (
        [node("Conv", "x big", "a"), node("Conv", "x w", "b"), node("Concat", "a b", "y", axis=1)],
        {"big": column(640), "w": column(1)},
        row(0.9, 1),
        [576, 640, 0.9, 1],
    ),
    "overhang in an average": (
        [
            node("Conv", "x w", "c"),
            node("AveragePool", "c", "p", ceil_mode=1, count_include_pad=1, **POOL),
            node("Conv", "p w", "y"),
        ],
        {"w": column(1)},
        row(1, 2, 3),
        [1.5, 3],
    ),
    "fusing a residual": (
        [
            node("Conv", "x w", "a"),
            node("Relu", "a", "r"),
            node("Conv", "r w", "c"),
            node("Add", "c a", "y"),
        ],
        {"w": column(1)},
        row(-1, 1),
        [-1, 2],
    ),
}


@pytest.mark.parametrize("dtype", ["uint8", "int8"])
@pytest.mark.parametrize("fault", FAULTS)
def test_known_faults_do_not_come_back_through_the_file(fault, dtype, tmp_path):
    nodes, constants, x, expected = FAULTS[fault]
    model = load(model_of(nodes, {"x": ["n", *x.shape[1:]]}, **constants), tmp_path)
    samples = np.concatenate([x, 0 * x])
    int8 = octavo.quantize_model(model, samples, calib_mode="naive", quantized_dtype=dtype)
    for each, tolerance in ((model, 1e-5), (int8, 0.03)):
        written = export(each, tmp_path)
        for (y,) in (reference(written, {"x": x}), run(load(written, tmp_path), x)):
            np.testing.assert_allclose(y.ravel(), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize("channels", [1, 3, 4])
def test_exported_weights_cannot_saturate_in_onnx_runtimes_order(channels, tmp_path):
    nodes = [
        node("Conv", "x w", "c"),
        node("Flatten", "c", "flat"),
        node("Gemm", "flat m", "y", transB=1),
    ]
    weights = {"w": random(4, channels, 3, 3), "m": random(5, 16)}
    model = load(model_of(nodes, {"x": ["n", channels, 4, 4]}, **weights), tmp_path)
    graph = export(octavo.quantize_model(model, random(8, channels, 4, 4)), tmp_path).graph
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    source = {each.output[0]: each.input[0] for each in graph.node}
    layers = [stored[source[n.input[1]]] for n in graph.node if n.op_type in ("Conv", "Gemm")]
    assert len(layers) == 2
    for signed in (layer for layer in layers if layer.dtype == np.int8):
        pairs = np.moveaxis(signed, 1, -1).reshape(-1, 2).astype(int)
        assert pairs.clip(min=0).sum(1).max() <= 128
        assert pairs.clip(max=0).sum(1).min() >= -128
