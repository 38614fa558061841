"""Damaged and absurd models are refused in one line, under a cap on memory and time."""

import io
import json
import resource
import struct
import zipfile

import numpy as np
import pytest
from onnx import TensorProto, helper

HUGE = 1 << 40


def cap():
    resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
    resource.setrlimit(resource.RLIMIT_STACK, (1 << 20, 1 << 20))
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


@pytest.fixture
def refusal(octavo, tmp_path):
    """Writes a file, and returns the message of a command that must name it."""

    def refuse(name, contents, command):
        (tmp_path / name).write_bytes(contents)
        message = octavo.fails(command, preexec_fn=cap)
        assert name in message
        return message

    return refuse


def test_the_cap_leaves_room_for_a_sound_model(octavo, net):
    assert octavo.call("inspect", net, preexec_fn=cap).returncode == 0


@pytest.mark.parametrize("name", ["copy-symbol.json", "copy-0000.params", "copy.onnx"])
def test_a_cut_model(octavo, net, refusal, tmp_path, name):
    model = name if name.endswith(".onnx") else "copy-symbol.json"
    octavo("convert", net, "-o", model)
    whole = (tmp_path / name).read_bytes().rstrip(b"\n")
    for size in (0, 1, 8, 25, 60, len(whole) // 2, len(whole) - 1):
        refusal(name, whole[:size], f"inspect {model}")


def mxnet_header(*shape):
    return struct.pack(
        f"<QQQIii{len(shape)}qiii", 0x112, 0, 1, 0xF993FAC9, 0, len(shape), *shape, 1, 0, 0
    )


def npy_header(*shape):
    stream = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        stream, {"descr": "<f4", "fortran_order": False, "shape": shape}
    )
    return stream.getvalue()


def npz_header(*shape):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("w0.npy", npy_header(*shape))
    return stream.getvalue()


def safetensors_header(*shape):
    entry = {"dtype": "F32", "shape": shape, "data_offsets": [0, 4 * int(np.prod(shape))]}
    text = json.dumps({"data": entry}).encode()
    return struct.pack("<Q", len(text)) + text


def onnx_graph(node, *weights):
    x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in "xy")
    return helper.make_graph([node], "graph", [x], [y], weights)


def onnx_header(*shape):
    weight = TensorProto(name="w", data_type=TensorProto.FLOAT, dims=shape, raw_data=bytes(4))
    graph = onnx_graph(helper.make_node("Add", ["x", "w"], ["y"]), weight)
    return helper.make_model(graph).SerializeToString()


# 2^30 elements are within the limit, so only the file's length gives that header away.
@pytest.mark.parametrize("shape", [(HUGE,), (1 << 20, 1 << 20), (1 << 30,)], ids=str)
@pytest.mark.parametrize(
    ("name", "header", "command"),
    [
        ("net-0000.params", mxnet_header, "inspect net"),
        ("x.npy", npy_header, "run net x.npy"),
        ("x.npz", npz_header, "run net x.npz"),
        ("x.safetensors", safetensors_header, "run net x.safetensors"),
        ("x.onnx", onnx_header, "inspect x.onnx"),
    ],
)
def test_a_header_is_not_believed(net, refusal, name, header, command, shape):
    message = refusal(name, header(*shape), command)
    assert "memory" not in message
    assert "alloc" not in message


@pytest.mark.parametrize("opening", [b"[", b'{"a":'])
def test_deep_json(net, refusal, opening):
    text = b'{"nodes":' + opening * 1_000_000
    assert "nest" in refusal("deep.json", text, "inspect deep.json")
    refusal("x.safetensors", struct.pack("<Q", len(text)) + text, "run net x.safetensors")


def test_deep_onnx_subgraphs(refusal):
    def field(number, payload):
        length = bytes(len(payload) >> shift & 0x7F | 0x80 for shift in (0, 7, 14)) + b"\0"
        return bytes([number << 3 | 2]) + length + payload

    graph = b""
    for _ in range(10_000):  # A graph's node's attribute's graph.
        graph = field(1, field(5, field(6, graph)))
    refusal("deep.onnx", b"\x08\x08" + field(7, graph), "inspect deep.onnx")


@pytest.mark.parametrize("calls", [1, 2])
def test_an_onnx_function_that_calls_itself(refusal, calls):
    def call(source, result):
        return helper.make_node("Loop", [source], [result], domain="own")

    body = [call("x", "y")] if calls == 1 else [call("x", "half"), call("half", "y")]
    function = helper.make_function("own", "Loop", ["x"], ["y"], body, [])
    model = helper.make_model(onnx_graph(call("x", "y")), functions=[function])
    assert "past the limit" in refusal("x.onnx", model.SerializeToString(), "inspect x.onnx")


@pytest.mark.parametrize(("source", "cause"), [(2, "cycle"), (7, "7")])
def test_a_cycle_and_a_dangling_edge(refusal, source, cause):
    nodes = [
        {"op": "null", "name": "data", "inputs": []},
        {"op": "elemwise_add", "name": "a", "inputs": [[0, 0], [source, 0]]},
        {"op": "relu", "name": "b", "inputs": [[1, 0]]},
    ]
    text = json.dumps({"nodes": nodes, "arg_nodes": [0], "heads": [[2, 0]]}).encode()
    assert cause in refusal("bad.json", text, "inspect bad.json")
