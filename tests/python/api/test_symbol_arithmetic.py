"""Comparisons, symbols without inputs, fluent methods, and shapes that flow both ways."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import octavo
from octavo import sym
from octavo._symbol import _FLUENT

A, B = sym.var("a"), sym.var("b")


def evaluate(net, **feed):
    return octavo.Session(octavo.Model(net, {})).run({k: np.float32(v) for k, v in feed.items()})[0]


def test_equality_builds_nodes():
    assert_array_equal(evaluate(B * (A != 0), a=[0, 2, -1], b=[5, 6, 7]), [0, 6, 7])
    assert_array_equal(evaluate(A == B, a=[0, 2], b=[5, 2]), [0, 1])


def test_released_uses_of_identity_keep_working():
    group = sym.Group([A, B])
    assert A and A == A and A != B and not (A == B) and A != "a"  # noqa: SIM201
    assert A in [group, B, A] and A not in [B, None] and [B, A].index(A) == 1
    assert {A: 1, B: 2}[B] == 2
    with pytest.raises(octavo.Error, match="neither true nor false"):
        bool(A > 0)


def test_symbols_without_inputs():
    net = A + sym.zeros(4) + sym.ones((4,)) * sym.full(4, 2.5) + sym.arange(1, 5, 2, repeat=2)
    assert_array_equal(evaluate(net, a=[0, 0, 0, 10]), [3.5, 3.5, 5.5, 15.5])
    assert sym.zeros((2, 3), dtype=np.int32).infer_type()[1] == [np.int32]


def test_fluent_methods():
    net = A.reshape((2, 3)).transpose().clip(1, 4).sum(axis=1).square().astype(np.int32)
    assert_array_equal(evaluate(net, a=range(6)), [16, 25, 36])
    assert all(callable(getattr(A, name)) for name in _FLUENT)
    assert not hasattr(A, "Convolution")


def test_a_contradiction_names_the_node_and_both_shapes():
    net = sym.elemwise_add(sym.transpose(B), A + B, name="sum")
    with pytest.raises(octavo.Error, match=r"sum.*(\(3, 2\).*\(2, 3\)|\(2, 3\).*\(3, 2\))"):
        net.infer_shape(a=(2, 3))


def test_partly_known_shapes_combine_in_both_directions():
    layer = sym.FullyConnected(sym.var("a", shape=(None, 10)), num_hidden=21)
    assert (layer + sym.var("c", shape=(5, None))).infer_shape()[0] == [
        (5, 10),
        (21, 10),
        (21,),
        (5, 21),
    ]
    scaled = sym.Convolution(A, weight=B * 2, kernel=(3, 3), num_filter=8, no_bias=True)
    assert scaled.infer_shape(a=(1, 3, 8, 8))[0][1] == (8, 3, 3, 3)


def test_open_sizes_keep_their_names_through_the_graph(tmp_path):
    x = sym.var("x", shape=("batch", "sequence", 8))
    net = sym.transpose(sym.FullyConnected(x, num_hidden=4, no_bias=True, flatten=False, name="fc"))
    octavo.Model(net, {"fc_weight": np.ones((4, 8))}).save(tmp_path / "net.onnx")
    assert octavo.load(tmp_path / "net.onnx").nodes()[-1].outputs[0].dim_names[1:] == [
        "sequence",
        "batch",
    ]


def test_a_call_for_mxnet_that_would_differ_is_refused():
    with pytest.raises(octavo.Error, match="differs from MXNet's"):
        sym.contrib.quantize_v2(A, out_type="uint8", min_calib_range=-1, max_calib_range=1)
