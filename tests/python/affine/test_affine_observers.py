"""Observers and FakeQuantize from Python, a user's own included."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import octavo
from octavo import affine

BATCHES = [np.random.default_rng(i).normal(i, 1, (3, 50)).astype(np.float32) for i in range(3)]
BUILT_IN = [
    affine.MinMaxObserver.with_args(dtype="qint8", quant_min=-7, quant_max=7, reduce_range=True),
    affine.MovingAverageMinMaxObserver.with_args(averaging_constant=0.3),
    affine.PerChannelMinMaxObserver.with_args(ch_axis=1, qscheme="per_channel_symmetric"),
    affine.MovingAveragePerChannelMinMaxObserver,
    affine.HistogramObserver.with_args(bins=64),
]


class Peak(affine.Observer):
    """Covers 0 to the largest value of the last batch."""

    peak = 0.0

    def forward(self, x):
        self.peak = x.max()

    def calculate_qparams(self):
        return self.qparams_for(0, self.peak)


def test_arguments_come_in_pytorchs_order():
    observer = affine.MovingAveragePerChannelMinMaxObserver(
        0.5, 1, "qint8", "per_channel_symmetric", True, -8, 7
    )
    observer([[1.0, -7.0]])
    observer([[6.0, -7.0]])
    assert (observer.quant_min, observer.quant_max) == (-4, 3)
    assert observer.max_val.tolist() == [3.5, -7]
    scale, zero_point = observer.calculate_qparams()
    assert_array_equal(scale, np.float32([1, 2]), strict=True)
    assert_array_equal(zero_point, np.int32([0, 0]), strict=True)


def test_histogram_example():
    observer = affine.HistogramObserver(10)
    first = [1, 2, 2, 3, 4, 5, 6]
    assert observer(first) is first
    with pytest.warns(UserWarning, match="1 infinities"):
        observer([4, 5, 5, 6, 7, 8, np.inf])
    assert (observer.min_val, observer.max_val) == (1, 8)
    assert observer.histogram.tolist() == [1, 1.625, 0.5625, 0.8125, 2, 2.375, 1.4375, 1.1875, 1, 1]
    assert observer.calculate_qparams() == (pytest.approx(7.3 / 255), 0)


@pytest.mark.parametrize("make", BUILT_IN)
def test_without_data_the_scale_is_one(make):
    observer = make()
    observer(np.zeros((0, 3)))
    with pytest.warns(UserWarning, match="no data"):
        assert observer.calculate_qparams() == (1, 0)


@pytest.mark.parametrize("make", BUILT_IN)
def test_pickles_and_saved_states_carry_on(make, tmp_path):
    original, restored = make(), make()
    original(BATCHES[0])
    np.savez(tmp_path / "state.npz", **original.state_dict())
    restored.load_state_dict(np.load(tmp_path / "state.npz"))
    others = [restored, pickle.loads(pickle.dumps(original)), copy.deepcopy(original)]
    original(BATCHES[1])
    for other in others:
        other(BATCHES[1])
        assert_array_equal(other.calculate_qparams(), original.calculate_qparams())
    with pytest.raises(octavo.Error, match="version 2"):
        restored.load_state_dict({**original.state_dict(), "version": 2})


def test_the_recorder_keeps_copies():
    observer = affine.RecordingObserver()
    buffer = np.float64([1, 2])
    observer(buffer)
    buffer += 1
    observer(buffer)
    recorded = pickle.loads(pickle.dumps(observer)).get_tensor_value()
    assert_array_equal(recorded, np.float64([[1, 2], [2, 3]]), strict=True)
    with pytest.raises(octavo.Error, match="no scale"):
        observer.calculate_qparams()


def test_threads_may_share_an_observer():
    observer = affine.HistogramObserver()
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(observer, [BATCHES[0] * i for i in range(1, 200)]))
    assert observer.histogram.sum() == pytest.approx(199 * BATCHES[0].size)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: affine.MinMaxObserver(qscheme="per_channel_affine"), "per_tensor qscheme"),
        (lambda: affine.PerChannelMinMaxObserver(qscheme="per_tensor_affine"), "per_channel"),
        (lambda: affine.MinMaxObserver(qscheme="linear"), "qscheme must be"),
        (lambda: affine.MinMaxObserver(quant_max=7), "both"),
        (lambda: affine.MinMaxObserver("quint8", "per_tensor_symmetric", True), "symmetric"),
        (lambda: affine.HistogramObserver()([np.nan]), "NaN"),
        (lambda: affine.FakeQuantize(quant_min=-128, quant_max=127), "do not fit uint8"),
        (lambda: affine.FakeQuantize(Peak(), dtype="qint8"), "already made"),
        (lambda: affine.FakeQuantize(3), "expected an observer"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(octavo.Error, match=cause):
        call()


@pytest.mark.parametrize("observer", [affine.MinMaxObserver, Peak])
def test_fake_quantize_follows_its_switches(observer):
    fake = affine.FakeQuantize(observer, 0, 4, round_mode="half_up")
    assert (fake.scale, fake.zero_point) == (1, 0)
    assert fake([1.0, 8.0]).tolist() == [2, 8]

    fake.disable_observer()
    fake = pickle.loads(pickle.dumps(fake))
    y, mask = fake.forward_with_mask([5.0, 16.0])
    assert (y.tolist(), mask.tolist()) == ([6, 8], [True, False])

    fake.enable_observer()
    fake.disable_fake_quant()
    assert (fake.observer_enabled, fake.fake_quant_enabled) == (True, False)
    assert fake([5.0, 16.0]).tolist() == [5, 16]
    assert (fake.scale, fake.zero_point) == fake.calculate_qparams() == (4, 0)


def test_fake_quantize_state_holds_its_observers():
    make = affine.FakeQuantize.with_args(observer=affine.MovingAveragePerChannelMinMaxObserver)
    original, restored = make(), make()
    original(BATCHES[0])
    restored.load_state_dict(original.state_dict())
    assert restored.scale.shape == (3,)
    assert_array_equal(restored(BATCHES[2]), original(BATCHES[2]))


def test_a_subclass_of_a_built_in_observer_is_obeyed():
    class PowerOfTwo(affine.MinMaxObserver):
        def calculate_qparams(self):
            scale, zero_point = super().calculate_qparams()
            return 2 ** np.ceil(np.log2(scale)), zero_point

    assert affine.FakeQuantize(PowerOfTwo)([2.9, 400.0]).tolist() == [2, 400]


def test_an_observers_exception_reaches_the_caller():
    class Broken(Peak):
        def forward(self, x):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        affine.FakeQuantize(Broken)([1.0])
