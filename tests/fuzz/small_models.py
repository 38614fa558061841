"""Float and INT8 models of a node or three, for the operators that the tensor cases leave out."""

import contextlib
import functools
import warnings

import numpy as np

import octavo
from octavo import sym

SHAPE = (2, 4, 5, 6)
WINDOW = {"kernel": (3, 3), "stride": (1, 1), "pad": (1, 1)}


def conv(x, **changes):
    return sym.Convolution(x, **{**WINDOW, "dilate": (1, 1), "num_filter": 4, **changes})


def constant(*values):
    return sym.Concat(*(sym._full(shape=(1,), value=v, dtype="int64") for v in values), dim=0)


LAYERS = [
    conv,
    lambda x: conv(x, num_group=4, stride=(2, 2)),
    lambda x: sym.Convolution(sym.Reshape(x, shape=(0, 0, -1)), kernel=(2,), num_filter=2),
    lambda x: sym.Deconvolution(x, **WINDOW, dilate=(1, 1), adj=(0, 0), num_filter=2),
    lambda x: sym.Deconvolution(x, **WINDOW, target_shape=(5, 6), num_filter=4, num_group=2),
    lambda x: sym.FullyConnected(x, num_hidden=2),
    lambda x: sym.Pooling(x, **WINDOW),
    lambda x: sym.Pooling(x, **WINDOW, pool_type="avg", pooling_convention="full"),
    lambda x: sym.Pooling(x, **WINDOW, pool_type="lp", p_value=2),
    lambda x: sym.Pooling(x, pool_type="avg", global_pool=True),
    lambda x: sym.contrib.AdaptiveAvgPooling2D(x, output_size=(2, 3)),
    lambda x: sym.contrib.BilinearResize2D(x, height=3, width=7),
    lambda x: sym.UpSampling(x, scale=2, sample_type="nearest"),
    lambda x: sym.UpSampling(x, scale=2, sample_type="bilinear", num_filter=4),
    lambda x: sym.Pad(x, mode="constant", pad_width=(0, 0, 0, 0, 1, 0, 1, 2)),
    lambda x: sym.Activation(x, act_type="sigmoid"),
    lambda x: sym.LeakyReLU(x, act_type="prelu"),
    lambda x: sym.clip(x, a_min=0.0, a_max=6.0),
    lambda x: sym.Concat(x, sym.relu(x), dim=1),
    lambda x: sym.LRN(x, nsize=3),
    lambda x: sym.GroupNorm(x, num_groups=2),
    lambda x: x + sym.relu(x),
    lambda x: sym.broadcast_mul(x, sym.mean(x, axis=(2, 3), keepdims=True)),
    lambda x: sym.onnx_Resize(x, constant(3, 4), axes=(2, 3)),
    lambda x: sym.onnx_Slice(x, constant(1), constant(3), axes=(2,), steps=(1,)),
    lambda x: sym.onnx_Pad(x, constant(1, 2), axes=(3,)),
    lambda x: sym.onnx_MaxPoolIndices(x, **WINDOW),
    lambda x: sym.onnx_LSTM(sym.Reshape(x, shape=(0, 0, -1)), hidden_size=2),
    sym.BatchNorm,
    sym.InstanceNorm,
    sym.LayerNorm,
    sym.L2Normalization,
    sym.Dropout,
    sym.softmax,
    sym.SoftmaxActivation,
    sym.SoftmaxOutput,
    sym.hard_sigmoid,
]


def with_weights(net):
    shapes, _, states = net.infer_shape(data=SHAPE)
    names = net.list_arguments() + net.list_auxiliary_states()
    pairs = zip(names, shapes + states, strict=True)
    random = np.random.default_rng(0)
    return octavo.Model(net, {n: random.uniform(0.1, 1, s) for n, s in pairs if n != "data"})


@functools.cache
def small_models():
    """Each layer alone, and in INT8 between two convolutions."""
    data = sym.Variable("data", shape=SHAPE)
    batch = np.random.default_rng(0).normal(size=SHAPE).astype(np.float32)
    pointwise = {"kernel": (1, 1), "num_filter": 4, "no_bias": True}
    models = []
    for layer in LAYERS:
        models.append(with_weights(layer(data)))
        # A result of another rank or type cannot go on to a convolution.
        with contextlib.suppress(octavo.Error), warnings.catch_warnings(action="ignore"):
            net = sym.Convolution(layer(sym.Convolution(data, **pointwise)), **pointwise)
            models.append(octavo.quantize_model(with_weights(net), batch, calib_mode="naive"))
    return models
