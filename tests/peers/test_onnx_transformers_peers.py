"""Transformers and their operators, read and written, beside ONNX Runtime and PyTorch."""

import itertools
import subprocess
from pathlib import Path

import numpy as np
import pytest
from onnx_support import attempt_in_peer, failures

import octavo
from tools.peers import peer_variables, runtimes_python

# isort: split
from onnx_models import assert_close, export, load, model_with_feeds, node, random, run, sqnr

BATCH, TOKENS, WIDTH, HEADS = 3, 5, 16, 2
LENGTHS = np.int32([5, 2, 3])
RIGHT_PADDED = (np.arange(TOKENS) < LENGTHS[:, None]).astype(np.int32)


def tokens(seed=0, count=TOKENS, width=WIDTH):
    return random(BATCH, count, width, seed=seed)


def heads(seed, count=TOKENS, number=HEADS):
    return random(BATCH, number, count, WIDTH // HEADS, seed=seed)


def codes(dtype, *shape):
    """Small enough for ONNX Runtime's own sums to be exact on any CPU."""
    return (random(*shape) * 50 + (60 if dtype == np.uint8 else 0)).astype(dtype)


def case(op, inputs, feeds, outputs="y", opset=17, constants=None, **attributes):
    """`inputs` lists the slots. Those that have no array are left out."""
    constants = constants or {}
    given = " ".join(name if name in feeds | constants else "-" for name in inputs.split())
    domain, _, op = op.rpartition(".")
    step = node(op, given.rstrip(" -"), outputs, domain=domain, **attributes)
    name = f"{op} { ({key: np.shape(value) for key, value in feeds.items()}) } {attributes}"
    proto = model_with_feeds([step], feeds, outputs.replace("-", ""), opset, **constants)
    return name, proto, feeds


def masks():
    yield from (
        {},
        {"mask": LENGTHS},
        {"mask": RIGHT_PADDED},
        {"mask": RIGHT_PADDED[:, ::-1].copy()},
    )
    yield {
        "mask": (random(BATCH, TOKENS, TOKENS) > -0.5).astype(np.int32)
        | np.eye(TOKENS, dtype=np.int32)
    }


def fused_attention_cases():
    op, slots = "com.microsoft.Attention", "x w b mask past bias"
    weights = {"w": random(WIDTH, 3 * WIDTH), "b": random(3 * WIDTH)}
    common = {"constants": weights, "num_heads": HEADS}
    bounds = {"mask": np.int32([5, 4, 3, 0, 2, 1])}
    for mask, causal in itertools.product([*masks(), bounds], [0, 1]):
        yield case(op, slots, {"x": tokens(), **mask}, unidirectional=causal, **common)
    bias = {"bias": random(1, HEADS, TOKENS, TOKENS), "mask": RIGHT_PADDED}
    yield case(op, slots, {"x": tokens(), **bias}, scale=0.7, mask_filter_value=-2.0, **common)
    yield case(op, slots, {"x": tokens()}, qkv_hidden_sizes=[12, 12, 24], **common)
    past = {"past": np.stack([heads(1, 4), heads(2, 4)])}
    yield case(op, slots, {"x": tokens(), **past}, "y present", unidirectional=1, **common)

    op, slots = "com.microsoft.MultiHeadAttention", "q k v b mask bias past_k past_v"
    feeds = {"q": tokens(1), "k": tokens(2), "v": tokens(3)}
    common = {"constants": {"b": random(3 * WIDTH)}, "num_heads": HEADS}
    for mask, causal in itertools.product(masks(), [0, 1]):
        yield case(op, slots, feeds | mask, unidirectional=causal, **common)
    yield case(op, slots, feeds | bias, scale=0.7, **common)
    yield case(op, slots, feeds | {"k": tokens(2, 7), "v": tokens(3, 7, 6)}, num_heads=HEADS)
    yield case(op, slots, feeds | {"k": heads(2, 7), "v": heads(3, 7)}, **common)
    past = {"past_k": heads(4, 2), "past_v": heads(5, 2)}
    yield case(op, slots, feeds | past, "y keys values", unidirectional=1, **common)


def standard_attention_cases():
    slots = "q k v mask past_k past_v counts"
    feeds = {"q": heads(1, 4, 4), "k": heads(2), "v": heads(3)}
    blind = random(BATCH, 1, 4, TOKENS) > 0
    blind[1, 0, 2] = False
    for mask, causal in itertools.product([blind, random(4, TOKENS)], [0, 1]):
        yield case("Attention", slots, feeds | {"mask": mask}, opset=23, is_causal=causal)
    for mode in range(4):
        given = feeds | {"mask": random(4, TOKENS)}
        yield case(
            "Attention", slots, given, "y - - qk", 23, softcap=0.5, qk_matmul_output_mode=mode
        )
    for causal in (0, 1):
        counted = feeds | {"counts": LENGTHS.astype(np.int64)}
        yield case("Attention", slots, counted, opset=24, is_causal=causal)
    for window in ({"is_causal": 1}, {"right_window_size": 1}):
        yield case("Attention", slots, feeds, opset=25, left_window_size=1, **window)
    past = {"past_k": heads(4, 2), "past_v": heads(5, 2)}
    yield case("Attention", slots, feeds | past, "y keys values", 23, is_causal=1)


def rotary_cases():
    places = {"at": np.arange(BATCH * TOKENS).reshape(BATCH, TOKENS) % 9}
    for interleaved, rotated, x in itertools.product([0, 1], [0, 4], [tokens(), heads(0)]):
        pairs = (rotated or WIDTH // HEADS) // 2
        common = {"constants": {"cos": random(9, pairs), "sin": random(9, pairs, seed=1)}}
        common |= {"interleaved": interleaved, "rotary_embedding_dim": rotated}
        yield case(
            "RotaryEmbedding",
            "x cos sin at",
            {"x": x, **places},
            opset=23,
            num_heads=HEADS,
            **common,
        )
        common["num_heads"] = HEADS if rotated else 0
        for at in (places, {"at": np.int64([3])}):
            yield case("com.microsoft.RotaryEmbedding", "x at cos sin", {"x": x, **at}, **common)


def fusion_cases():
    vectors = {name: random(WIDTH, seed=i) for i, name in enumerate(["gamma", "beta", "bias"])}
    gamma = {"gamma": vectors["gamma"]}
    for skip, constants in ((tokens(1), vectors), (random(TOKENS, WIDTH), gamma)):
        feeds = {"x": tokens(), "skip": skip}
        op = "com.microsoft.SkipLayerNormalization"
        yield case(op, "x skip gamma beta bias", feeds, "y - - sum", constants=constants)
        op = "com.microsoft.SkipSimplifiedLayerNormalization"
        yield case(op, "x skip gamma bias", feeds, "y - - sum", constants=constants, epsilon=0.1)
    x = {"x": 4 * tokens()}
    yield case("SimplifiedLayerNormalization", "x gamma", x, "y factor", constants=gamma)
    wide = {"gamma": random(TOKENS, WIDTH)}
    yield case("SimplifiedLayerNormalization", "x gamma", x, constants=wide, axis=1, epsilon=0.1)
    for op in ("Gelu", "FastGelu", "QuickGelu"):
        yield case(f"com.microsoft.{op}", "x", x)
    for op in ("BiasGelu", "FastGelu"):
        yield case(f"com.microsoft.{op}", "x bias", x, constants=vectors)
    yield case("com.microsoft.QuickGelu", "x", x, alpha=0.5)

    cubes = {"a": random(3, 3, 3, 3), "b": random(3, 3, 3, 3, seed=1)}
    for flags in itertools.product([0, 1], repeat=4):
        names = ["transA", "transB", "transBatchA", "transBatchB"]
        yield case(
            "com.microsoft.FusedMatMul",
            "a b",
            cubes,
            alpha=0.5,
            **dict(zip(names, flags, strict=True)),
        )
    layer = {"w": random(WIDTH, WIDTH), "bias": vectors["bias"]}
    for extra in ({"activation": "Tanh"}, {"activation": "LeakyRelu", "activation_alpha": 0.3}):
        yield case(
            "com.microsoft.FusedGemm", "x w bias", {"x": tokens()[0]}, constants=layer, **extra
        )

    slots = "ids segments words places kinds gamma beta mask at"
    ids = np.arange(BATCH * TOKENS, dtype=np.int32).reshape(BATCH, TOKENS)
    tables = {"words": random(20, WIDTH), "places": random(9, WIDTH), **vectors}
    op, outputs = "com.microsoft.EmbedLayerNormalization", "y lengths sum"
    for extra in ({}, {"mask": RIGHT_PADDED[:, ::-1].copy()}, {"at": ids[1:2] % 9}):
        yield case(op, slots, {"ids": ids, **extra}, outputs, constants=tables)
    feeds = {"ids": ids, "segments": ids % 2, "mask": RIGHT_PADDED, "at": ids % 7}
    yield case(op, slots, feeds, outputs, constants={"kinds": random(2, WIDTH), **tables})


def integer_cases():
    halves = np.arange(-100, 411, dtype=np.float32) / 2
    for x in (tokens(), np.abs(tokens()), 0 * tokens(), halves):
        yield case("DynamicQuantizeLinear", "x", {"x": x}, "y scale zero")
    for dtype, columns in itertools.product([np.uint8, np.int8], [(), (3 * WIDTH,)]):
        weights = {"w": codes(dtype, WIDTH, 3 * WIDTH), "b": random(3 * WIDTH)}
        weights |= {"w_scale": (2 + random(*columns)) / 100, "w_zero": codes(dtype, *columns)}
        op = "com.microsoft.DynamicQuantizeMatMul"
        yield case(op, "x w w_scale w_zero b", {"x": tokens()}, constants=weights)
        feeds = {"x": codes(np.uint8, BATCH, TOKENS, WIDTH)}
        feeds |= {"scale": np.array(0.01, np.float32), "zero": np.array(55, np.uint8)}
        op = "com.microsoft.MatMulIntegerToFloat"
        yield case(op, "x w scale w_scale zero w_zero b", feeds, constants=weights)
        slots, feeds = "x w b scale w_scale mask zero w_zero", feeds | {"mask": LENGTHS}
        yield case("com.microsoft.QAttention", slots, feeds, constants=weights, num_heads=HEADS)
    for image, kernel, window in (
        ((2, 4, 9, 11), (7, 4, 3, 3), {"pads": [1, 0, 2, 1], "dilations": [2, 1]}),
        ((2, 4, 9, 11), (6, 2, 2, 3), {"group": 2, "strides": [2, 1], "auto_pad": "SAME_LOWER"}),
        ((1, 3, 70), (3, 1, 5), {"group": 3}),
        ((1, 1, 4, 5, 6), (2, 1, 3, 2, 1), {"pads": [1, 1, 0, 1, 0, 0]}),
    ):
        constants = {"w": codes(np.uint8, *kernel), "zero": np.uint8(40), "w_zero": np.uint8(70)}
        feeds = {"x": codes(np.uint8, *image)}
        yield case("ConvInteger", "x w zero w_zero", feeds, constants=constants, **window)


def all_agree(outputs, expected):
    for actual, wanted in zip(outputs, expected, strict=True):
        assert actual.dtype == wanted.dtype
        assert_close(actual, wanted, 1e-4 if wanted.dtype == np.float32 else 0)


@pytest.mark.parametrize(
    "cases",
    [fused_attention_cases, standard_attention_cases, rotary_cases, fusion_cases, integer_cases],
)
def test_operators_beside_onnx_runtime(cases, tmp_path):
    names, originals, exports, own = [], [], [], []
    for number, (name, proto, feeds) in enumerate(cases()):
        model = load(proto, tmp_path)
        names.append(f"{number} {name}")
        own.append(run(model, feeds))
        originals.append(("onnxruntime", proto.SerializeToString(), feeds))
        exports.append(("onnxruntime", export(model, tmp_path).SerializeToString(), feeds))
    assert failures(names, all_agree, attempt_in_peer(originals), own) == {}
    assert failures(names, all_agree, attempt_in_peer(exports), own) == {}


@pytest.fixture(scope="module")
def encoders(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoders")
    script = Path(__file__).with_name("write_encoders.py")
    subprocess.run([runtimes_python(), script, folder], env=peer_variables(), check=True)
    return sorted(folder.glob("*.onnx"))


def test_encoders_as_pytorch_and_onnx_runtime_write_them(encoders):
    assert len(encoders) == 22
    ratios = {}
    for path in encoders:
        feeds = dict(np.load(path.with_suffix(".npz")))
        expected = feeds.pop("expected")
        model = octavo.load(path)
        ratios[path.stem] = sqnr(run(model, feeds)[0], expected)
        if "input_ids" in feeds:
            (empty,) = run(model, {name: array[:1, :0] for name, array in feeds.items()})
            assert empty.shape == (1, 0, expected.shape[2])
    # The last bit of a float decides some codes, and the layers after them feel that.
    assert {n: r for n, r in ratios.items() if not r > (40 if "dynamic" in n else 90)} == {}


def test_quantized_encoders_pack_their_tokens_and_leave_within_2_db(encoders, tmp_path):
    names, jobs, wanted = [], [], []
    for path in [path for path in encoders if "dynamic" not in path.stem]:
        feeds = dict(np.load(path.with_suffix(".npz")))
        expected = feeds.pop("expected")
        model = octavo.load(path)
        feeds = {port.name: feeds[port.name].astype(port.dtype) for port in model.inputs}
        real = feeds["attention_mask"] > 0 if "attention_mask" in feeds else ...
        int8 = octavo.quantize_model(model, [feeds], calib_mode="minmax")
        kernels = [step.kernel for step in octavo.Session(int8).profile(feeds, repeats=1).layers]
        assert kernels.count("highway:attention_int16") == 2, path.stem
        (own,) = run(int8, feeds)
        assert real is ... or not own[~real].any(), path.stem
        for peer in ("onnxruntime_each", "openvino_each"):
            names.append(f"{path.stem} in {peer}")
            jobs.append((peer, export(int8, tmp_path).SerializeToString(), [feeds]))
            wanted.append((real, expected[real], sqnr(own[real], expected[real])))

    def is_as_close(results, given):
        real, expected, own = given
        assert own > 33
        assert sqnr(results[0][0][real], expected) > own - 2

    assert failures(names, is_as_close, attempt_in_peer(jobs), wanted) == {}
