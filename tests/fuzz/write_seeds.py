"""Writes small valid files for each fuzz target to start from: FOLDER."""

import contextlib
import io
import json
import struct
import sys
import tempfile
from pathlib import Path

import numpy as np
import onnx
from PIL import Image
from small_models import small_models

import octavo
from octavo import _core

DATA = Path(__file__).resolve().parents[1] / "data"


def saved(write):
    stream = io.BytesIO()
    write(stream)
    return stream.getvalue()


def symbols():
    """Every parameter is spelt out, so that the fuzzer has something to change."""
    operators = {name: op for op in _core.list_operators() for name in [op.name, *op.aliases]}
    for graph in graphs():
        for node in graph["nodes"]:
            attributes = node.setdefault("attrs", {})
            attributes.pop("__origins__", None)
            for parameter in operators[node["op"]].parameters if node["op"] in operators else []:
                if parameter.default_value is not None:
                    attributes.setdefault(parameter.name, parameter.default_value)
        yield json.dumps(graph, separators=(",", ":")).encode()


def graphs():
    arrays = np.load(DATA / "tensor_cases.npz")
    for case in json.loads((DATA / "tensor_cases.json").read_text()):
        for node in case["symbol"]["nodes"]:
            if key := case["inputs"].get(node["name"]):
                node.update(name=f"data_{key}", attrs={"__shape__": str(arrays[key].shape)})
        yield case["symbol"]
    for path in DATA.glob("*/*-symbol.json"):
        yield json.loads(path.read_text())
    recorded = np.load(DATA / "mxnet_graphs.npz")
    for case in (key.removesuffix("/symbol") for key in recorded if key.endswith("/symbol")):
        graph = json.loads(recorded[f"{case}/symbol"].tobytes())
        for node in graph["nodes"]:
            if (key := f"{case}/input/{node['name']}") in recorded:
                shape = str(recorded[key].shape)
                node.update(name=f"data_{node['name']}", attrs={"__shape__": shape})
        yield graph
    for model in small_models():
        yield json.loads(model.symbol.tojson())


def node_tests():
    """ONNX's own, with every input but the first as a constant."""
    for case in (Path(onnx.__file__).parent / "backend/test/data/node").iterdir():
        model = onnx.load(case / "model.onnx")
        with contextlib.suppress(Exception):  # Cases of other types, or of other operators.
            for number, value in enumerate(model.graph.input[1:], 1):
                tensor = onnx.load_tensor(case / f"test_data_set_0/input_{number}.pb")
                tensor.name = value.name
                model.graph.initializer.append(tensor)
            del model.graph.input[1:]
            for output in model.graph.output:
                output.ClearField("type")
            if model.ByteSize() < 4096 and len(model.graph.node) < 10:
                octavo.load(model.SerializeToString())
                yield model.SerializeToString()


def function_with_sparse_weights():
    text = """<ir_version: 9, opset_import: ["": 19, "my": 1]>
        main (float[2, 3] x, bool c) => (float[2, 3] y) {
          y = If(c) <then_branch = a () => (t) { t = my.F <slope = 0.5> (x, w) },
                     else_branch = b () => (e) { e = RandomNormalLike(x) }>
        }
        <domain: "my", opset_import: ["": 19]>
        F <slope> (u, v) => (r) { s = Add(u, v) r = LeakyRelu <alpha: float = @slope> (s) }"""
    model = onnx.parser.parse_model(text)
    values = onnx.numpy_helper.from_array(np.float32([5, 7]), "w")
    indices = onnx.numpy_helper.from_array(np.array([[0, 1], [1, 2]]))
    model.graph.sparse_initializer.append(onnx.helper.make_sparse_tensor(values, indices, [2, 3]))
    octavo.load(model.SerializeToString())
    return model.SerializeToString()


def onnx_models():
    yield from node_tests()
    yield function_with_sparse_weights()
    with tempfile.TemporaryDirectory() as folder:
        for model in small_models():
            with contextlib.suppress(octavo.Error):  # A few nodes need a declared size.
                yield Path(model.save(f"{folder}/model.onnx")[0]).read_bytes()


def images():
    pixels = Image.fromarray(np.arange(192, dtype=np.uint8).reshape(8, 8, 3))
    exif = Image.Exif()
    exif[0x0112] = 6
    for mode, kind in [("RGB", "JPEG"), ("CMYK", "JPEG"), ("P", "PNG"), ("LA", "PNG")]:
        stream = io.BytesIO()
        pixels.convert(mode).save(stream, kind, exif=exif, progressive=mode == "CMYK")
        yield stream.getvalue()


def record(payload, part=0):
    padding = b"\0" * (-len(payload) % 4)
    return struct.pack("<II", 0xCED7230A, part << 29 | len(payload)) + payload + padding


def seeds():
    array = np.arange(6, dtype=np.float32).reshape(2, 3)
    header = json.dumps({"w": {"dtype": "F32", "shape": [2, 3], "data_offsets": [0, 24]}}).encode()
    labelled = struct.pack("<IfQQff", 2, 0, 1, 0, 3, 4) + next(images())[:40]
    table = octavo.calibrate(octavo.Model(octavo.sym.relu(octavo.sym.var("x"))), array)
    sparse = struct.pack("<QQQIi", 0x112, 0, 1, 0xF993FAC9, 1) + struct.pack("<iqq", 2, 1, 2)
    sparse += struct.pack("<iqqiii", 2, 3, 2, 1, 0, 0) + struct.pack("<iiq", 6, 1, 1)
    sparse += struct.pack("<ffqQ", 1, 2, 1, 0)
    return {
        "symbol": symbols(),
        "onnx": onnx_models(),
        "nesting": [b"+?-@+^))-", b"@@?+)-)^)?@-"],
        "params": [sparse, *(path.read_bytes() for path in DATA.glob("*/*.params"))],
        "safetensors": [struct.pack("<Q", len(header)) + header + array.tobytes()],
        "numpy": [
            saved(lambda file: np.save(file, array.T.astype(">i2"))),
            saved(lambda file: np.savez(file, a=array, b=array > 1)),
            saved(lambda file: np.savez_compressed(file, a=array)),
        ],
        "recordio": [record(labelled) + record(labelled, 1) + record(b"rest", 3)],
        "list": [
            b"0\t3.000000\ta/b.jpg\n1\t4\tc d.png\n",
            b'\xef\xbb\xbfpath,label\r\n"a,b.jpg",1\r\n',
        ],
        "image": images(),
        "calibration": [table.__reduce__()[1][0]],
    }


if __name__ == "__main__":
    for target, files in seeds().items():
        folder = Path(sys.argv[1], target)
        folder.mkdir(parents=True, exist_ok=True)
        for number, contents in enumerate(files):
            (folder / f"seed-{number}").write_bytes(contents)
