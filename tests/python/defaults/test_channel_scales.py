"""Channels of unlike size keep their precision through curves, gates and sums."""

import numpy as np
import pytest
from layers import Net, decibels, noise, run, sqnr

import octavo
from octavo import sym

SPREAD = np.geomspace(0.2, 60, 16)


def curve(x, kind, name=None):
    return sym.Activation(x, act_type=kind, name=name)


def spread_out(net, kind):
    return curve(net.conv(sym.Variable("data"), 8, 16, by_output=SPREAD), kind, "curve")


def gathered(net, x):
    return net.model(net.conv(x, 16, 8, by_input=1 / SPREAD))


def before_depthwise(net, kind):
    return gathered(net, net.conv(spread_out(net, kind), 16, 16, 3, groups=16))


def learnt_gain_and_offset(net, kind):
    return gathered(net, net.conv(spread_out(net, kind) * 1.5 + 0.01, 16, 16, 3, groups=16))


def squeeze_and_excite(net, kind):
    x = net.conv(sym.Variable("data"), 8, 16, by_output=SPREAD)
    pooled = sym.Pooling(x, pool_type="avg", global_pool=True)
    gate = sym.hard_sigmoid(net.conv(pooled, 16, 16, by_input=1 / SPREAD))
    return gathered(net, curve(sym.broadcast_mul(gate, x), kind, "curve"))


def residual(net, kind):
    x = spread_out(net, kind)
    return gathered(net, x + curve(net.conv(x, 16, 16, 3, groups=16), kind))


def concat(net, kind):
    halves = (net.conv(sym.Variable("data"), 8, 8, by_output=part) for part in np.split(SPREAD, 2))
    return gathered(net, curve(sym.Concat(*halves, dim=1), kind, "curve"))


@pytest.mark.parametrize("kind", ["swish", "hard_swish"])
@pytest.mark.parametrize(
    "make", [before_depthwise, learnt_gain_and_offset, squeeze_and_excite, residual, concat]
)
def test_scales_pass_through(make, kind, tmp_path):
    model, unseen = make(Net(), kind), noise(4, 8, 12, 12, seed=2)
    int8 = octavo.quantize_model(model, noise(48, 8, 12, 12))
    with pytest.warns(UserWarning, match="far from the float one"):
        naive = octavo.quantize_model(model, noise(48, 8, 12, 12), "naive")
    closeness = sqnr(int8, model, unseen)
    assert int8.report.int8_share == 1
    assert closeness > max(20, sqnr(naive, model, unseen) + 12)
    assert sqnr(int8, model, unseen, kernels="onednn") == pytest.approx(closeness, abs=0.5)
    assert sqnr(octavo.simulate_quantized(int8), model, unseen) == pytest.approx(closeness, abs=0.5)
    taps = [each.with_outputs(["curve_output"]) for each in (int8, model)]
    assert sqnr(*taps, unseen) > 20

    int8.save(tmp_path / "int8")
    assert np.array_equal(run(octavo.load(tmp_path / "int8"), unseen), run(int8, unseen))
    int8.save(tmp_path / "int8.onnx")
    assert sqnr(octavo.load(tmp_path / "int8.onnx"), model, unseen) > closeness - 1.5
    assert abs(int8.report.onnx_loss_db) < 1.5
    assert int8.report.onnx_fidelity.sqnr_db == pytest.approx(closeness, abs=2)


def test_the_sides_of_an_add_keep_their_own_scales():
    net = Net()
    loud_first = net.conv(sym.Variable("data"), 8, 16, by_output=SPREAD[::-1] / 600)
    total = net.conv(sym.Variable("data"), 8, 16, by_output=SPREAD) + loud_first
    ends = [
        net.conv(net.conv(x, 16, 16, 3, groups=16), 16, 8, by_input=1 / spread)
        for x, spread in ((total, SPREAD), (loud_first, SPREAD[::-1]))
    ]
    model, unseen = net.model(sym.Group(ends)), noise(4, 8, 12, 12, seed=2)
    int8 = octavo.quantize_model(model, noise(48, 8, 12, 12))
    assert int8.report.int8_share == 1
    outputs = (octavo.Session(each).run(unseen) for each in (int8, model))
    assert min(map(decibels, *outputs)) > 22
