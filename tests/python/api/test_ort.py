"""octavo.ort, called as programs call ONNX Runtime."""

import subprocess
import sys

import numpy as np
import onnx
import pytest

import octavo
import octavo.ort as ort


@pytest.fixture
def path(tmp_path):
    proto = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 17], metadata_props: ["character": "a\nß"]>
        net (float[batch, 2] x) => (float[batch, 2] y, int64[batch, 1] best)
        <float[2, 2] w = {1, 2, 3, 4}> { y = MatMul(x, w) best = ArgMax<axis = 1>(y) }""")
    onnx.save(proto, tmp_path / "net.onnx")
    return tmp_path / "net.onnx"


FEED = {"x": np.float32([[1, 1], [-1, 0]])}


@pytest.mark.parametrize("form", [str, lambda path: path, lambda path: path.read_bytes()])
def test_a_session_describes_and_runs_its_model(path, form):
    options = ort.SessionOptions()
    options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_ALL
    options.intra_op_num_threads = 1
    session = ort.InferenceSession(form(path), options, providers=[("CPUExecutionProvider", {})])
    described = [(v.name, v.type, v.shape) for v in session.get_inputs() + session.get_outputs()]
    assert described == [
        ("x", "tensor(float)", ["batch", 2]),
        ("y", "tensor(float)", ["batch", 2]),
        ("best", "tensor(int64)", ["batch", 1]),
    ]
    assert [y.tolist() for y in session.run(None, FEED)] == [[[4, 6], [-1, -2]], [[1], [0]]]
    assert [y.tolist() for y in session.run(["best"], FEED)] == [[[1], [0]]]
    assert (ort.get_device(), session.get_providers()) == ("CPU", ort.get_available_providers())


@pytest.mark.parametrize("name", ["int8.onnx", "int8-symbol.json"])
def test_metadata_survives_quantizing_and_saving(path, name):
    octavo.quantize_model(octavo.load(onnx.load(path)), FEED["x"]).save(path.with_name(name))
    metadata = ort.InferenceSession(path.with_name(name)).get_modelmeta()
    assert metadata.custom_metadata_map == {"character": "a\nß"}


def test_what_cannot_apply_is_refused_or_told(path):
    options = ort.SessionOptions()
    options.optimized_model_filepath = "optimized.onnx"
    with pytest.raises(octavo.Error, match="optimized_model_filepath"):
        ort.InferenceSession(path, options)
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):
        session = ort.InferenceSession(
            path, providers=["CUDAExecutionProvider", "CPUExecutionProvider"]
        )
    with pytest.raises(ValueError, match=r"lacks the inputs \['x'\]"):
        session.run(None, {})
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.InvalidArgument):
        session.run(None, {"x": np.zeros((2, 3), np.float32)})
    with pytest.raises(ort.capi.onnxruntime_pybind11_state.NoSuchFile, match="none.onnx"):
        ort.InferenceSession("none.onnx")
    with pytest.raises(ValueError, match="no outputs"):
        session.run(["z"], FEED)


def test_an_unchanged_program_is_recorded_for_calibration(path, tmp_path):
    (tmp_path / "serve.py").write_text(
        "import sys, numpy, onnxruntime\n"
        "from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument\n"
        "session = onnxruntime.InferenceSession(sys.argv[1])\n"
        "for size in (1, 3): session.run(None, {'x': numpy.full((size, 2), size, 'float32')})"
    )
    command = [sys.executable, "-m", "octavo.ort", "--record", "feeds", "serve.py", path]
    subprocess.run(command, cwd=tmp_path, check=True)
    feeds = list(ort.recorded(tmp_path / "feeds/net"))
    assert [feed["x"].tolist() for feed in feeds] == [[[1, 1]], [[3, 3]] * 3]
    assert octavo.quantize_model(octavo.load(path), feeds, "naive").ranges["x"] == (0, 3)
    with pytest.raises(octavo.Error, match="its folders: net"):
        ort.recorded(tmp_path / "feeds")
