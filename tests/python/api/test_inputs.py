"""The package takes what NumPy users really pass."""

import pickle
import tracemalloc

import numpy as np
import pytest
from PIL import Image

import octavo


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__ = array.__dlpack__
        self.__dlpack_device__ = array.__dlpack_device__


class OnlyArray:
    def __init__(self, array):
        self.array = array

    def __array__(self, dtype=None, copy=None):
        return self.array


def read_only(x):
    x = x.copy()
    x.flags.writeable = False
    return x


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1).reshape(x.shape)


FORMS = [
    np.float64,
    np.asfortranarray,
    lambda x: np.repeat(x, 2, axis=3)[..., ::2],
    lambda x: x.astype(">f4"),
    np.ndarray.tolist,
    read_only,
    unaligned,
    OnlyDlpack,
    OnlyArray,
]


def fingerprint(model, data):
    return pickle.dumps(octavo.quantize_model(model, data, calib_mode="naive", threads=1))


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_an_array_gives_the_same_result(model, images, form):
    session = octavo.Session(model, threads=1)
    np.testing.assert_array_equal(session.run(form(images))[0], session.run({"data": images})[0])
    assert fingerprint(model, [form(images)]) == fingerprint(model, images)


@pytest.mark.parametrize("value", ["photo.jpg", None, np.zeros((1, 3, 8, 8), complex), [[1], []]])
def test_what_is_no_array_is_refused_by_name(model, value):
    with pytest.raises(octavo.Error, match="'data'"):
        octavo.Session(model).run({"data": value})


def test_contiguous_float32_is_not_copied(model):
    session, big = octavo.Session(model), read_only(np.zeros((1, 3, 300, 300), np.float32))
    tracemalloc.start()
    session.run(big)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < big.nbytes / 10


def test_a_model_keeps_its_own_weights():
    weight = np.ones((1, 2), np.float32)
    net = octavo.sym.FullyConnected(octavo.sym.var("x"), num_hidden=1, no_bias=True, name="fc")
    model = octavo.Model(net, {"arg:fc_weight": weight})
    weight[:] = 5
    assert octavo.Session(model).run([[1, 2]])[0] == 3
    assert not model.params["fc_weight"].flags.writeable


def test_every_form_of_a_data_set_gives_the_same_model(model, images, tmp_path):
    def reusing_its_buffer():
        buffer = np.empty_like(images[:4])
        for batch in np.split(images, 3):
            buffer[:] = batch
            yield buffer

    np.save(tmp_path / "images.npy", images)
    forms = [
        reusing_its_buffer(),
        np.split(images, 4),
        tuple(np.split(images, 2)),
        {"data": images},
        ({"data": batch} for batch in np.split(images, 2)),
        [[batch] for batch in np.split(images, 2)],
        tmp_path / "images.npy",
        octavo.calibrate(model, images[:5]).merge(octavo.calibrate(model, images[5:])),
    ]
    assert {fingerprint(model, data) for data in forms} == {fingerprint(model, images)}


def test_labels_come_in_pairs(model, images):
    labels = octavo.Session(model).run(images)[0].argmax(1)
    labels[:3] = (labels[:3] + 1) % 4
    loader = [[images[:6], labels[:6]], (images[6:], labels[6:])]
    for data in (loader, (images, labels), {"data": images, "label": labels}):
        assert octavo.evaluate(model, data).accuracy.top1 == 9 / 12
        assert octavo.calibrate(model, data).ranges == octavo.calibrate(model, images).ranges


def test_num_calib_examples_stops_an_endless_stream(model, images):
    endless = iter(lambda: {"data": images[:5]}, None)
    assert octavo.calibrate(model, endless, num_calib_examples=12).num_samples == 12


def test_image_sets_calibrate_and_leave_their_preprocessing(model, tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (3, 8, 8, 3), np.uint8)
    for number, image in enumerate(pixels):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    preprocess = octavo.Preprocess(shape=(3, 8, 8), mean=(1.1, 2, 3), std=50)
    photos = pickle.loads(pickle.dumps(octavo.ImageSet(tmp_path, preprocess, batch_size=2)))
    expected = ((pixels - np.float32([1.1, 2, 3])) / 50).transpose(0, 3, 1, 2)
    assert len(photos) == 3
    np.testing.assert_allclose(np.concatenate(list(photos)), expected, atol=1e-5)
    np.testing.assert_allclose(preprocess(tmp_path / "1.png"), expected[1:2], atol=1e-5)
    octavo.quantize_model(model, photos, "naive").save(tmp_path / "int8-symbol.json")
    assert octavo.load(tmp_path / "int8-symbol.json").preprocess == preprocess


def test_mxnets_keywords_name_their_replacements(model, images):
    with pytest.raises(octavo.Error, match=r"octavo\.Model\(sym"):
        octavo.quantize_model(model.symbol, model.params, {})
    with pytest.raises(octavo.Error, match="ctx.*threads="):
        octavo.quantize_model(model, images, ctx="cpu")
    with pytest.raises(TypeError, match="calib_moed"):
        octavo.quantize_model(model, images, calib_moed="naive")
