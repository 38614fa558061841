"""Quantized models, read and written, beside ONNX Runtime and OpenVINO. `-s` shows the figures."""

import numpy as np
import pytest
from onnx_support import CORPUS, in_peer, needs_corpus

import octavo
from benchmark.models import trained_onnx

# isort: split
from onnx_models import export, sqnr

pytestmark = needs_corpus

CAFFE = {"mean": (123, 117, 104)}
UNIT = {"mean": (127.5,), "std": (127.5,)}
NEAR_UNIT = {"mean": (127,), "std": (128,)}
CIFAR = {"mean": (125.3, 123.0, 113.9), "std": (51.6, 50.8, 51.3)}
TIMM = {"mean": (123.675, 116.28, 103.53), "std": (58.395, 57.12, 57.375)}
CLASSIFIERS = {
    "resnet18": ((3, 224, 224), TIMM),
    "resnet50": ((3, 224, 224), TIMM),
    "imagenet/squeezenet1.0.onnx": ((3, 227, 227), CAFFE),
    "imagenet/mobilenet-v1-0.25.onnx": ((3, 128, 128), UNIT),
    "imagenet/efficientnet-lite0.onnx": ((3, 224, 224), NEAR_UNIT),
}
MODELS = CLASSIFIERS | {
    "onnx/mnist.onnx": ((1, 28, 28), {}),
    "onnx/SqueezeNet_fp16.onnx": ((3, 224, 224), CAFFE),
    "onnx/version-RFB-320.onnx": ((3, 240, 320), NEAR_UNIT),
    "checkpoints/squeezenet1.0": ((3, 227, 227), CAFFE),
    "checkpoints/mobilenet-v1-0.25": ((3, 128, 128), UNIT),
    "checkpoints/cifar-resnet20-v1": ((3, 32, 32), CIFAR),
    "checkpoints/cifar-resnet20-v2": ((3, 32, 32), CIFAR),
    "checkpoints/lenet-2015": ((1, 28, 28), {"std": (255,)}),
    "checkpoints/mobileface-v1": ((1, 100, 100), UNIT),
    "checkpoints/mobileface-v3": ((3, 112, 112), {"bgr": True}),
    "checkpoints/lffd-plate-small": ((3, 192, 256), {"bgr": True}),
    "checkpoints/smilecnn-keras": ((1, 32, 32), {"std": (255,)}),
}


def path_of(name):
    if "/" in name:
        return CORPUS / name
    return trained_onnx(name) or pytest.skip(f"timm's {name} could not be downloaded")


def load(name):
    path = path_of(name)
    if path.is_file():
        return octavo.load(path)
    return octavo.load(next(path.glob("*.json")), params=next(path.glob("*.params")))


def photos(name, listing, count):
    """Batches of one."""
    shape, options = MODELS[name]
    preprocess = octavo.Preprocess(shape=shape, **options)
    lines = (CORPUS / "photos" / listing).read_text().splitlines()
    paths = [line.split("\t")[-1] for line in lines[:: len(lines) // count]]
    return [preprocess(CORPUS / "photos" / path) for path in paths]


def joined(results):
    """Each output over all the samples."""
    return [np.concatenate(output) for output in zip(*results, strict=True)]


def outputs(model, samples):
    session = octavo.Session(model, threads=1)
    return joined(session.run(x) for x in samples)


def in_runtime(runtime, path, data, samples):
    return joined(in_peer((f"{runtime}_each", path, [{data: x} for x in samples]))[0])


@pytest.mark.parametrize("name", MODELS)
def test_an_export_is_as_close_to_float_as_the_model(name, tmp_path):
    model = load(name)
    int8 = octavo.quantize_model(model, photos(name, "calib.lst", 20))
    data, path = export(int8, tmp_path).graph.input[0].name, tmp_path / "exported.onnx"
    # Small models have few outputs, and need more samples for a steady figure.
    samples = photos(name, "eval.lst", 400 if MODELS[name][0][1] <= 32 else 40)
    exact = outputs(model, samples)
    results = {"reloaded": outputs(octavo.load(path), samples)}
    for runtime in ("onnxruntime", "openvino")[: 2 if name in CLASSIFIERS else 1]:
        results[runtime] = in_runtime(runtime, path, data, samples)

    own = np.array(list(map(sqnr, outputs(int8, samples), exact)))
    losses = {key: (own - list(map(sqnr, each, exact))).max() for key, each in results.items()}
    print(f"\n{name}: {own.round(1)} dB; lost", {k: f"{loss:.2f}" for k, loss in losses.items()})
    assert max(losses.values()) < 1.5

    layers = int8.nodes(**{data: samples[0].shape})
    in_int8 = sum(layer.multiplies for layer in layers if layer.quantized)
    assert in_int8 >= 0.95 * sum(layer.multiplies for layer in layers)


@pytest.mark.parametrize("name", ["cifar-resnet20-v1", "cifar-resnet20-v2"])
def test_mxnets_int8_checkpoints_export(name, tmp_path):
    int8 = octavo.load(CORPUS / f"mxnet-made/{name}-int8/{name}-int8-symbol.json")
    export(int8, tmp_path)
    samples = photos(f"checkpoints/{name}", "eval.lst", 200)
    (exact,) = outputs(load(f"checkpoints/{name}"), samples)
    (theirs,) = in_runtime("onnxruntime", tmp_path / "exported.onnx", "data", samples)
    assert sqnr(theirs, exact) > sqnr(outputs(int8, samples)[0], exact) - 1.5


@pytest.mark.parametrize("name", CLASSIFIERS)
def test_other_runtimes_use_integer_kernels(name, tmp_path):
    samples = photos(name, "calib.lst", 4)
    export(octavo.quantize_model(load(name), samples, calib_mode="naive"), tmp_path)
    path, theirs, feeds = tmp_path / "exported.onnx", tmp_path / "theirs.onnx", {"data": samples[0]}
    operators, types, _, ratio = in_peer(
        ("fused_operators", path),
        ("openvino_convolution_types", path, feeds),
        ("quantize", path_of(name), theirs, [feeds], "QDQ", "QUInt8"),
        ("time_ratio", path, theirs, feeds, 41),
    )
    print(f"\n{name}: {ratio:.2f} of the time of ONNX Runtime's own INT8 model")
    assert not {"Conv", "FusedConv", "Gemm", "Add"} & set(operators)
    assert set(types) <= {"u8", "i8"}


@pytest.mark.parametrize(
    ("form", "dtype"), [("QDQ", "QUInt8"), ("QDQ", "QInt8"), ("QOperator", "QUInt8")]
)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_onnx_runtimes_own_models_run_in_int8(name, form, dtype, tmp_path):
    path = tmp_path / "theirs.onnx"
    feeds = [{"data": x} for x in photos(name, "calib.lst", 4)]
    in_peer(("quantize", path_of(name), path, feeds, form, dtype))
    model, samples = octavo.load(path), photos(name, "eval.lst", 8)
    assert not {"Convolution", "FullyConnected"} & {node.op for node in model.nodes()}

    (exact,) = outputs(load(name), samples)
    (theirs,) = in_runtime("onnxruntime", path, "data", samples)
    (own,) = outputs(model, samples)
    print(
        f"\n{name} {form}: {sqnr(own, exact):.2f} dB, and {sqnr(theirs, exact):.2f} in ONNX Runtime"
    )
    assert sqnr(own, exact) == pytest.approx(sqnr(theirs, exact), abs=1)
