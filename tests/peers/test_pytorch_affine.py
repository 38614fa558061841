"""octavo.affine beside a live PyTorch 2.5.1, on inputs crowded round rounding ties."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from octavo import affine
from tools.peers import peer_variables, pytorch_oracle_python

SHAPE = (6, 7, 530)
LIMITS = [(0, 255), (-128, 127), (-8, 7), (-32768, 32767)]
FLOATS = [np.float16, np.float32, np.float64]
CODES = [("quint8", 0, 255), ("qint8", -128, 127)]


@pytest.fixture(scope="module")
def pytorch():
    command = [pytorch_oracle_python(), Path(__file__).with_name("pytorch_oracle.py")]
    variables = {**peer_variables(), "OMP_NUM_THREADS": "1"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=variables, **pipes) as process:

        def ask(name, *arguments):
            pickle.dump((name, arguments), process.stdin, protocol=4)
            process.stdin.flush()
            answer = pickle.load(process.stdout)
            if isinstance(answer, Exception):
                raise answer
            return answer

        version, capability = ask("describe")
        assert version.startswith("2.5.1")
        if not capability.startswith("AVX"):
            pytest.skip("without AVX2, PyTorch rounds otherwise near ties")
        yield ask


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def draw(rng, low, high, axis=None, fractional=False):
    """Values on and beside the ties of random parameters, a fifth of them past the limits."""
    channels = 1 if axis is None else SHAPE[axis]
    scale = rng.uniform(0.01, 0.3, channels).astype(np.float32)
    zero_point = rng.uniform(low, high, channels).astype(np.float32 if fractional else np.int32)
    spread = [-1 if dimension == axis else 1 for dimension in range(len(SHAPE))]
    margin = (high - low) // 8 + 1
    ties = rng.integers(low - margin, high + margin, SHAPE) + 0.5
    x = ((ties - zero_point.reshape(spread)) * scale.reshape(spread)).astype(np.float32)
    x = (x.view(np.int32) + rng.integers(-2, 3, SHAPE, np.int32)).view(np.float32)
    return x, scale, zero_point


def assert_same_bits(actual, expected):
    for ours, theirs in zip(actual, expected, strict=True):
        assert ours.dtype == theirs.dtype
        assert_array_equal(ours.view(f"u{ours.itemsize}"), theirs.view(f"u{ours.itemsize}"))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("limits", LIMITS)
def test_fake_quantize_per_tensor(pytorch, rng, dtype, limits):
    for _ in range(8):
        x, scale, zero_point = draw(rng, *limits)
        arguments = (x.astype(dtype), scale.item(), zero_point.item(), *limits)
        assert_same_bits(
            affine.fake_quantize_per_tensor_affine_cachemask(*arguments),
            pytorch("call", "fake_quantize_per_tensor_affine_cachemask", *arguments),
        )


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("fractional", [False, True])
def test_fake_quantize_per_channel(pytorch, rng, dtype, limits, axis, fractional):
    x, scale, zero_point = draw(rng, *limits, axis, fractional)
    arguments = (x.astype(dtype), scale, zero_point, axis, *limits)
    assert_same_bits(
        affine.fake_quantize_per_channel_affine_cachemask(*arguments),
        pytorch("call", "fake_quantize_per_channel_affine_cachemask", *arguments),
    )


@pytest.mark.parametrize("dtype", FLOATS)
def test_straight_through_gradient(pytorch, rng, dtype):
    x, scale, zero_point = draw(rng, 0, 255)
    x, grad = x.astype(dtype), rng.normal(size=SHAPE).astype(dtype)
    params = (scale.item(), zero_point.item(), 0, 255)
    _, expected = pytorch("autograd", "fake_quantize_per_tensor_affine", grad, [x], *params)
    _, mask = affine.fake_quantize_per_tensor_affine_cachemask(x, *params)
    assert_array_equal(affine.fake_quantize_backward(grad, mask), expected, strict=True)


@pytest.mark.parametrize("limits", LIMITS[:3])
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
@pytest.mark.parametrize("offset", [0, 0.3, 0.5, 300])
def test_learnable_gradients(pytorch, rng, limits, axis, offset):
    x, scale, zero_point = draw(rng, *limits, axis)
    zero_point = (zero_point + offset).astype(np.float32)
    # With a mean of zero the terms would cancel, and leave only the rounding of PyTorch's sum.
    grad = (rng.normal(size=SHAPE) + 2 * (x > 0) + 0.5).astype(np.float32)
    name = f"fake_quantize_learnable_per_{'tensor' if axis is None else 'channel'}_affine"
    rest = limits if axis is None else (axis, *limits)
    leaves = [x, scale, zero_point]
    y, *expected = pytorch("autograd", f"_{name}", grad, leaves, *rest, 0.25)

    assert_same_bits([getattr(affine, name)(*leaves, *rest)], [y])
    actual = getattr(affine, f"{name}_backward")(grad, *leaves, *rest, 0.25)
    assert_array_equal(actual[0], expected[0])
    for ours, theirs in zip(actual[1:], expected[1:], strict=True):
        assert_allclose(ours, theirs, rtol=0, atol=1e-5 * np.abs(theirs).max(), strict=True)


@pytest.mark.parametrize(("dtype", "low", "high"), CODES)
@pytest.mark.parametrize("axis", [None, 0, 1, 2])
def test_conversions(pytorch, rng, dtype, low, high, axis):
    x, scale, zero_point = draw(rng, low, high, axis)
    if axis is None:
        name, params = "quantize_per_tensor", (scale.item(), zero_point.item())
    else:
        # Half of the scales hold more than a float32 does.
        wide = scale * (1 + 1e-9 * (np.arange(scale.size) % 2))
        name, params = "quantize_per_channel", (wide, zero_point.astype(np.int64), axis)
    quantized = getattr(affine, name)(x, *params, dtype)
    assert_same_bits(
        [quantized.int_repr(), quantized.dequantize()],
        pytorch("round_trip", name, x, *params, dtype),
    )


def test_conversion_with_float_zero_points(pytorch, rng):
    arguments = (*draw(rng, 0, 255, axis=1, fractional=True), 1, "quint8")
    codes, values = pytorch("round_trip", "quantize_per_channel", *arguments)
    quantized = affine.quantize_per_channel(*arguments)
    assert_array_equal(quantized.int_repr(), codes)
    assert_allclose(quantized.dequantize(), values, rtol=2**-22)


def drifting_batches(rng):
    """One stream for each shape of data, with a range that grows on the way."""
    shape = (8, 5, 500)
    streams = [
        lambda i: rng.normal(0.3 * i, 1 + i, shape),
        lambda i: np.maximum(rng.normal(0, 2, shape), 0),
        lambda i: rng.standard_t(3, shape) * 1e-3,
        lambda i: rng.uniform(-9 - i, -2, shape),
        lambda i: rng.lognormal(0, 1, shape),
        lambda i: np.round(rng.normal(0, 9, shape)) / 2,
    ]
    return [[stream(i).astype(np.float32) for i in range(3)] for stream in streams]


@pytest.mark.parametrize(
    ("kind", "extra"),
    [
        ("MinMaxObserver", {}),
        ("MovingAverageMinMaxObserver", {}),
        ("PerChannelMinMaxObserver", {"ch_axis": 1}),
        ("MovingAveragePerChannelMinMaxObserver", {"averaging_constant": 0.3}),
        ("HistogramObserver", {}),
        ("HistogramObserver", {"bins": 100}),
    ],
)
@pytest.mark.parametrize(
    ("scheme", "options"),
    [
        ("affine", {}),
        ("affine", {"reduce_range": True}),
        ("affine", {"dtype": "qint8", "quant_min": -7, "quant_max": 7, "reduce_range": True}),
        ("symmetric", {}),
        ("symmetric", {"quant_min": 0, "quant_max": 15}),
        ("symmetric", {"dtype": "qint8", "reduce_range": True}),
    ],
)
def test_observers(pytorch, rng, kind, extra, scheme, options):
    qscheme = f"per_{'channel' if 'Channel' in kind else 'tensor'}_{scheme}"
    options = {**options, **extra, "qscheme": qscheme}
    for batches in drifting_batches(rng):
        observer = getattr(affine, kind)(**options)
        for batch in batches:
            observer(batch)
        scale, zero_point = observer.calculate_qparams()
        expected_scale, expected_zero_point = pytorch("observe", kind, options, batches)
        assert_allclose(scale, expected_scale, rtol=1e-6)
        assert_array_equal(zero_point, expected_zero_point)


@pytest.mark.parametrize("kind", ["MovingAverageMinMaxObserver", "PerChannelMinMaxObserver"])
def test_fake_quantize_module(pytorch, rng, kind):
    switches = [(True, True), (True, False), (False, True), (False, False), (True, True)]
    steps = [(*pair, rng.normal(0, 3, SHAPE).astype(np.float32)) for pair in switches]
    options = {"dtype": "qint8", "quant_min": -8, "quant_max": 7}
    module = affine.FakeQuantize(getattr(affine, kind), **options)
    actual = []
    for observing, faking, batch in steps:
        module.enable_observer(observing)
        module.enable_fake_quant(faking)
        actual.append(module(batch))
    assert_same_bits(actual, pytorch("fake_quantize_module", kind, options, steps))


@pytest.mark.parametrize(("dtype", "low", "high"), CODES)
@pytest.mark.parametrize("shape", [(50, 37), (3, 37, 50), (2, 37, 9, 5), (2, 37, 3, 4, 5)])
@pytest.mark.parametrize("relu", [False, True])
def test_batch_norm(pytorch, rng, dtype, low, high, shape, relu):
    source = (0.05, low + 90, dtype)
    x = rng.uniform(-5, 9, shape).astype(np.float32)
    weight, bias, mean = rng.normal(size=(3, 37)).astype(np.float32)
    rest = (weight, bias, mean, rng.uniform(0.5, 2, 37).astype(np.float32), 1e-5, 0.07, high - 140)
    name = f"batch_norm{max(len(shape) - 2, 1)}d{'_relu' if relu else ''}"
    expected = pytorch("batch_norm", name, x, *source, *rest)
    actual = affine.quantized_batch_norm(affine.quantize_per_tensor(x, *source), *rest, relu)
    assert_allclose(actual.int_repr().astype(int), expected, rtol=0, atol=1)
    assert np.mean(actual.int_repr() != expected) < 1e-3


@pytest.mark.parametrize(
    "name", [name for name in affine.__all__ if name.startswith("default_") and "debug" not in name]
)
def test_presets(pytorch, rng, name):
    batches = [rng.normal(i, 2, (4, 500)).astype(np.float32) for i in range(3)]
    made = getattr(affine, name)()
    results = [made(batch) for batch in batches]
    result, scale, zero_point = pytorch("preset", name, batches)
    assert_allclose(np.ravel(made.calculate_qparams()[0]), scale.ravel(), rtol=1e-6)
    assert_array_equal(np.ravel(made.calculate_qparams()[1]), zero_point.ravel())
    assert_allclose(results[-1], result, rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("MovingAverageMinMaxObserver", {"use_grad_scaling": True}),
        (
            "MinMaxObserver",
            {"quant_min": -8, "quant_max": 7, "dtype": "qint8", "qscheme": "per_tensor_symmetric"},
        ),
        (
            "MovingAveragePerChannelMinMaxObserver",
            {"channel_len": 4, "qscheme": "per_channel_affine"},
        ),
    ],
)
def test_the_learnable_module(pytorch, rng, kind, options):
    first, second, grad = (
        rng.normal(0.5, spread, (4, 200)).astype(np.float32) for spread in (1, 2, 1)
    )
    module = affine.LearnableFakeQuantize(getattr(affine, kind), **options)
    actual = [module(first), module.enable_param_learning()(second), *module.backward(grad, second)]
    for ours, theirs in zip(
        actual, pytorch("learn", kind, options, first, second, grad), strict=True
    ):
        assert_allclose(ours, theirs, rtol=1e-4, atol=1e-6)
