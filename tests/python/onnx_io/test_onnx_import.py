"""What reading a file does beyond single operators."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_cases import DATA
from onnx_models import assert_close, load, model_of, node, operators, port, random, reference, run

import octavo


def classifier(batch="n", flatten=None):
    """conv, relu, flatten by shape arithmetic or to a constant shape, and a matrix product."""
    if flatten is None:
        target = [
            node("Shape", "relu", "shape"),
            node("Gather", "shape zero", "batch"),
            node("Unsqueeze", "batch zeros", "batches"),
            node("Concat", "batches rest", "target", axis=0),
        ]
    else:
        target = [node("Constant", "", "target", value_ints=flatten)]
    nodes = [
        node("Conv", "x w", "conv", name="stem"),
        node("Relu", "conv", "relu", name="act"),
        *target,
        node("Reshape", "relu target", "flat", name="flatten"),
        node("MatMul", "flat m", "y", name="head"),
    ]
    constants = {"w": random(4, 3, 3, 3), "m": random(16, 5), "zero": 0, "zeros": [0], "rest": [-1]}
    return model_of(nodes, {"x": [batch, 3, 4, 4]}, **constants)


def test_names_and_operator_types_are_the_files(tmp_path):
    model = load(classifier(), tmp_path)
    nodes = {node.name: node for node in model.nodes()}
    assert (nodes["stem"].op, nodes["head"].op) == ("Convolution", "FullyConnected")
    assert [nodes[name].outputs[0].name for name in ("stem", "act", "head")] == [
        "conv",
        "relu",
        "y",
    ]
    int8 = octavo.quantize_model(model, random(4, 3, 4, 4), excluded_op_names=["MatMul"])
    assert {"quantized_conv", "FullyConnected"} <= set(operators(int8))


@pytest.mark.parametrize("declared", ["n", 1])
def test_shape_arithmetic_leaves_the_batch_free(declared, tmp_path):
    x = random(3, 3, 4, 4)
    (y,) = run(load(classifier(declared), tmp_path), x)
    assert_close(y, reference(classifier(), {"x": x})[0])


@pytest.mark.parametrize("target", [[1, 16], [1, -1]])
def test_a_fixed_batch_is_refused_by_the_node_that_fixes_it(target, tmp_path):
    model = load(classifier(1, target), tmp_path)
    int8 = octavo.quantize_model(model, random(5, 3, 4, 4), calib_mode="naive")
    for each in (model, int8):
        assert run(each, random(1, 3, 4, 4))[0].shape == (1, 5)
        with pytest.raises(octavo.Error, match="flatten'"):
            run(each, random(2, 3, 4, 4))


def test_constant_sizes_do_not_resample_across_another_batch(tmp_path):
    nodes = [node("Resize", "x - - sizes", "y", mode="linear")]
    model = load(model_of(nodes, {"x": [1, 2, 3, 3]}, sizes=[1, 2, 5, 5]), tmp_path)
    x = random(3, 2, 3, 3)
    assert_close(run(model, x)[0], np.concatenate([run(model, x[i : i + 1])[0] for i in range(3)]))


def with_tail():
    nodes = [
        node("Relu", "x", "boxes", name="decode"),
        node("Sigmoid", "x", "scores"),
        node("StringSplit", "boxes scores limit", "kept", name="nms"),
        node("Neg", "kept", "negated"),
        node("Loss", "negated label", "y", name="loss", domain="custom"),
    ]
    return model_of(nodes, {"x": [1, 4], "label": [1]}, limit=[5])


def test_unsupported_operators_come_in_one_error_with_where_to_cut(tmp_path):
    with pytest.raises(octavo.Error) as error:
        load(with_tail(), tmp_path)
    for piece in (
        "model.onnx",
        "StringSplit (node 'nms', cut at 'boxes' and 'scores')",
        "custom.Loss (node 'loss'",
        "--output-name",
    ):
        assert piece in str(error.value)


def test_cutting_comes_before_the_check_and_drops_unused_inputs(tmp_path):
    x = random(1, 4)
    scores, boxes = run(load(with_tail(), tmp_path, outputs=["scores", "decode"]), x)
    assert_close(scores, 1 / (1 + np.exp(-x)))
    assert_close(boxes, np.maximum(x, 0))
    with pytest.raises(octavo.Error, match="'score'; did you mean 'scores'"):
        load(with_tail(), tmp_path, outputs=["score"])


def test_nodes_may_come_in_any_order(tmp_path):
    nodes = [node("Neg", "a", "y"), node("Abs", "x", "a")]
    x = random(3)
    assert_close(run(load(model_of(nodes, {"x": [3]}), tmp_path), x)[0], -np.abs(x))


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([node("Add", "x y", "a"), node("Neg", "a", "y")], "cycle"),
        ([node("Neg", "ghost", "y", name="n")], "nothing gives the tensor 'ghost', which node 'n'"),
        ([node("Neg", "x", "y"), node("Abs", "x", "y")], "'y' has two sources"),
        ([node("Conv", "x", "y", name="c")], r"node 'c' \(Conv\): input 1 is missing"),
        ([node("Softmax", "x", "y", axis=1.5)], "'axis' has the wrong type"),
        ([node("Transpose", "x", "y", name="t", perm=[0, 7])], r"node 't' \(Transpose\): axes"),
        ([node("Relu", "x", "a y")], "output 1 of .* is not supported"),
        ([node("Dropout", "x x x", "y")], "'training_mode' must be a constant"),
    ],
)
def test_a_broken_graph_is_refused_with_its_cause(nodes, message, tmp_path):
    with pytest.raises(octavo.Error, match=message):
        load(model_of(nodes, {"x": [1, 2, 3]}), tmp_path)


def test_an_opset_before_7_is_refused(tmp_path):
    with pytest.raises(octavo.Error, match="opset 6 is older than 7"):
        load(model_of([node("Neg", "x", "y")], {"x": [1]}, opset=6), tmp_path)


def test_float16_runs_as_float32(tmp_path):
    w = random(4, 3).astype(np.float16)
    nodes = [node("MatMul", "x w", "a"), node("Cast", "a", "y", to=onnx.TensorProto.FLOAT16)]
    x = random(2, 4)
    (y,) = run(load(model_of(nodes, {"x": [2, 4]}, dtype=np.float16, w=w), tmp_path), x)
    assert y.dtype == np.float32
    assert_close(y, x @ w.astype(np.float32), 1e-6)


def external(location, **entries):
    proto = model_of([node("Add", "x w", "y")], {"x": [4]}, w=np.zeros(4, np.float32))
    tensor = proto.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = tensor.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    return proto.SerializeToString()


@pytest.fixture
def inner(tmp_path):
    """A model's folder, with the numbers 0 to 5 in a file below it and in one outside."""
    (tmp_path / "inner/data").mkdir(parents=True)
    for path in ("inner/data/w.bin", "outside.bin"):
        np.arange(6, dtype=np.float32).tofile(tmp_path / path)
    (tmp_path / "inner/link.bin").symlink_to(tmp_path / "outside.bin")
    return tmp_path / "inner"


@pytest.mark.parametrize("location", ["data/w.bin", "link.bin"])
def test_external_data_loads_though_files_are_links_as_in_a_download_cache(location, inner):
    (inner.parent / "blob").write_bytes(external(location, offset=8, length=16))
    (inner / "m.onnx").symlink_to("../blob")
    assert_close(run(octavo.load(inner / "m.onnx"), np.zeros(4, np.float32))[0], [2, 3, 4, 5])


@pytest.mark.parametrize(
    ("location", "entries", "message"),
    [
        ("../outside.bin", {}, "outside the model's folder"),
        ("{root}/outside.bin", {}, "outside the model's folder"),
        ("data/../../outside.bin", {}, "outside the model's folder"),
        ("gone.bin", {}, "cannot open the external data 'gone.bin'"),
        ("data", {}, "is no file"),
        ("data/w.bin", {"offset": 12}, "too few"),
        ("data/w.bin", {"offset": -4}, "too few"),
        ("data/w.bin", {"length": 8}, "needs 16"),
    ],
)
def test_bad_external_data_is_refused(location, entries, message, inner):
    (inner / "m.onnx").write_bytes(external(location.format(root=inner.parent), **entries))
    with pytest.raises(octavo.Error, match=f"'w'.*{message}"):
        octavo.load(inner / "m.onnx")


def softmax_rows(x):
    rows = np.exp(x.reshape(len(x), -1))
    return (rows / rows.sum(1, keepdims=True)).reshape(x.shape)


def doubled(x):
    return x.repeat(2, 2).repeat(2, 3)


@pytest.mark.parametrize(
    ("opset", "old", "expected"),
    [
        (11, node("Softmax", "x", "y"), softmax_rows),
        (7, node("Clip", "x", "y", min=-0.5, max=0.25), lambda x: x.clip(-0.5, 0.25)),
        (7, node("Upsample", "x", "y", scales=[1.0, 1.0, 2.0, 2.0]), doubled),
        (10, node("Resize", "x scales", "y"), doubled),
        (9, node("Slice", "x", "y", starts=[1], ends=[99], axes=[3]), lambda x: x[..., 1:]),
        (11, node("Split", "x", "a y", axis=1, split=[1, 2]), lambda x: x[:, 1:]),
        (11, node("Unsqueeze", "x", "y", axes=[-1, 0]), lambda x: x[None, ..., None]),
        (11, node("ReduceSum", "x", "y", axes=[1], keepdims=0), lambda x: x.sum(1)),
        (9, node("TopK", "x", "y i", k=1), lambda x: x.max(-1, keepdims=True)),
        (
            10,
            node("Pad", "x", "y", pads=[0, 0, 1, 0, 0, 0, 0, 2], value=3.0),
            lambda x: np.pad(x, [(0, 0), (0, 0), (1, 0), (0, 2)], constant_values=3),
        ),
        (
            7,
            node("BatchNormalization", "x stat stat stat stat", "y", spatial=0, epsilon=0.0),
            lambda x: (x - 4) * 2 + 4,
        ),
    ],
    ids=lambda value: getattr(value, "op_type", ""),
)
def test_older_opsets_keep_their_meaning(opset, old, expected, tmp_path):
    constants = {"scales": [1.0, 1.0, 2.0, 2.0], "stat": np.full((3, 4, 5), 4, np.float32)}
    x = random(2, 3, 4, 5)
    model = load(model_of([old], {"x": x.shape}, opset=opset, **constants), tmp_path)
    assert_close(run(model, x)[0], expected(x))


def test_the_models_own_functions_are_inlined(tmp_path):
    leaky = node("LeakyRelu", "in", "t")
    leaky.attribute.append(helper.make_attribute_ref("alpha", onnx.AttributeProto.FLOAT))
    leaky.attribute[0].ref_attr_name = "slope"
    body = [leaky, node("Neg", "t", "out")]
    calls = [
        node("F", "x", "a", domain="my", slope=0.5),
        node("F", "a", "y", domain="my", slope=2.0),
    ]
    proto = model_of(calls, {"x": [2]})
    proto.functions.append(helper.make_function("my", "F", ["in"], ["out"], body, [], ["slope"]))
    assert_close(run(load(proto, tmp_path), np.float32([-4, 3]))[0], [-2, 6])

    proto.functions[0].node[1].CopyFrom(node("F", "t", "out", domain="my"))
    with pytest.raises(octavo.Error, match="'my.F' expands past the limit"):
        load(proto, tmp_path)


@pytest.mark.parametrize(("height", "shape"), [("h", (2, 3)), (1, (2, 3)), (4, (2, 4, 3))])
def test_pytorchs_conditional_squeeze(height, shape, tmp_path):
    def branch(inner):
        return helper.make_graph([inner], "branch", [], [port(inner.output[0])])

    squeeze, keep = branch(node("Squeeze", "x one", "a")), branch(node("Identity", "x", "b"))
    nodes = [
        node("Shape", "x", "shape"),
        node("Gather", "shape one", "size"),
        node("Equal", "size one", "is_one"),
        node("If", "is_one", "y", then_branch=squeeze, else_branch=keep),
    ]
    model = load(model_of(nodes, {"x": ["n", height, 3]}, one=[1]), tmp_path)
    assert run(model, random(2, 4 if height == 4 else 1, 3))[0].shape == shape


@pytest.mark.parametrize("name", ["shufflenet", "squeezenet", "inception_v1"])
def test_the_packages_small_networks(name):
    model = octavo.load(DATA / f"light/light_{name}.onnx")
    x = (np.arange(3 * 224 * 224) / (3 * 224 * 224)).reshape(1, 3, 224, 224).astype(np.float32)
    expected = numpy_helper.to_array(onnx.load_tensor(DATA / f"light/light_{name}_output_0.pb"))
    assert_close(run(model, x)[0], expected, 1e-3)
