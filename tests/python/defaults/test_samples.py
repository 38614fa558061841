"""What counts as a sample, and how many are kept."""

import numpy as np
import pytest
from layers import Net, noise, sqnr

import octavo
from octavo import sym


def running_sum():
    """Its steps lie along axis 0, and affect each other."""
    net = Net()
    return net.model(
        net.dense(sym.cumsum(net.dense(sym.Variable("data"), 16, 16), axis=0, name="sum"), 16, 16)
    )


def count(model, data, **options):
    return octavo.calibrate(model, data, **options).num_samples


def test_the_inferred_axis_holds_for_a_limit_and_for_a_file(tmp_path):
    steps_first = noise(40, 6, 16)
    np.save(tmp_path / "data.npy", steps_first)
    whole = octavo.calibrate(running_sum(), steps_first)
    assert whole.num_samples == 6
    assert octavo.calibrate(running_sum(), tmp_path / "data.npy").ranges == whole.ranges
    limited = octavo.calibrate(running_sum(), steps_first, num_calib_examples=2)
    assert limited.ranges == octavo.calibrate(running_sum(), steps_first[:, :2]).ranges


def test_a_feed_without_a_sample_axis_is_one_sample():
    model, feeds = running_sum(), [noise(30, 16, seed=seed) for seed in range(12)]
    int8 = octavo.quantize_model(model, feeds)
    assert int8.report.calibration_samples == 12
    measured = np.mean([sqnr(int8, model, feed) for feed in feeds])
    assert measured > 30
    assert int8.report.fidelity.sqnr_db == pytest.approx(measured, abs=2)
    assert octavo.evaluate(int8, feeds, model).samples == 12


def test_rows_that_prove_independent_are_samples_though_no_record_says_so():
    net = Net()
    flat = sym.Reshape(net.dense(sym.Variable("data"), 16, 16), shape=(-1,))
    assert count(net.model(sym.reverse(flat, axis=0)), noise(12, 16)) == 12


def test_the_user_overrules_the_axis():
    net = Net()
    model = net.model(sym.broadcast_add(net.dense(sym.Variable("x"), 16, 8), sym.Variable("y")))
    feed = {"x": noise(5, 7, 16), "y": noise(5, 7, 8)}
    assert count(model, feed) == 5
    assert count(model, feed, sample_axes={"x": 1, "y": -2}) == 7
    assert count(model, [feed, feed], sample_axes={"x": None}) == 2
    assert count(model, {**feed, "y": noise(5, 1, 8)}, sample_axes={"x": 1, "y": None}) == 7
    assert count(running_sum(), noise(5, 7, 16), sample_axes=0) == 5
    for axes, words in [
        ({"z": 0}, "'z', which is no input"),
        ({"x": 3}, r"axis 3 for 'x', which has the shape \(5, 7, 16\)"),
        ({"x": 0, "y": 1}, "'y' has 7 samples, but another input has 5"),
        (1, "must name its inputs"),
        ({"x": "1"}, "sample_axes is an axis"),
    ]:
        with pytest.raises(octavo.Error, match=words):
            count(model, feed, sample_axes=axes)


def strided():
    net = Net()
    return net.model(
        net.conv(sym.Pooling(sym.Variable("data"), kernel=(1, 1), stride=(512, 512)), 4, 4)
    )


def large_images():
    """64 MB each."""
    return (np.broadcast_to(noise(1, 4, 1, 2048, seed=i), (1, 4, 2048, 2048)) for i in range(6))


def test_samples_past_the_cap_are_spilled_and_leave_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    report = octavo.quantize_model(strided(), large_images()).report
    assert (len(report.steps) > 1, report.fidelity.samples, report.warnings) == (True, 2, [])
    assert list(tmp_path.iterdir()) == []


def test_a_warning_says_if_few_could_be_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path / "missing"))
    with pytest.warns(UserWarning, match="only 2 of the 6 calibration samples"):
        octavo.quantize_model(strided(), large_images())


def test_frames_of_unlike_loudness_each_get_their_own_range():
    net = Net()
    x = sym.tanh(net.conv(sym.Variable("data"), 64, 64) * 50)
    model = net.model(net.conv(x, 64, 32))
    loudness = np.geomspace(0.003, 1, 48, dtype=np.float32).reshape(-1, 1, 1, 1)
    int8 = octavo.quantize_model(model, noise(48, 64, 1, 1) * loudness)
    assert "a range for each row" in [step.name for step in int8.report.steps if step.kept]
    assert int8.report.int8_share == 1
    assert sqnr(int8, model, noise(8, 64, 2, 3, seed=2) * 0.003) > 30
