"""Masks and padding of -inf or the lowest float enter no range."""

import numpy as np
import pytest
from layers import Net, decibels, noise, run, sqnr

import octavo
from octavo import sym

SENTINELS = pytest.mark.parametrize("low", [float(np.finfo(np.float32).min), -np.inf])


@SENTINELS
@pytest.mark.parametrize("convention", ["valid", "full"])
@pytest.mark.parametrize("mode", ["auto", "entropy", "none"])
def test_padding_before_a_max_pool(low, convention, mode):
    net, widths = Net(), (0, 0, 0, 0, 1, 1, 1, 1)
    x = net.conv(sym.Variable("data"), 4, 8, 3)
    x = sym.Pad(x, mode="constant", pad_width=widths, constant_value=low)
    x = sym.Pooling(x, kernel=(3, 3), stride=(2, 2), pooling_convention=convention)
    model = net.model(net.conv(x, 8, 8, 3))
    int8 = octavo.quantize_model(model, noise(24, 4, 9, 9), mode)
    assert int8.report.int8_share == 1
    assert sqnr(int8, model, noise(4, 4, 9, 9, seed=2)) > 25


@SENTINELS
def test_a_mask_that_is_added_before_a_maximum_or_an_output(low):
    net = Net()
    net.params["mask"] = np.where(np.arange(6) < 2, low, 0).reshape(1, 1, 1, 6)
    masked = sym.broadcast_add(net.conv(sym.Variable("data"), 4, 8), sym.Variable("mask"))
    pooled = net.conv(sym.Pooling(masked, kernel=(3, 3)), 8, 8)
    model, data = net.model(sym.Group([pooled, masked])), noise(24, 4, 6, 6)
    calibration = octavo.calibrate(model, data)
    assert min(low for low, _ in calibration.ranges.values()) > -10

    int8 = octavo.quantize_model(model, calibration)
    ours, theirs = (octavo.Session(each).run(data) for each in (int8, model))
    assert decibels(ours[0], theirs[0]) > 30
    assert np.array_equal(ours[1][..., :2], theirs[1][..., :2])
    assert 30 < int8.report.fidelity.outputs[1].sqnr_db < 60


def test_an_input_that_masks_a_softmax_may_hold_minus_infinity():
    net = Net()
    weights = sym.softmax(net.dense(sym.Variable("data"), 16, 16) + sym.Variable("mask"))
    model = net.model(net.dense(weights, 16, 8))
    mask = np.where(noise(24, 16, seed=3) > 1, -np.inf, 0).astype(np.float32)
    feed = {"data": noise(24, 16), "mask": mask}
    assert decibels(run(octavo.quantize_model(model, feed), feed), run(model, feed)) > 25
