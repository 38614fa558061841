"""Float models, read and written, beside ONNX Runtime."""

import itertools
import json
import os
import subprocess

import numpy as np
import onnx
import pytest
from onnx_support import CORPUS, attempt_in_peer, failures, in_peer, needs_corpus

import octavo

# isort: split
from onnx_cases import all_cases, assert_matches, documented_count, passing_cases
from onnx_models import assert_close, export, load, model_of, node, random, run


def all_close(outputs, expected):
    for actual, wanted in zip(outputs, expected, strict=True):
        assert_close(actual, wanted)


@needs_corpus
@pytest.mark.parametrize(
    ("name", "shape", "share"),
    [
        ("imagenet/squeezenet1.0", (2, 3, 227, 227), 1e-4),
        ("imagenet/mobilenet-v1-0.25", (2, 3, 128, 128), 1e-4),
        ("imagenet/efficientnet-lite0", (2, 3, 224, 224), 1e-4),
        ("onnx/mnist", (1, 1, 28, 28), 1e-4),
        ("onnx/version-RFB-320", (1, 3, 240, 320), 1e-4),
        ("onnx/SqueezeNet_fp16", (1, 3, 224, 224), 1e-2),
    ],
)
def test_real_files(name, shape, share, tmp_path):
    path = CORPUS / f"{name}.onnx"
    model = octavo.load(path)
    data = export(model, tmp_path).graph.input[0].name
    x = random(*shape).astype(np.float16 if "fp16" in name else np.float32)
    expected, exported = in_peer(
        ("onnxruntime", path, {data: x}),
        ("onnxruntime", tmp_path / "exported.onnx", {data: x.astype(np.float32)}),
    )
    for own, wanted, again in zip(run(model, x), expected, exported, strict=True):
        print(f"{name}: {np.abs(own - wanted).max() / np.abs(wanted).max():.1e}")
        assert_close(own, wanted.astype(np.float32), share)
        assert_close(again, own)


def test_the_manual_counts_the_node_cases_that_onnx_runtime_passes():
    cases = all_cases()
    results = attempt_in_peer(
        ("onnxruntime", c.model.SerializeToString(), c.feeds()) for c in cases
    )
    names, expected = [case.name for case in cases], [case.arrays("output") for case in cases]
    failed = failures(names, assert_matches, results, expected)
    passed = [case for case in cases if case.name not in failed]
    plain = [case for case in passed if case.has_plain_tensors()]
    assert documented_count("ONNX Runtime") == [len(passed), len(plain)]


def test_every_operator_through_the_file(tmp_path):
    """The C++ suite has a node of each operator, and leaves the files that it writes for them."""
    variables = {**os.environ, "OCTAVO_WRITTEN_CASES": str(tmp_path)}
    subprocess.run(["test_operator", "--gtest_filter=Export.*"], env=variables, check=True)
    paths, jobs, cases = sorted(tmp_path.glob("*.onnx")), [], []
    for path in paths:
        onnx.checker.check_model(path, full_check=True)
        cases.append(dict(np.load(path.with_suffix(".npz"))))
        feeds = {port.name: cases[-1][port.name] for port in onnx.load(path).graph.input}
        jobs.append(
            ("onnxruntime_unfused" if "quantize" in path.stem else "onnxruntime", path, feeds)
        )

    def check(outputs, case):
        for i, output in enumerate(outputs):
            wanted = case[f"expected{i}"]
            assert output.shape == wanted.shape
            np.testing.assert_allclose(output, wanted, rtol=0, atol=case["tolerance"])

    print(f"{len(paths)} files")
    assert len(paths) > 500
    assert failures([path.stem for path in paths], check, attempt_in_peer(jobs), cases) == {}


def test_exported_node_cases(tmp_path):
    cases = [case for case in passing_cases() if case.has_plain_tensors()]
    originals, exports = [], []
    for case in cases:
        proto, feeds = case.prepared()
        written = export(load(proto, tmp_path), tmp_path)
        as_float32 = {
            k: v.astype(np.float32) if v.dtype.kind == "f" else v for k, v in feeds.items()
        }
        originals.append(("onnxruntime", proto.SerializeToString(), feeds))
        exports.append(("onnxruntime", written.SerializeToString(), as_float32))
    names, expected = [case.name for case in cases], [case.arrays("output") for case in cases]
    # ONNX Runtime does not pass every case itself.
    excused = failures(names, assert_matches, attempt_in_peer(originals), expected)
    found = failures(names, assert_matches, attempt_in_peer(exports), expected)
    print(*(f"{name}: {text}" for name, text in found.items() if name not in excused), sep="\n")
    assert set(found) <= set(excused)


def resize_cases():
    coordinates = ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"]
    targets = [{"scales": [1, 1, 2.5, 0.7]}, {"sizes": [2, 3, 1, 13]}, {"scales": [1, 1, 3.0, 3]}]
    for mode, how, target in itertools.product(
        ["nearest", "linear", "cubic"], coordinates, targets
    ):
        inputs = "x - scales" if "scales" in target else "x - - sizes"
        resize = node("Resize", inputs, "y", mode=mode, coordinate_transformation_mode=how)
        yield f"{mode} {how} {target}", model_of([resize], {"x": [2, 3, 7, 10]}, **target)


def recurrent_cases():
    extras = {
        "LSTM": [{}, {"clip": 0.5}, {"input_forget": 1}],
        "GRU": [{}, {"linear_before_reset": 1}],
        "RNN": [{}, {"activations": ["LeakyRelu", "Relu"], "activation_alpha": [0.3]}],
    }
    for op, gates in (("RNN", 1), ("GRU", 3), ("LSTM", 4)):
        constants = {
            "w": random(2, gates * 5, 4),
            "r": random(2, gates * 5, 5),
            "b": random(2, gates * 10),
        }
        constants |= {"n": np.int32([6, 2, 4]), "h": random(2, 3, 5), "p": random(2, 15)}
        inputs, outputs = ("x w r b n h h p", "y s c") if op == "LSTM" else ("x w r b n h", "y s")
        for extra in extras[op]:
            layer = node(op, inputs, outputs, hidden_size=5, direction="bidirectional", **extra)
            yield f"{op} {extra}", model_of([layer], {"x": [6, 3, 4]}, outputs, 14, **constants)


def window_cases():
    sizes = {"x": [2, 4, 7, 8]}
    paddings = [{"auto_pad": "SAME_UPPER"}, {"auto_pad": "SAME_LOWER"}, {"pads": [1, 0, 1, 1]}]
    for padding, stride in itertools.product(paddings, [1, 2]):
        window = {"strides": [stride, stride], "kernel_shape": [2, 3], **padding}
        for op in ("Conv", "ConvTranspose"):
            layer = node(op, "x w", "y", group=2, **window)
            yield f"{op} {window}", model_of([layer], sizes, w=random(4, 2, 2, 3))
        for extra in ({}, {"count_include_pad": 1}):
            pool = node(
                "AveragePool", "x", "y", ceil_mode=int("pads" in padding), **window, **extra
            )
            yield f"AveragePool {window} {extra}", model_of([pool], sizes, opset=19)


@pytest.mark.parametrize("cases", [resize_cases, recurrent_cases, window_cases])
def test_attributes_that_the_node_cases_do_not_combine(cases, tmp_path):
    names, protos = zip(*cases(), strict=True)
    originals, exports, own = [], [], []
    for proto in protos:
        feeds = {
            "x": random(*(d.dim_value for d in proto.graph.input[0].type.tensor_type.shape.dim))
        }
        model = load(proto, tmp_path)
        own.append(run(model, feeds))
        originals.append(("onnxruntime", proto.SerializeToString(), feeds))
        exports.append(("onnxruntime", export(model, tmp_path).SerializeToString(), feeds))
    assert failures(names, all_close, attempt_in_peer(originals), own) == {}
    assert failures(names, all_close, attempt_in_peer(exports), own) == {}


def declaring(symbol, arrays, open_sizes):
    """The JSON of a symbol whose variables declare the arrays' types and ranks or shapes."""
    symbol = json.loads(json.dumps(symbol))
    for each in symbol["nodes"]:
        if each["op"] == "null" and each["name"] in arrays:
            array = arrays[each["name"]]
            shape = (0,) * array.ndim if open_sizes and each["name"] == "data" else array.shape
            each["attrs"] = {"__shape__": str(shape), "__dtype__": array.dtype.name}
    return json.dumps(symbol)


@needs_corpus
@pytest.mark.parametrize("open_sizes", [False, True])
def test_mxnets_operator_cases_through_the_file(open_sizes, tmp_path):
    arrays = np.load(CORPUS / "mxnet-made/operators.npz")
    names, jobs, expected, refused = [], [], [], {}
    for case in json.loads((CORPUS / "mxnet-made/operators.json").read_text()):
        if any(
            "quantize" in each["op"] or "_sg_" in each["op"] for each in case["symbol"]["nodes"]
        ):
            continue
        feeds = {name: arrays[key] for name, key in case["inputs"].items()}
        (tmp_path / "case-symbol.json").write_text(declaring(case["symbol"], feeds, open_sizes))
        model = octavo.Model(octavo.load_symbol(tmp_path / "case-symbol.json"), params={})
        try:
            written = export(model, tmp_path)
        except octavo.Error as error:
            refused[case["name"]] = str(error)
            continue
        feeds = {port.name: feeds[port.name] for port in written.graph.input}
        names.append(case["name"])
        jobs.append(("onnxruntime", written.SerializeToString(), feeds))
        expected.append([arrays[key] for key in case["outputs"]])
    print(f"{len(names)} written; refused: {refused}")
    assert failures(names, all_close, attempt_in_peer(jobs), expected) == {}
    assert [
        name for name, text in refused.items() if not (open_sizes and "declared size" in text)
    ] == []


@needs_corpus
def test_real_checkpoints_through_the_file(tmp_path):
    names, jobs, expected = [], [], []
    for folder in sorted(path.parent for path in CORPUS.glob("checkpoints/*/expected.npz")):
        model = octavo.load(next(folder.glob("*.json")), params=next(folder.glob("*.params")))
        written = export(model, tmp_path)
        arrays = np.load(folder / "expected.npz")
        feeds = {port.name: arrays[f"input/{port.name}"] for port in written.graph.input}
        names.append(folder.name)
        jobs.append(("onnxruntime", written.SerializeToString(), feeds))
        expected.append([arrays[f"output/{i}"] for i in range(len(written.graph.output))])
    assert len(names) == 9
    assert failures(names, all_close, attempt_in_peer(jobs), expected) == {}
