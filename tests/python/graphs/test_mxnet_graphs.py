"""Recurrent layers, detectors' parts, image transforms and NumPy mode, as MXNet 1.9.1 ran them."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from model_checks import sqnr
from numpy.testing import assert_allclose

import octavo
from octavo import sym

RECORDED = dict(np.load(Path(__file__).resolve().parents[2] / "data" / "mxnet_graphs.npz"))
NAMES = sorted({key.split("/")[0] for key in RECORDED})


def recorded(name, kind):
    start = f"{name}/{kind}/"
    return {key.removeprefix(start): x for key, x in RECORDED.items() if key.startswith(start)}


def graph_of(name):
    return json.loads(RECORDED[f"{name}/symbol"].tobytes())


def load(graph, name, folder, declared=False):
    """As Gluon exports it, an input has no shape. ONNX needs one."""
    for node in graph["nodes"]:
        if declared and (value := recorded(name, "input").get(node["name"])) is not None:
            node["attrs"] = {**node.get("attrs", {}), "__shape__": str(value.shape)}
    (folder / "graph.json").write_text(json.dumps(graph))
    return octavo.Model(octavo.load_symbol(folder / "graph.json"), recorded(name, "param"))


def results(model, name):
    actual = octavo.Session(model).run(recorded(name, "input"))
    return zip(model.outputs, actual, recorded(name, "output").values(), strict=True)


def assert_as_recorded(model, name):
    for output, actual, expected in results(model, name):
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), output.name
        # OpenCV resizes bytes in fixed point.
        slack = 1 if actual.dtype == np.uint8 and "resize" in output.name else 0
        slack += 1e-5 * max(np.abs(expected.astype("f")).max(), 1)
        assert_allclose(actual.astype("f"), expected, rtol=0, atol=slack, err_msg=output.name)


@pytest.mark.parametrize("name", [name for name in NAMES if not name.startswith("int8")])
class TestFloat:
    def test_it_runs_and_saves(self, name, tmp_path):
        model = load(graph_of(name), name, tmp_path)
        assert_as_recorded(model, name)
        model.save(tmp_path / "saved")
        assert_as_recorded(octavo.load(tmp_path / "saved"), name)

    def test_it_exports(self, name, tmp_path):
        load(graph_of(name), name, tmp_path, declared=True).save(tmp_path / "saved.onnx")
        onnx.checker.check_model(tmp_path / "saved.onnx", full_check=True)
        assert_as_recorded(octavo.load(tmp_path / "saved.onnx"), name)


@pytest.mark.parametrize(
    ("name", "op"),
    [
        ("int8_rnn", "quantized_LSTM"),
        ("int8_attention", "quantized_fully_connected"),
        ("int8_embedding", "quantized_fully_connected"),
    ],
)
def test_an_int8_file_is_close_to_its_float_network(name, op, tmp_path):
    model = load(graph_of(name), name, tmp_path, declared=True)
    assert op in [node.op for node in model.nodes()]
    model.save(tmp_path / "saved.onnx")
    for form in (model, octavo.load(tmp_path / "saved.onnx")):
        for output, actual, expected in results(form, name):
            assert sqnr(actual, expected) > 30, output.name


@pytest.mark.parametrize("name", ["lstm_cell", "old_lstm_cell", "old_fused_cell", "rnn_tanh"])
def test_a_first_state_of_zeros_follows_the_batch(name, tmp_path):
    session = octavo.Session(load(graph_of(name), name, tmp_path))
    order = [1, 0, 0, 1, 1]
    actual = session.run(recorded(name, "input")["x"][order])[0]
    assert_allclose(actual, recorded(name, "output")["0"][order], atol=1e-5)


def test_a_network_without_windows_is_exported_for_sequences_before_images(tmp_path):
    net = sym.mean(sym.Reshape(sym.var("x"), shape=(0, 0, -4, 2, -1, -2)), axis=2)
    octavo.Model(net).save(tmp_path / "saved.onnx")
    assert len(onnx.load(tmp_path / "saved.onnx").graph.input[0].type.tensor_type.shape.dim) == 3


@pytest.mark.parametrize("projection", [None, 2])
def test_each_sequence_of_a_padded_batch_runs_as_it_would_alone(projection):
    def layer(*lengths):
        options = {"state_size": 3, "num_layers": 2, "bidirectional": True, "state_outputs": True}
        inputs = map(sym.var, ["x", "p", "h", "c", *lengths])
        flags = {"projection_size": projection, "use_sequence_length": bool(lengths)}
        return sym.RNN(*inputs, mode="lstm", **options, **flags)

    random = np.random.default_rng(0)
    shapes = layer().infer_shape(x=(5, 2, 4))[0]
    x, p, h, c = (random.normal(0, 0.5, shape).astype("f") for shape in shapes)
    lengths = np.array([2, 4], "f")
    padded = octavo.Session(octavo.Model(layer("n"), {"p": p}))
    steps, *states = padded.run({"x": x, "h": h, "c": c, "n": lengths})
    alone = octavo.Session(octavo.Model(layer(), {"p": p}))
    for i, length in enumerate(lengths.astype(int)):
        expected = alone.run({"x": x[:length, [i]], "h": h[:, [i]], "c": c[:, [i]]})
        for actual, wanted in zip([steps[:length], *states], expected, strict=True):
            assert_allclose(actual[:, [i]], wanted, atol=1e-5)
        assert not steps[length:, i].any()


@pytest.mark.parametrize(
    ("name", "op", "key", "text", "message"),
    [
        ("gru", "RNN", "projection_size", "2", "only an LSTM"),
        ("gru", "RNN", "state_size", "4", "parameters"),
        ("lstm", "RNN", "lstm_state_clip_max", "1", "clipping the cell"),
        ("numpy_reductions", "_np_sum", "where", "1", "unknown attribute 'where'"),
        ("numpy_reshapes", "_np_reshape", "order", "F", "only the order C"),
        ("numpy_norms", "_npi_norm", "flag", "2", "only norms of vectors"),
        ("image_batch", "_image_resize", "interp", "4", "interp must be"),
        ("image_batch", "_image_crop", "x", "5", "lie outside"),
    ],
)
def test_what_is_not_supported_is_refused(name, op, key, text, message, tmp_path):
    graph = graph_of(name)
    next(node for node in graph["nodes"] if node["op"] == op).setdefault("attrs", {})[key] = text
    with pytest.raises(octavo.Error, match=message):
        octavo.Session(load(graph, name, tmp_path, declared=True)).run(recorded(name, "input"))
