"""Corners of the operators' definitions that ONNX's node tests do not reach, against NumPy."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_models import assert_close, export, load, model_of, model_with_feeds, node, random, run

import octavo


def both_forms(proto, folder):
    model = load(proto, folder)
    export(model, folder)
    return [model, octavo.load(folder / "exported.onnx")]


def longs(*numbers):
    return np.array(numbers, np.int64)


RAMP = np.arange(8, dtype=np.float32).reshape(1, 2, 2, 2)
BIG = 2**40 + 1


@pytest.mark.parametrize(
    ("opset", "one", "x", "constants", "expected"),
    [
        (14, node("Relu", "x", "y"), longs(-BIG, BIG), {}, longs(0, BIG)),
        (13, node("MatMul", "x a", "y"), longs(BIG, 1), {"a": [[3], [2]]}, longs(3 * BIG + 2)),
        (13, node("Pad", "x a b", "y"), longs(1), {"a": [1, 0], "b": BIG}, longs(BIG, 1)),
        (13, node("ReduceL2", "x", "y"), np.float32([3e-25, 4e-25]), {}, [5e-25]),
        (
            28,
            node("BitShift", "x a", "y", direction="RIGHT"),
            longs(-7, 7),
            {"a": [1]},
            longs(-4, 3),
        ),
        (
            29,
            node("Gemm", "x a", "y", transA=1),
            RAMP,
            {"a": [[1.0], [2.0]]},
            [[[[4], [7]], [[16], [19]]]],
        ),
        (
            13,
            node("Range", "x a b", "y"),
            np.array(2**60),
            {"a": 2**60 + 2, "b": 1},
            longs(0, 1) + 2**60,
        ),
        (13, node("ReduceL2", "x", "y"), longs(3, 4, 1), {}, longs(5)),
        (20, node("ReduceMax", "x a", "y"), np.ones((1, 0), bool), {"a": [1]}, np.array([[False]])),
        (13, node("LpNormalization", "x", "y"), np.float32([3e-25, 4e-25]), {}, [0.6, 0.8]),
        (28, node("Mod", "x a", "y"), np.float32([1]), {"a": [0.0]}, [np.nan]),
        (13, node("Cast", "x", "y", to=16), np.float32([257]), {}, [256]),
        (13, node("Add", "x x", "y"), np.array(2, np.float32), {}, 4),
        (
            13,
            node("Slice", "x a b c d", "y"),
            longs(4, 5),
            {"a": [-9], "b": [-(2**63)], "c": [0], "d": [-1]},
            longs(4),
        ),
        (
            28,
            node("SpaceToDepth", "x", "y", blocksize=2, mode="CRD"),
            RAMP,
            {},
            RAMP.reshape(1, 8, 1, 1),
        ),
        (
            10,
            node("Resize", "x a", "y"),
            RAMP.reshape(2, 4),
            {"a": [1.5, 0.6]},
            [[0, 2], [0, 2], [4, 6]],
        ),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_edge_values(opset, one, x, constants, expected, tmp_path):
    expected = expected if hasattr(expected, "dtype") else np.array(expected, np.float32)
    for model in both_forms(model_with_feeds([one], {"x": x}, opset=opset, **constants), tmp_path):
        (y,) = run(model, {"x": x})
        if expected.dtype == np.float32:
            np.testing.assert_allclose(y, expected, rtol=1e-6, strict=True)
        else:
            np.testing.assert_array_equal(y, expected, strict=True)


def test_an_integer_to_a_float_power_keeps_its_digits(tmp_path):
    model = load(model_with_feeds([node("Pow", "x a", "y")], {"x": longs(7)}, a=9.0), tmp_path)
    assert run(model, {"x": longs(7)})[0].tolist() == [7**9]


@pytest.mark.parametrize(
    ("opset", "one", "message"),
    [
        (40, node("Relu", "x", "y", name="n", leak=0.5), r"'n' \(Relu\): the attribute 'leak'"),
        (9, node("BatchNormalization", "x a a a a", "y m v sm sv"), "training mode"),
    ],
)
def test_what_would_change_the_result_is_refused(opset, one, message, tmp_path):
    with pytest.raises(octavo.Error, match=message):
        load(model_of([one], {"x": [2, 1]}, opset=opset, a=[1.0]), tmp_path)


@pytest.mark.parametrize(
    ("one", "formula"),
    [
        (node("ReduceMean", "x axes", "y", keepdims=0), lambda x, axis: x.mean(axis)),
        (node("ReduceMax", "x axes", "y"), lambda x, axis: x.max(axis, keepdims=True)),
        (node("Unsqueeze", "x axes", "y"), np.expand_dims),
        (node("CumSum", "x axes", "y"), np.cumsum),
        (node("Slice", "x back far axes back", "y"), np.flip),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_one_session_follows_the_axes_that_it_is_fed(one, formula, tmp_path):
    x = random(2, 3, 4)
    feeds = {"x": x, "axes": longs(0)}
    proto = model_with_feeds([one], feeds, opset=18, open_sizes=False, back=[-1], far=[-99])
    for model in both_forms(proto, tmp_path):
        session = octavo.Session(model, threads=1)
        for axis in (0, -1, 1):
            assert_close(session.run({"x": x, "axes": longs(axis)})[0], formula(x, axis))
        with pytest.raises(octavo.Error, match="index 7"):
            session.run({"x": x, "axes": longs(7)})


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]])
def test_a_sparse_initializer(indices, tmp_path):
    def with_indices(places):
        proto = model_of([node("Add", "x w", "y")], {"x": [2, 3]})
        values = numpy_helper.from_array(np.float32([5, 7]), "w")
        sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(places), [2, 3])
        proto.graph.sparse_initializer.append(sparse)
        return load(proto, tmp_path)

    (y,) = run(with_indices(longs(*indices)), np.zeros((2, 3), np.float32))
    assert_close(y, [[0, 5, 0], [0, 0, 7]])
    with pytest.raises(octavo.Error, match=r"'w'.*lies outside"):
        with_indices(longs(*indices) + 1)


def test_a_squeeze_without_axes_on_an_open_batch(tmp_path):
    nodes = [node("Squeeze", "x", "rows"), node("Gemm", "rows w", "y")]
    x, w = random(2, 3, 1, 1), random(3, 4)
    for model in both_forms(model_of(nodes, {"x": ["n", 3, 1, 1]}, w=w), tmp_path):
        assert_close(run(model, x)[0], x[:, :, 0, 0] @ w)


@pytest.mark.parametrize(
    ("one", "mean", "deviation"),
    [
        (node("RandomNormal", "", "y", shape=[1, 20000], mean=3.0, scale=2.0), 3, 2),
        (node("RandomNormalLike", "x", "y"), 0, 1),
        (node("RandomUniform", "", "y", shape=[1, 20000]), 0.5, 12**-0.5),
        (node("RandomUniformLike", "x", "y", low=-1.0, high=5.0), 2, 3**0.5),
        (node("Bernoulli", "x", "y"), 0.2, 0.4),
        (node("Multinomial", "logits", "y", sample_size=20000), 1.6, 0.8),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_random_numbers_have_their_distribution_and_follow_the_seed(one, mean, deviation, tmp_path):
    one.attribute.append(helper.make_attribute("seed", 5.0))
    logits = np.float32([[1, -np.inf, 1 + np.log(4)]])
    x = np.full((1, 20000), 0.2, np.float32)
    for model in both_forms(model_of([one], {"x": x.shape}, opset=17, logits=logits), tmp_path):
        session = octavo.Session(model, threads=1)
        (first,), (second,) = session.run(x), session.run(x)
        assert first.shape == x.shape
        assert first.mean() == pytest.approx(mean, abs=0.03 * deviation)
        assert first.std() == pytest.approx(deviation, rel=0.03)
        assert (first != second).mean() > 0.25
        np.testing.assert_array_equal(run(model, x)[0], first)


def test_each_node_and_each_iteration_draws_its_own_numbers(tmp_path):
    def ports(names):
        return [helper.make_empty_tensor_value_info(name) for name in names.split()]

    draws = [node("RandomUniform", "", name, shape=[4]) for name in "ab"]
    inner = [*draws, node("Concat", "a b", "both", axis=0)]
    body = helper.make_graph(inner, "body", ports("i go"), ports("go both"))
    proto = model_of([node("Loop", "n -", "y", body=body)], {"n": []}, dtype=np.int64)
    proto.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    for model in both_forms(proto, tmp_path):
        (y,) = run(model, {"n": np.array(3)})
        assert len(np.unique(y.reshape(6, 4), axis=0)) == 6
