"""The functions of octavo.affine. The C++ tests cover their arithmetic in depth."""

import pickle
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import octavo
from octavo import affine, sym

X = np.random.default_rng(0).normal(0, 2, (3, 4, 21)).astype(np.float32)
SCALES = np.float32([0.25, 0.5, 0.125, 1])
ZERO_POINTS = np.array([0, 3, -2, 7])


def expected_codes(scale, zero_point):
    return np.rint(X / scale) + zero_point


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_fake_quantize_keeps_the_type_and_gives_a_mask(dtype):
    x = X.astype(dtype)
    codes = np.rint(x * 2) + 3
    y, mask = affine.fake_quantize_per_tensor_affine_cachemask(x, 0.5, 3, 0, 7)
    assert_array_equal(y, (np.clip(codes, 0, 7) - 3) / 2, strict=True)
    assert_array_equal(mask, (codes >= 0) & (codes <= 7), strict=True)
    assert_array_equal(affine.fake_quantize_backward(x, mask), x * mask, strict=True)


def test_takes_lists_views_scalars_and_empty_arrays():
    def fake(x):
        return affine.fake_quantize_per_tensor_affine(x, np.float32([0.5]), np.int64(0), -99, 99)

    assert fake([0.3, 1.1]).tolist() == [0.5, 1]
    assert fake(0.3).shape == ()
    assert fake(np.zeros((0, 3))).shape == (0, 3)
    for view in (X.T[::2], np.broadcast_to(X[0], (2, 4, 21)), X.astype(">f4")):
        assert_array_equal(fake(view), np.rint(view * 2) / 2)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("half_even", [-2, -2, 0, 2]),
        ("half_up", [-2, -1, 1, 3]),
        ("half_down", [-2, -1, 0, 2]),
        ("std_round", [-3, -2, 1, 3]),
    ],
)
def test_round_modes(mode, expected):
    x = np.float32([-2.5, -1.5, 0.5, 2.5])
    assert affine.fake_quantize_per_tensor_affine(x, 1, 0, -8, 7, mode).tolist() == expected
    y = affine.fake_quantize_per_channel_affine(x, [1] * 4, [0] * 4, 0, -8, 7, round_mode=mode)
    assert y.tolist() == expected
    assert affine.fake_tensor_quant(x, 7, 4, round_mode=mode).tolist() == expected
    net = sym.fake_quantize(sym.Variable("x"), quant_min=-8, quant_max=7, round_mode=mode, name="f")
    model = octavo.Model(net, {"f_scale": np.float32([1]), "f_zero_point": np.int32([0])})
    assert octavo.Session(model).run(x)[0].tolist() == expected


def test_amax_forms():
    x = np.float32([-9, 7.25])
    assert affine.fake_tensor_quant(x, 7, 4).tolist() == [-7, 7]
    assert affine.fake_tensor_quant(x, 7, 4, narrow_range=False).tolist() == [-8, 7]
    assert affine.fake_tensor_quant(-x[:1], 7, 3, unsigned=True).tolist() == [7]
    assert affine.fake_tensor_quant_cachemask(x, 7, 4)[1].tolist() == [False, False]
    y, mask = affine.fake_tensor_quant_cachemask(x, 7, 4, native_form=True)
    assert (y.tolist(), mask.tolist()) == ([-8, 7], [False, True])


def test_learnable_gradients_per_channel():
    params = (SCALES, ZERO_POINTS + 0.25, 1, -8, 7)
    scale, zero_point = SCALES[:, None], ZERO_POINTS[:, None]
    y = affine.fake_quantize_learnable_per_channel_affine(X, *params)
    codes = expected_codes(scale, zero_point)
    assert_array_equal(y, (np.clip(codes, -8, 7) - zero_point) * scale)

    grad, inside = np.cos(X), (codes >= -8) & (codes <= 7)
    by_x, by_scale, by_zero_point = affine.fake_quantize_learnable_per_channel_affine_backward(
        grad, X, *params, grad_factor=0.5
    )
    assert_array_equal(by_x, grad * inside)
    assert_allclose(by_scale, 0.5 * (grad * (y - X * inside) / scale).sum((0, 2)), rtol=1e-4)
    assert_allclose(by_zero_point, -0.5 * (grad * ~inside * scale).sum((0, 2)), rtol=1e-4)


def test_quantize_then_dequantize_is_fake_quantization():
    q = affine.quantize_per_tensor(X, 1 / 32, 100, "quint8")
    assert (q.dtype, q.shape, q.q_scale(), q.q_zero_point()) == ("quint8", X.shape, 1 / 32, 100)
    assert_array_equal(q.int_repr(), np.clip(expected_codes(1 / 32, 100), 0, 255))
    assert_array_equal(
        q.dequantize(), affine.fake_quantize_per_tensor_affine(X, 1 / 32, 100, 0, 255)
    )

    q = pickle.loads(pickle.dumps(affine.quantize_per_channel(X, SCALES, ZERO_POINTS, 1, np.int8)))
    assert (q.dtype, q.q_per_channel_axis()) == ("qint8", 1)
    assert_array_equal(q.q_per_channel_scales(), SCALES)
    assert_array_equal(q.q_per_channel_zero_points(), ZERO_POINTS)
    assert_array_equal(
        affine.dequantize(q),
        affine.fake_quantize_per_channel_affine(X, SCALES, ZERO_POINTS, 1, -128, 127),
    )


@pytest.mark.parametrize("relu", [False, True])
def test_batch_norm_from_a_float_layer(relu):
    weight, bias, mean, var = np.random.default_rng(1).uniform(0.5, 2, (4, 4, 1))
    layer = SimpleNamespace(weight=-weight, bias=bias, running_mean=mean, running_var=var, eps=0.1)
    q = affine.quantize_per_tensor(X, 0.05, 3, "qint8")
    expected = (q.dequantize() - mean) / np.sqrt(var + 0.1) * -weight + bias
    observer = affine.MinMaxObserver("qint8")
    observer(expected)
    if relu:
        norm = affine.BNReLU1d.from_float([layer, "relu"], observer)
        expected = np.maximum(expected, 0)
    else:
        layer.activation_post_process = observer
        norm = affine.BatchNorm1d.from_float(layer)
    assert (norm.scale, norm.zero_point) == observer.calculate_qparams()
    assert_allclose(
        pickle.loads(pickle.dumps(norm))(q).dequantize(), expected, atol=0.501 * norm.scale
    )


CODES = affine.QuantizedTensor(np.zeros((1, 4, 2), np.uint8), 1, 0)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: affine.fake_quantize_per_tensor_affine(X, 1, 0, 0, 9, "up"), "half_even"),
        (lambda: affine.fake_quantize_per_tensor_affine(X, 0, 0, 0, 9), "scale 0"),
        (lambda: affine.fake_quantize_per_tensor_affine(X, 1, 10, 0, 9), "outside"),
        (lambda: affine.fake_quantize_per_tensor_affine(X, 1, 0, 0, 2**31), "quant_max"),
        (lambda: affine.fake_quantize_per_tensor_affine([1, 2], 1, 0, 0, 9), "not int64"),
        (lambda: affine.fake_quantize_per_channel_affine(X, SCALES, [0] * 4, 0, 0, 9), "axis 0"),
        (lambda: affine.quantize_per_tensor(X, 1, 0, "qint32"), "'quint8' or 'qint8'"),
        (lambda: affine.quantize_per_tensor(X, SCALES, 0, "qint8"), "one number"),
        (lambda: affine.dequantize(X), "QuantizedTensor"),
        (lambda: affine.BatchNorm2d(4)(CODES), "rank 4"),
        (lambda: affine.BatchNorm1d(3)(CODES), "4 channels"),
        (lambda: affine.BatchNorm1d.from_float(object()), "observer"),
        (lambda: affine.BatchNorm1d.from_float([1, 2], affine.MinMaxObserver()), "fused ReLU"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(octavo.Error, match=cause):
        call()


def test_learning_a_scale_beats_min_max(capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "example/learn_scale.py"), run_name="__main__")
    min_max, learned = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert learned < min_max / 2
