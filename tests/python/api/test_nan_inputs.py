"""A NaN in an input must not come out as a plausible score."""

import numpy as np
import pytest

import octavo
from octavo import sym

FORMS = ["float", "naive", "none"]


def in_form(model, form, images):
    if form == "float":
        return model
    return octavo.quantize_model(model, None if form == "none" else images, calib_mode=form)


def with_weights(net, **shapes):
    random = np.random.default_rng(0)
    pairs = zip(net.list_arguments(), net.infer_shape(**shapes)[0], strict=True)
    return octavo.Model(net, {n: random.normal(0, 0.3, s) for n, s in pairs if n not in shapes})


def head(x):
    x = sym.Convolution(x, kernel=(3, 3), num_filter=8)
    return sym.FullyConnected(sym.Activation(x, act_type="relu"), num_hidden=4)


def spoiled(images, *samples):
    copy = images.copy()
    for sample in samples:
        copy[sample].flat[copy[sample].size // 2] = np.nan
    return copy


def assert_only_spoiled(result, clean, samples):
    expected = clean.copy()
    expected[samples] = np.nan
    assert np.isfinite(clean).all()
    np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("kernels", ["fastest", "onednn"])
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("side", [8, 150], ids=["whole", "in slices"])
def test_only_the_samples_with_a_nan_get_nan(model, form, threads, kernels, side):
    images = np.random.default_rng(0).normal(size=(7, 3, side, side)).astype(np.float32)
    images[[2, 6], 1, side // 2, side // 2] = 0
    bad = np.where(images == 0, np.nan, images)
    session = octavo.Session(in_form(model, form, images), threads, kernels)
    result, clean = session.run(bad)[0], session.run(images)[0]
    if form == "none":
        # The samples share their ranges, which the spoiled ones move a little.
        assert np.isnan(result).all(1).tolist() == [i in (2, 6) for i in range(7)]
        np.testing.assert_allclose(result[[0, 1, 3, 4, 5]], clean[[0, 1, 3, 4, 5]], atol=0.05)
    else:
        assert_only_spoiled(result, clean, [2, 6])


@pytest.mark.parametrize("form", FORMS[:2])
@pytest.mark.parametrize(
    "prepare",
    [
        lambda x: sym.transpose(x, axes=(0, 1, 3, 2)) * 2 - 1,
        lambda x: sym.clip(x, a_min=-1, a_max=1),
        lambda x: sym.Activation(x, act_type="relu"),
        lambda x: sym.Pooling(x, kernel=(2, 2), stride=(2, 2), pool_type="max"),
        lambda x: sym.softmax(x, axis=1),
        lambda x: sym.tanh(x),
        lambda x: sym.Cast(sym.Cast(x, dtype="float16"), dtype="float32"),
    ],
    ids=["arithmetic", "clip", "relu", "max pooling", "softmax", "tanh", "float16"],
)
def test_a_nan_survives_the_steps_before_the_first_layer(prepare, form, images):
    model = with_weights(head(prepare(sym.var("data"))), data=images.shape)
    session = octavo.Session(in_form(model, form, images))
    assert_only_spoiled(session.run(spoiled(images, 3))[0], session.run(images)[0], [3])


@pytest.mark.parametrize("form", FORMS[:2])
def test_a_model_may_replace_nans_itself(form, images):
    x = sym.var("data")
    net = head(sym.where(sym.broadcast_equal(x, x), x, sym.zeros_like(x)))
    session = octavo.Session(in_form(with_weights(net, data=images.shape), form, images))
    bad = spoiled(images, 3)
    np.testing.assert_array_equal(session.run(bad)[0], session.run(np.nan_to_num(bad))[0])


@pytest.mark.parametrize("form", FORMS[:2])
def test_outputs_that_lose_no_nan_are_as_computed(form, images):
    a, b = sym.var("a"), sym.var("b")
    net = sym.Group([head(a), head(b), a * 2, sym.Cast(sym.argmax(head(a), axis=1), dtype="int32")])
    model = with_weights(net, a=images.shape, b=images.shape)
    feed = {"a": images, "b": images}
    session = octavo.Session(in_form(model, form, feed))
    bad_feed = {"a": spoiled(images, 3), "b": spoiled(images, 5)}
    clean, result = session.run(feed), session.run(bad_feed)
    assert_only_spoiled(result[0], clean[0], [3])
    assert_only_spoiled(result[1], clean[1], [5])
    np.testing.assert_array_equal(result[2], bad_feed["a"] * 2)
    assert set(result[3]) <= {0, 1, 2, 3}


@pytest.mark.parametrize("form", FORMS[:2])
def test_samples_are_followed_to_other_axes(form, images):
    scores = head(sym.var("data"))
    net = sym.Group([sym.transpose(scores), sym.reshape(scores, shape=(-1, 2))])
    session = octavo.Session(in_form(with_weights(net, data=images.shape), form, images))
    clean, result = session.run(images[:4]), session.run(spoiled(images[:4], 1))
    assert_only_spoiled(result[0].T, clean[0].T, [1])
    assert_only_spoiled(result[1], clean[1], [2, 3])
