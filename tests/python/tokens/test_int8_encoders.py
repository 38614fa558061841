"""What an INT8 transformer promises: closeness, indifference to padding, and a way out."""

import functools

import numpy as np
import pytest
from encoders import LOWEST, WIDTH, WORDS, Encoder, batch, calibration, steps
from onnx import numpy_helper

import octavo
from tests.python.onnx_io.onnx_models import (
    export,
    model_of,
    node,
    operators,
    random,
    reference,
    run,
    sqnr,
)

FEEDS = batch([23, 8, 31, 17], seed=99)
REAL = FEEDS["mask"] > 0


@functools.cache
def quantized(calibrated=False, **spelling):
    model = Encoder(**spelling).model()
    if calibrated:
        return octavo.quantize_model(model, calibration())
    return octavo.quantize_model(model, calib_mode="none")


def closeness(result, **spelling):
    return sqnr(result[REAL], reference(Encoder(**spelling).proto, FEEDS)[0][REAL])


def test_no_data_is_needed():
    int8 = quantized()
    assert operators(int8).count("quantized_token_fully_connected") == 12
    assert operators(int8).count("quantized_take") == 2
    assert closeness(run(int8, FEEDS)[0]) > 38.8


def test_loud_channels_are_balanced():
    plain = closeness(run(quantized(loudness=60), FEEDS)[0], loudness=60)
    tuned = closeness(run(quantized(True, loudness=60), FEEDS)[0], loudness=60)
    assert plain < 19
    assert tuned > 40
    first, *later = quantized(True, loudness=60).report.steps
    balancing = next(step for step in later if step.name == "shift and scale")
    assert balancing.kept
    assert balancing.sqnr_db > first.sqnr_db + 15


@pytest.mark.parametrize(
    "spelling",
    [
        {},
        {"calibrated": True, "loudness": 60},
        {"mask": "selected", "hiding": -np.inf, "written_out": True},
        {"mask": "expanded", "hiding": LOWEST, "heads": "joined"},
        {"causal": True, "mask": "boolean", "hiding": -1e9},
        {"heads": "time first"},
    ],
    ids=str,
)
@pytest.mark.parametrize("length", [11, 53])
def test_a_texts_bits_depend_on_neither_batch_padding_nor_threads(spelling, length):
    int8 = quantized(**spelling)
    alone = run(int8, batch([length]))[0][0]
    # The last has more tokens than go through the layers together.
    for lengths in ([length], [40, length, 0, 3], [60] * 6 + [length] + [45] * 8):
        for left, threads in ((False, 1), (True, 2)):
            feeds = batch(lengths, 64, left)
            (y,) = octavo.Session(int8, threads=threads).run(feeds)
            row = lengths.index(length)
            np.testing.assert_array_equal(y[row][feeds["mask"][row] > 0], alone)


def test_the_stream_after_a_patch_embedding_stays_float():
    """A position holds 300 in one channel, which one range for the stream cannot bear."""
    places = np.zeros((16, 24), np.float32)
    places[0, 5] = 300
    nodes = [
        node("Conv", "x patch", "map", strides=[4, 4]),
        node("Reshape", "map flat", "columns"),
        node("Transpose", "columns", "tokens", perm=[0, 2, 1]),
        node("Add", "tokens places", "stream"),
        node("LayerNormalization", "stream gamma", "normal"),
        node("MatMul", "normal dense", "y"),
    ]
    weights = {"patch": random(24, 3, 4, 4), "dense": random(24, 24), "gamma": random(24) + 2}
    proto = model_of(
        nodes, {"x": ["n", 3, 16, 16]}, opset=17, flat=[0, 24, 16], places=places, **weights
    )
    samples = [random(4, 3, 16, 16, seed=seed) for seed in range(4)]
    int8 = octavo.quantize_model(
        octavo.load(proto.SerializeToString()), samples, calib_mode="minmax"
    )
    assert "quantized_conv" in operators(int8)
    feeds = {"x": random(2, 3, 16, 16)}
    assert sqnr(run(int8, feeds)[0], reference(proto, feeds)[0]) > 39.3


@pytest.mark.parametrize(
    "spelling",
    [{}, {"result": "viewed"}, {"position_bias": True}, {"heads": "time first"}],
    ids=str,
)
def test_padded_places_hold_zeros(spelling):
    (y,) = run(quantized(**spelling), FEEDS)
    assert not y[~REAL].any()
    assert y[REAL].any(axis=1).all()


@pytest.mark.parametrize(
    ("shape", "operator"),
    [((2, 5, 24), "quantized_token_fully_connected"), ((2, 5, 5, 24), "quantized_fully_connected")],
)
def test_the_pixels_of_a_map_share_one_range(shape, operator):
    proto = model_of([node("MatMul", "x dense", "y")], {"x": shape}, dense=random(24, 24))
    int8 = octavo.quantize_model(octavo.load(proto.SerializeToString()), [random(*shape)])
    assert operator in operators(int8)


def test_a_reader_of_padded_places_gets_them():
    expected = reference(Encoder(result="unmasked mean").proto, FEEDS)[0]
    assert sqnr(run(quantized(result="unmasked mean"), FEEDS)[0], expected) > 39.6


def test_pooling_in_the_model_gives_what_pooling_after_it_does():
    (tokens,) = run(quantized(), FEEDS)
    np.testing.assert_array_equal(run(quantized(result="first"), FEEDS)[0], tokens[:, 0])
    mean = tokens.sum(1) / REAL.sum(1, keepdims=True)
    np.testing.assert_allclose(run(quantized(result="mean"), FEEDS)[0], mean, atol=1e-5)


def test_the_last_layer_computes_only_the_token_that_is_read():
    def multiplies(result):
        return sum(step.multiplies for step in steps(quantized(result=result), batch([20])))

    # Its key and value are for every token. Its query, products and other layers are for one.
    each_token = 2 * WIDTH * WIDTH + 2 * WIDTH * 48 + 2 * WIDTH * 20
    assert multiplies("tokens") - multiplies("first") == 19 * each_token


def test_no_tokens_and_no_texts():
    for shape in ((2, 0), (0, 5)):
        feeds = dict.fromkeys(["ids", "mask"], np.zeros(shape, np.int64))
        assert run(quantized(), feeds)[0].shape == (*shape, WIDTH)


def test_an_id_outside_the_int8_table_names_the_input():
    feeds = batch([4])
    feeds["ids"][0, 2] = WORDS
    with pytest.raises(octavo.Error, match=f"{WORDS}.*'ids'|'ids'.*{WORDS}"):
        run(quantized(), feeds)


def test_an_excluded_layer_stays_float():
    encoder = Encoder()
    name = next(node.name for node in encoder.nodes if node.op_type == "MatMul")
    int8 = octavo.quantize_model(encoder.model(), calib_mode="none", excluded_sym_names=[name])
    assert operators(int8).count("FullyConnected") == 1
    assert closeness(run(int8, FEEDS)[0]) > 39


@pytest.mark.parametrize("file", ["int8-symbol.json", "int8.onnx"])
@pytest.mark.parametrize(
    "spelling", [{"calibrated": True, "loudness": 60}, {"mask": "none"}], ids=str
)
def test_a_saved_model_comes_back_with_its_kernels(file, spelling, tmp_path):
    int8 = quantized(**spelling)
    int8.save(tmp_path / file)
    loaded = octavo.load(tmp_path / file)
    np.testing.assert_allclose(run(loaded, FEEDS)[0], run(int8, FEEDS)[0], atol=1e-5)
    for kernel in ("highway:token_int8", "highway:attention_int16"):
        counts = [[step.kernel for step in steps(m, FEEDS)].count(kernel) for m in (int8, loaded)]
        assert counts[0] == counts[1] > 0


def test_the_export_is_standard_and_obeys_the_pair_rule(tmp_path):
    int8 = quantized(True, loudness=60)
    proto = export(int8, tmp_path)
    assert {step.domain for step in proto.graph.node} == {""}
    stored = {tensor.name: numpy_helper.to_array(tensor) for tensor in proto.graph.initializer}
    products = [step for step in proto.graph.node if step.op_type == "MatMulInteger"]
    assert len(products) == 12
    assert len({step.input[0] for step in products}) == 8
    for step in products:
        weights = stored[step.input[1]].astype(int)
        assert np.abs(weights[0::2] + weights[1::2]).max() <= 128
    own = closeness(run(int8, FEEDS)[0], loudness=60)
    assert closeness(reference(proto, FEEDS)[0], loudness=60) == pytest.approx(own, abs=0.3)
