"""Made tests/data/release with the Octavo of commit 2bd494b. Never run it with a later one.

Those files stand for the ones that users have. Each model is there as its user had it, and in
every form that the release saves, with the release's results in results.npz.
"""

import contextlib
import json
import lzma
import pickle
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import onnx
from onnx import helper, numpy_helper
from PIL import Image

import octavo
from octavo import affine, sym

HERE = Path(__file__).parent
sys.path.insert(0, str(HERE.parent / "python/release"))
from public_names import command_flags, python_names  # noqa: E402

OUT = HERE / "release"
TOKENS, WIDTH, HEADS, WORDS = 8, 16, 2, 40
random = np.random.default_rng(0)


def convolutional():
    def block(x, name, filters, **options):
        x = sym.Convolution(x, num_filter=filters, no_bias=True, name=name, **options)
        return sym.BatchNorm(x, fix_gamma=False, name=f"{name}_bn")

    stem = block(sym.Variable("data"), "stem", 8, kernel=(3, 3), pad=(1, 1))
    stem = sym.Activation(stem, act_type="relu", name="stem_relu")
    x = block(stem, "depthwise", 8, kernel=(3, 3), pad=(1, 1), num_group=8)
    x = block(sym.clip(x, a_min=0, a_max=6, name="relu6"), "pointwise", 8, kernel=(1, 1))
    x = sym.Pooling(x + stem, kernel=(2, 2), stride=(2, 2), pool_type="max", name="pool")
    up = sym.Deconvolution(x, kernel=(2, 2), stride=(2, 2), num_filter=4, name="up")
    x = sym.Concat(sym.Activation(up, act_type="sigmoid", name="gate"), stem, name="join")
    x = sym.Pooling(x, pool_type="avg", global_pool=True, name="mean")
    net = sym.FullyConnected(x, num_hidden=6, name="fc")
    arguments, _, states = net.infer_shape(data=(1, 3, 6, 6))
    names = net.list_arguments() + net.list_auxiliary_states()
    params = {
        name: random.uniform(0.5, 1.5, shape)
        if name.endswith(("gamma", "var"))
        else random.normal(0, 0.3, shape)
        for name, shape in list(zip(names, arguments + states, strict=True))[1:]
    }
    return octavo.Model(net, params)


def transformer(opset, tokens):
    """One masked encoder layer as PyTorch exports it: before opset 17, with its norms in pieces."""
    nodes, constants = [], []

    def constant(value, dtype=np.float32):
        constants.append(numpy_helper.from_array(np.asarray(value, dtype), f"c{len(constants)}"))
        return constants[-1].name

    def op(kind, *inputs, **attributes):
        name = f"/{kind}_{len(nodes)}"
        nodes.append(helper.make_node(kind, inputs, [f"{name}_output_0"], name, **attributes))
        return nodes[-1].output[0]

    def linear(x, fan_in, fan_out):
        product = op("MatMul", x, constant(random.normal(0, fan_in**-0.5, (fan_in, fan_out))))
        return op("Add", constant(random.normal(0, 0.1, fan_out)), product)

    def norm(x):
        gamma, beta = (constant(random.normal(mean, 0.2, WIDTH)) for mean in (1, 0))
        if opset >= 17:
            return op("LayerNormalization", x, gamma, beta, axis=-1)
        x = op("Sub", x, op("ReduceMean", x, axes=[-1]))
        variance = op("ReduceMean", op("Pow", x, constant(2)), axes=[-1])
        x = op("Div", x, op("Sqrt", op("Add", variance, constant(1e-5))))
        return op("Add", op("Mul", x, gamma), beta)

    def heads(x, order):
        shape = constant([0, 0, HEADS, WIDTH // HEADS], np.int64)
        return op("Transpose", op("Reshape", linear(x, WIDTH, WIDTH), shape), perm=order)

    x = op("Gather", constant(random.normal(0, 1, (WORDS, WIDTH))), "input_ids")
    x = norm(op("Add", x, constant(random.normal(0, 0.5, (1, tokens, WIDTH)))))
    mask = op("Cast", op("Unsqueeze", "attention_mask", constant([1, 2], np.int64)), to=1)
    mask = op("Mul", op("Sub", constant(1), mask), constant(-10000))
    scores = op("MatMul", heads(x, [0, 2, 1, 3]), heads(x, [0, 2, 3, 1]))
    scores = op("Add", op("Div", scores, constant((WIDTH // HEADS) ** 0.5)), mask)
    mixed = op("MatMul", op("Softmax", scores, axis=-1), heads(x, [0, 2, 1, 3]))
    mixed = op("Transpose", mixed, perm=[0, 2, 1, 3])
    mixed = op("Reshape", mixed, constant([0, 0, WIDTH], np.int64))
    x = norm(op("Add", linear(mixed, WIDTH, WIDTH), x))
    wide = linear(x, WIDTH, 2 * WIDTH)
    gate = op("Add", op("Erf", op("Div", wide, constant(2**0.5))), constant(1))
    wide = op("Mul", op("Mul", wide, gate), constant(0.5))
    norm(op("Add", linear(wide, 2 * WIDTH, WIDTH), x))
    nodes[-1].output[0] = "hidden"
    port = helper.make_tensor_value_info
    inputs = [port(name, 7, ["batch", tokens]) for name in ("input_ids", "attention_mask")]
    outputs = [port("hidden", 1, ["batch", tokens, WIDTH])]
    graph = helper.make_graph(nodes, "encoder", inputs, outputs, constants)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=8)


def sentences(count, tokens):
    mask = np.arange(tokens) < random.integers(tokens // 2, tokens + 1, (count, 1))
    words = random.integers(1, WORDS, mask.shape)
    return {"input_ids": words * mask, "attention_mask": mask.astype(np.int64)}


def pin_model(name, model, make_data, kept_bytes):
    """With `kept_bytes`, the calibration keeps only some of the samples that it saw."""
    folder, feed, data = OUT / name, make_data(16), make_data(24)
    int8 = octavo.quantize_model(model, data)
    model.save(folder / "float")
    int8.save(folder / "int8")
    int8.save(folder / "qdq.onnx")
    octavo.quantize_model(model, calib_mode="none").save(folder / "dynamic")
    cap = {"max_sample_bytes": kept_bytes} if kept_bytes else {}
    calibration = octavo.calibrate(model, data, **cap)
    calibration.save(saved := folder / "model.calib")
    (folder / "model.calib.xz").write_bytes(lzma.compress(saved.read_bytes()))
    saved.unlink()
    models = {form: octavo.load(folder / form) for form in ("float", "int8", "qdq.onnx", "dynamic")}
    models["calibrated_auto"] = octavo.quantize_model(model, calibration)
    models["calibrated_naive"] = octavo.quantize_model(model, calibration, "naive")
    results = {form: octavo.Session(each).run(feed)[0] for form, each in models.items()}
    np.savez_compressed(folder / "results.npz", **results)
    np.savez_compressed(folder / "inputs.npz", **feed)
    return int8


def pin_objects(int8):
    doubler = octavo.Model(sym.Variable("data") * 2)
    objects = {
        "model": int8,
        "session": octavo.Session(doubler, threads=1),
        "symbol": sym.FullyConnected(sym.Variable("data"), num_hidden=3, name="fc"),
        "calibration": octavo.calibrate(doubler, np.float32([[-1, 0.5], [0, 3]])),
        "preprocess": octavo.Preprocess((3, 8, 8), 10, mean=(1, 2, 3), std=4, bgr=True),
        "error": octavo.Error("a message"),
        "quantized": affine.quantize_per_tensor(np.float32([-1, 0, 2]), 0.5, 3, "quint8"),
    }
    Image.new("RGB", (4, 4), (10, 20, 30)).save(OUT / "photo.png")
    with contextlib.chdir(OUT), mock.patch("os.path.abspath", str):
        objects["images"] = octavo.ImageSet("photo.png", objects["preprocess"])
        (OUT / "objects.pickle").write_bytes(pickle.dumps(objects))

    first, second = random.normal(0, [[1], [2], [3]], (2, 3, 50)).astype(np.float32)
    names = [name for name in affine.__all__ if name.endswith("Observer") and name != "Observer"]
    observers = {name: getattr(affine, name)() for name in [*names, "FakeQuantize"]}
    for observer in observers.values():
        observer(first)
    (OUT / "observers.pickle").write_bytes(pickle.dumps(observers))
    arrays = {"second": second}
    for name, observer in observers.items():
        arrays |= {f"{name}/state/{key}": value for key, value in observer.state_dict().items()}
        observer(second)
        if name != "RecordingObserver":
            arrays[f"{name}/scale"], arrays[f"{name}/zero_point"] = observer.calculate_qparams()
    np.savez_compressed(OUT / "observers.npz", **arrays)


def main():
    for name in ("convolutional", "encoder13", "encoder17"):
        (OUT / name).mkdir(parents=True, exist_ok=True)

    def images(count):
        return {"data": random.normal(0, 1, (count, 3, 6, 6)).astype(np.float32)}

    pin_objects(pin_model("convolutional", convolutional(), images, 12 * 3 * 6 * 6 * 4))
    # With as many tokens as channels, only its figures tell which axis a statistic is of.
    for opset, tokens, kept_bytes in ((13, TOKENS, None), (17, WIDTH, 12 * 2 * WIDTH * 8)):
        path = OUT / f"encoder{opset}/source.onnx"
        onnx.save(transformer(opset, tokens), path)
        pin_model(
            path.parent.name, octavo.load(path), lambda n, t=tokens: sentences(n, t), kept_bytes
        )
    names = {"python": python_names(), "commands": command_flags()}
    lines = [
        f'"{part}": {{\n'
        + ",\n".join(f"{json.dumps(k)}: {json.dumps(v)}" for k, v in found.items())
        for part, found in names.items()
    ]
    (OUT / "names.json").write_text("{" + "\n},\n".join(lines) + "\n}}\n")


main()
