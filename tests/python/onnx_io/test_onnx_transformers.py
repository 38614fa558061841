"""The operators of transformers beside NumPy, where ONNX's node tests leave gaps."""

import numpy as np
import onnx
import pytest
from onnx_models import (
    assert_close,
    export,
    load,
    model_with_feeds,
    node,
    operators,
    random,
    reference,
    run,
)

import octavo
from octavo import sym

SIZES = dict(zip("abcdhijkq", [2, 3, 4, 5, 3, 4, 6, 7, 2], strict=True))


def codes(dtype, *shape, seed=0):
    limits = np.iinfo(dtype)
    generator = np.random.default_rng([seed, *shape])
    return generator.integers(limits.min, limits.max, shape, dtype, endpoint=True)


@pytest.mark.parametrize("constant_at", [None, 0, -1])
@pytest.mark.parametrize(
    "equation",
    [
        "bhqd,bhkd->bhqk",
        "bqhd,bkhd->bhqk",
        "bhqk,bkhd->bqhd",
        "bhid,ijd->bhij",
        "bid,dhk->bihk",
        "bihk,hkd->bid",
        "abc,dj->jacbd",
        "abcd,bdij->iajc",
        "ij,j",
        "j,jk",
        "ab,ab->",
        "kj,ji",
        "ij, jk, kd -> di",
        "iii,ij->j",
        "aiji,jk->kai",
        "...ij,...jk",
        "i...,i...->...",
        "...d,dk->...k",
    ],
)
def test_einsum(equation, constant_at, tmp_path):
    terms = equation.replace(" ", "").partition("->")[0].split(",")
    terms = [term.replace("...", "b" if i else "ab") for i, term in enumerate(terms)]
    arrays = {f"x{i}": random(*map(SIZES.get, term), seed=i) for i, term in enumerate(terms)}
    feeds = dict(arrays)
    held = [] if constant_at is None else [list(arrays)[constant_at]]
    constants = {name: feeds.pop(name) for name in held}
    step = node("Einsum", " ".join(arrays), "y", equation=equation)
    model = load(model_with_feeds([step], feeds, **constants), tmp_path)
    expected = np.einsum(equation, *arrays.values())
    assert_close(run(model, feeds)[0], expected)
    assert_close(reference(export(model, tmp_path), feeds)[0], expected)


def test_einsum_broadcasts_and_sums_integers(tmp_path):
    for dtype in (np.float32, np.int64):
        feeds = {
            "a": codes(np.int8, 1, 3, 1).astype(dtype),
            "b": codes(np.int8, 2, 4, 5).astype(dtype),
        }
        step = node("Einsum", "a b", "y", equation="bij,bjk->bik")
        (y,) = run(load(model_with_feeds([step], feeds, open_sizes=False), tmp_path), feeds)
        np.testing.assert_array_equal(y, np.einsum("bij,bjk->bik", *feeds.values()), strict=True)


def test_einsum_with_weights_is_a_layer(tmp_path):
    step = node("Einsum", "x w", "y", equation="bsd,dhk->bshk")
    model = load(model_with_feeds([step], {"x": random(2, 3, 8)}, w=random(8, 2, 4)), tmp_path)
    assert operators(model) == ["FullyConnected", "Reshape"]


@pytest.mark.parametrize(
    "equation", ["ij,jk", "i", "ijk", "i1", "ij->k", "ij->ii", "i..j", "......"]
)
def test_a_bad_equation_is_named(equation, tmp_path):
    proto = model_with_feeds([node("Einsum", "x", "y", equation=equation)], {"x": random(2, 3)})
    with pytest.raises(octavo.Error, match=r"Einsum.*the equation"):
        load(proto, tmp_path)


@pytest.mark.parametrize("constant", [False, True])
@pytest.mark.parametrize("a_type", [np.uint8, np.int8])
@pytest.mark.parametrize("b_type", [np.uint8, np.int8])
@pytest.mark.parametrize(
    "shapes",
    [
        [(2, 67, 131), (131, 75), (), (75,)],
        [(8, 5), (5, 33), (8,), ()],
        [(2, 1, 3, 7), (3, 7, 17), (2, 1, 3, 1), (3, 1, 17)],
        [(9,), (2, 9, 4), (), ()],
        [(3, 9), (9,), (1,), (1,)],
        [(3, 0), (0, 4), (), ()],
    ],
    ids=str,
)
def test_matmul_integer_is_exact(shapes, a_type, b_type, constant, tmp_path):
    types = [a_type, b_type] * 2
    a, b, a_zero, b_zero = (
        codes(t, *s, seed=i) for i, (t, s) in enumerate(zip(types, shapes, strict=True))
    )
    feeds, weights = {"a": a, "a_zero": a_zero}, {"b": b, "b_zero": b_zero}
    feeds, weights = (feeds, weights) if constant else (feeds | weights, {})
    proto = model_with_feeds([node("MatMulInteger", "a b a_zero b_zero", "y")], feeds, **weights)
    by_row = a_zero[:, None] if a_zero.ndim == 1 else a_zero
    expected = (a.astype(np.int32) - by_row) @ (b.astype(np.int32) - b_zero)
    (y,) = octavo.Session(load(proto, tmp_path), threads=2).run(feeds)
    np.testing.assert_array_equal(y, expected, strict=True)


def test_matmul_integer_neither_saturates_nor_rounds(tmp_path):
    feeds = {"a": np.full((1, 4099), 255, np.uint8)}
    step = node("MatMulInteger", "a b", "y")
    proto = model_with_feeds([step], feeds, b=np.full((4099, 1), 127, np.int8))
    assert run(load(proto, tmp_path), feeds)[0].item() == 4099 * 255 * 127


def test_conv_integer_takes_a_zero_point_for_each_filter(tmp_path):
    x, w, w_zero = codes(np.uint8, 2, 3, 9), codes(np.int8, 4, 3, 3), codes(np.int8, 4)
    step = node("ConvInteger", "x w x_zero w_zero", "y", pads=[1, 1])
    proto = model_with_feeds([step], {"x": x}, w=w, x_zero=np.uint8(77), w_zero=w_zero)
    padded = np.pad(x.astype(np.int32) - 77, [(0, 0), (0, 0), (1, 1)])
    windows = np.lib.stride_tricks.sliding_window_view(padded, 3, axis=2)
    expected = np.einsum("ncxk,fck->nfx", windows, w.astype(np.int32) - w_zero[:, None, None])
    np.testing.assert_array_equal(run(load(proto, tmp_path), {"x": x})[0], expected, strict=True)


def test_rms_norm_along_any_axis(tmp_path):
    x = random(3, 5, 37)
    for axis in (1, -1):
        gamma = random(x.shape[axis])
        net = sym.RMSNorm(sym.var("data", shape=x.shape), axis=axis, eps=0.01, name="norm")
        model = octavo.Model(net, {"norm_gamma": gamma})
        lines = x.swapaxes(axis, -1)
        expected = lines / np.sqrt(np.square(lines).mean(-1, keepdims=True) + 0.01) * gamma
        assert_close(run(model, x)[0], expected.swapaxes(axis, -1))
        assert_close(
            reference(export(model, tmp_path), {"data": x})[0], expected.swapaxes(axis, -1)
        )


def small_encoder(folder):
    """Two tables, a layer of attention, and the sum over the tokens."""
    nodes = [
        node("Gather", "words ids", "x", name="embed"),
        node("Shape", "ids", "shape"),
        node("Gather", "shape one", "length"),
        node("Range", "zero length one", "places"),
        node("Gather", "positions places", "p"),
        node("Add", "x p", "e"),
        node("LayerNormalization", "e gamma", "n"),
        node("MatMul", "n w", "q"),
        node("Attention", "q n n", "a", q_num_heads=2, kv_num_heads=2),
        node("ReduceSum", "a axes", "y", keepdims=0),
    ]
    constants = {"words": random(20, 8), "positions": random(6, 8), "w": random(8, 8)}
    constants |= {"gamma": random(8), "zero": 0, "one": 1, "axes": [1]}
    proto = model_with_feeds(nodes, {"ids": np.int64([[1]])}, "a y", opset=23, **constants)
    return load(proto, folder)


def test_ids_may_be_int32(tmp_path):
    model, ids = small_encoder(tmp_path), np.int64([[3, 19, 0]])
    wide, narrow = (run(model, {"ids": each})[0] for each in (ids, ids.astype(np.int32)))
    np.testing.assert_array_equal(narrow, wide)


@pytest.mark.parametrize("bad", [20, -21, 2**40])
def test_an_id_outside_the_table_names_the_input(bad, tmp_path):
    message = (
        f"'embed'.*index {bad} is out of range for a length of 20; it comes from the input 'ids'"
    )
    with pytest.raises(octavo.Error, match=message):
        run(small_encoder(tmp_path), {"ids": np.int64([[3, bad]])})


def test_a_text_longer_than_the_positions_names_the_input(tmp_path):
    with pytest.raises(octavo.Error, match=r"index 6 .* length of 6; .* shape of the input 'ids'"):
        run(small_encoder(tmp_path), {"ids": np.ones((1, 7), np.int64)})


def test_a_text_of_no_tokens(tmp_path):
    tokens, total = run(small_encoder(tmp_path), {"ids": np.zeros((1, 0), np.int64)})
    assert tokens.shape == (1, 0, 8)
    np.testing.assert_array_equal(total, np.zeros((1, 8)))


@pytest.mark.parametrize("allowzero", [0, 1])
@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [([1, 1], [1, -1], (1, 1, 0, 1, 8)), ([1, 1], [-1, 4], (1, 1, 0, 2, 4))],
)
def test_a_computed_length_of_zero_is_a_length(before, after, expected, allowzero, tmp_path):
    nodes = [
        node("Shape", "x", "length", start=0, end=1),
        node("Concat", "before length after", "shape", axis=0),
        node("Reshape", "x shape", "y", allowzero=allowzero),
    ]
    feeds = {"x": random(0, 8)}
    model = load(model_with_feeds(nodes, feeds, before=before, after=after), tmp_path)
    assert run(model, feeds)[0].shape == expected


def test_a_position_outside_the_rotary_table_names_the_input(tmp_path):
    feeds = {"x": random(1, 2, 2, 4), "at": np.int64([[0, 5]])}
    step = node("RotaryEmbedding", "x cos sin at", "y")
    proto = model_with_feeds([step], feeds, opset=23, cos=random(5, 2), sin=random(5, 2))
    with pytest.raises(octavo.Error, match=r"index 5 .* the input 'at'"):
        run(load(proto, tmp_path), feeds)


def test_the_sum_of_a_skip_is_computed_once(tmp_path):
    step = node("SkipLayerNormalization", "x skip gamma", "y - - sum", domain="com.microsoft")
    feeds = {"x": random(1, 2, 4), "skip": random(1, 2, 4, seed=1)}
    model = load(model_with_feeds([step], feeds, "y sum", gamma=random(4)), tmp_path)
    assert operators(model) == ["broadcast_add", "LayerNorm"]


def test_attention_reads_the_sizes_that_the_file_notes(tmp_path):
    feeds = {"x": random(2, 3, 8), "like": random(2, 2, 3, 4)}
    nodes = [
        node("Shape", "like", "shape"),
        node("Reshape", "x shape", "q"),
        node("Attention", "q q q", "y"),
    ]
    proto = model_with_feeds(nodes, feeds, opset=23)
    (expected,) = reference(proto, feeds)
    assert_close(run(load(proto, tmp_path), feeds)[0], expected)
    noted = onnx.helper.make_tensor_value_info("q", onnx.TensorProto.FLOAT, ["n", 2, "s", 4])
    proto.graph.value_info.append(noted)
    model = load(proto, tmp_path)
    assert_close(run(model, feeds)[0], expected)
    assert operators(model)[2:] == [
        "transpose",
        "_npi_matmul",
        "_mul_scalar",
        "softmax",
        "_npi_matmul",
    ]
