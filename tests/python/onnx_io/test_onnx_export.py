"""Writing float models. The onnx package's own implementation runs the files."""

import numpy as np
import onnx
import pytest
from onnx import helper
from onnx_models import assert_close, export, load, model_of, node, random, reference, run

import octavo
from octavo import sym


def dimensions(ports):
    return {
        port.name: [dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim]
        for port in ports
    }


def test_ports_and_metadata_are_kept(tmp_path):
    nodes = [node("Add", "b a", "sum", name="add"), node("Relu", "sum", "out/2")]
    inputs = {"b": ["batch", 3, "Max(1, w)"], "unused": [2], "a": [3, 1]}
    proto = model_of(nodes, inputs, "out/2 b sum")
    for output in proto.graph.output:
        output.type.CopyFrom(proto.graph.input[0].type)
    helper.set_model_props(proto, {"names": "{0: 'cat'}", "author": "é"})
    proto.doc_string, proto.model_version, proto.domain = "About", 7, "org.example"

    load(proto, tmp_path).save(tmp_path / "via-symbol.json")
    for model in (load(proto, tmp_path), octavo.load(tmp_path / "via-symbol.json")):
        written = export(model, tmp_path)
        for ports in ("input", "output"):
            before, after = (dimensions(getattr(p.graph, ports)) for p in (proto, written))
            assert list(after.items()) == list(before.items())
        assert {p.key: p.value for p in written.metadata_props} == {
            "names": "{0: 'cat'}",
            "author": "é",
        }
        assert (written.doc_string, written.model_version, written.domain) == (
            "About",
            7,
            "org.example",
        )
        assert written.graph.node[0].name == "add"


def test_a_graph_without_shapes_leaves_its_sizes_open(tmp_path):
    net = sym.Convolution(sym.Variable("data"), kernel=(3, 3), num_filter=2, no_bias=True, name="c")
    net = sym.Reshape(net, shape=(0, -4, -1, 2, -3))
    model = octavo.Model(net, params={"c_weight": random(2, 3, 3, 3)})
    written = export(model, tmp_path)
    assert dimensions(written.graph.input)["data"][0] == "batch"
    for x in (random(1, 3, 5, 5), random(2, 3, 4, 7)):
        assert_close(reference(written, {"data": x})[0], run(model, x)[0])


def through_the_file(net, params, x, folder):
    return reference(export(octavo.Model(net, params=params), folder), {"data": np.float32(x)})[0]


def test_prelu_keeps_its_axis(tmp_path):
    net = sym.LeakyReLU(sym.Variable("data", shape=(1, 2, 1, 2)), act_type="prelu", name="p")
    y = through_the_file(net, {"p_gamma": np.float32([0.1, 0.5])}, -np.ones((1, 2, 1, 2)), tmp_path)
    assert_close(y, [[[[-0.1, -0.1]], [[-0.5, -0.5]]]])


def test_fix_gamma_is_applied(tmp_path):
    stored = {"gamma": 5, "beta": 0, "moving_mean": 0, "moving_var": 0.999}
    params = {f"bn_{name}": np.float32([value]) for name, value in stored.items()}
    net = sym.BatchNorm(sym.Variable("data"), name="bn")
    assert_close(through_the_file(net, params, [[2]], tmp_path), [[2]])


@pytest.mark.parametrize(
    ("convention", "expected"), [("full", [[10, 11], [14, 15]]), ("valid", [[10]])]
)
def test_pooling_conventions(convention, expected, tmp_path):
    net = sym.Pooling(
        sym.Variable("data"), kernel=(3, 3), stride=(2, 2), pooling_convention=convention
    )
    y = through_the_file(net, {}, np.arange(16).reshape(1, 1, 4, 4), tmp_path)
    assert_close(y, [[expected]])


def test_an_overhang_is_not_counted_whatever_the_runtime(tmp_path):
    net = sym.Pooling(
        sym.Variable("data"), kernel=(2,), stride=(2,), pool_type="avg", pooling_convention="full"
    )
    assert_close(through_the_file(net, {}, [[[1, 2, 3]]], tmp_path), [[[1.5, 3]]])
    (pool,) = export(octavo.Model(net, params={}), tmp_path).graph.node
    assert "count_include_pad" not in [attribute.name for attribute in pool.attribute]


@pytest.mark.parametrize(("counts", "expected"), [(False, [2, 0]), (True, [1, 0])])
def test_an_average_over_no_data_is_zero(counts, expected, tmp_path):
    window = {"kernel": (2,), "stride": (4,), "pad": (1,), "pooling_convention": "full"}
    net = sym.Pooling(sym.Variable("data"), pool_type="avg", count_include_pad=counts, **window)
    assert_close(through_the_file(net, {}, [[[2, 4, 6]]], tmp_path), [[expected]])


def test_an_epilogue_is_spelled_out(tmp_path):
    data = sym.Variable("data")
    net = sym.Convolution(
        data, addend=data, kernel=(1, 1), num_filter=1, no_bias=True, epilogue="add,relu", name="c"
    )
    y = through_the_file(net, {"c_weight": np.float32([[[[2]]]])}, [[[[-1, 1]]]], tmp_path)
    assert_close(y, [[[[0, 3]]]])


def test_a_node_that_needs_a_size_asks_for_it_and_nothing_is_written(tmp_path):
    window = {"kernel": (2, 2), "stride": (2, 2), "num_filter": 1, "target_shape": (5, 5)}
    net = sym.Deconvolution(sym.Variable("data"), **window, name="up")
    model, path = octavo.Model(net, params={"up_weight": random(1, 1, 2, 2)}), tmp_path / "out.onnx"
    for shapes, message in [
        (None, r"'up'.*`input_shapes`"),
        ({"date": (1, 1, 3, 3)}, "no input 'date'; did you mean 'data'"),
        ({"data": (1, 1, -3, 3)}, "cannot be declared"),
    ]:
        with pytest.raises(octavo.Error, match=message):
            model.save(path, shapes)
    with pytest.raises(octavo.Error, match="only an ONNX file"):
        model.save(tmp_path / "checkpoint", {"data": (1, 1, 3, 3)})
    assert list(tmp_path.iterdir()) == []

    model.save(path, input_shapes={"data": (None, 1, 3, 3)})
    x = random(2, 1, 3, 3)
    assert dimensions(onnx.load(path).graph.input) == {"data": ["batch", 1, 3, 3]}
    assert_close(reference(onnx.load(path), {"data": x})[0], run(model, x)[0])


def test_a_stated_size_replaces_a_symbol(tmp_path):
    model = load(model_of([node("Relu", "x", "y")], {"x": ["n", "width"]}), tmp_path)
    model.save(tmp_path / "out.onnx", {"x": (-1, 5)})
    assert dimensions(onnx.load(tmp_path / "out.onnx").graph.input) == {"x": ["n", 5]}
