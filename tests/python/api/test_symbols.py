import inspect
import pickle
from pathlib import Path

import numpy as np
import pytest

import octavo
from octavo import sym


def run(symbol, **inputs):
    return octavo.Session(octavo.Model(symbol, {})).run(inputs)[0]


def test_infers_shapes_as_mxnet_does():
    net = sym.Pooling(
        sym.Variable("data"), kernel=(3, 3), stride=(2, 2), pooling_convention="full", name="pool0"
    )
    assert net.list_arguments() == ["data"]
    assert net.infer_shape(data=(1, 4, 56, 56)) == ([(1, 4, 56, 56)], [(1, 4, 28, 28)], [])
    assert net.infer_shape((None, 4, 8, 8))[1] == [(None, 4, 4, 4)]
    assert net.infer_type()[1] == [np.float32]
    with pytest.warns(UserWarning, match="data"):
        assert net.infer_shape() == (None, None, None)


def test_takes_mxnets_keywords_and_numpy_values():
    net = sym.Convolution(
        data=sym.var("x"),
        weight=sym.var("w"),
        bias=None,
        kernel=np.array([3, 1]),
        num_filter=np.int64(2),
        no_bias=np.True_,
        workspace=512,
        name="conv",
    )
    assert net.list_arguments() == ["x", "w"]
    assert net.infer_shape(x=(1, 5, 4, 4))[0][1] == (2, 5, 3, 1)


def test_parameters_may_follow_the_inputs_by_position():
    np.testing.assert_array_equal(run(sym.clip(sym.var("x"), 0, 6), x=[-1, 3, 9]), [0, 3, 6])


def test_arithmetic_matches_numpy():
    def formula(a, b):
        return (1 - a) * b + np.float32(2) * a / b - 3 / b + -(a**2) + (a > 1.5) + (a - 1) / 4

    a, b = np.float32([1, 2, 3]), np.float32([4, 5, 6])
    np.testing.assert_allclose(
        run(formula(sym.var("a"), sym.var("b")), a=a, b=b), formula(a, b), 1e-6
    )


def test_automatic_names_and_groups():
    with sym.NameScope():
        x = sym.var("x")
        group = sym.Group([x + x, x * 2, sym.Concat(x, x), sym.concat([x, x], dim=0)])
    names = ["_plus0", "_mulscalar0", "concat0", "concat1"]
    assert [symbol.name for symbol in group] == names
    assert group.name is None
    assert group[-1].name == group["concat1_output"].name
    assert pickle.loads(pickle.dumps(group)).list_outputs() == group.list_outputs()


def test_mistakes_name_their_cause():
    x = sym.var("x")
    with pytest.raises(octavo.Error, match="'p'.*did you mean 'kernel'"):
        sym.Pooling(x, kernal=(2, 2), name="p")
    with pytest.raises(octavo.Error, match="Symbol.*ndarray"):
        sym.Flatten(np.zeros(3))
    with pytest.raises(AttributeError, match="Poolin"):
        _ = sym.Poolin


def test_functions_carry_docs_signatures_and_stubs():
    assert "pooling_convention" in sym.Pooling.__doc__
    assert "num_hidden" in inspect.signature(sym.FullyConnected).parameters
    assert "box_nms" in dir(sym.contrib)
    package = Path(octavo.__file__).parent
    assert "def Convolution(" in (package / "sym.pyi").read_text()
    assert (package / "_core.pyi").exists()
    assert (package / "py.typed").exists()
