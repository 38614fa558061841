import numpy as np
import pytest

import octavo
from octavo import sym


@pytest.fixture(scope="session")
def model():
    x = sym.Convolution(sym.Variable("data"), kernel=(3, 3), num_filter=8, name="conv0")
    x = sym.Activation(x, act_type="relu", name="relu0")
    x = sym.Pooling(x, pool_type="avg", global_pool=True, name="pool0")
    net = sym.FullyConnected(x, num_hidden=4, name="fc0")
    shapes = net.infer_shape(data=(1, 3, 8, 8))[0]
    random = np.random.default_rng(0)
    pairs = list(zip(net.list_arguments(), shapes, strict=True))[1:]
    return octavo.Model(net, {name: random.normal(0, 0.3, shape) for name, shape in pairs})


@pytest.fixture
def images():
    return np.random.default_rng(1).normal(size=(12, 3, 8, 8)).astype(np.float32)
