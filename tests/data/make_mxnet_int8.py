"""Quantizes one small random network in each of MXNet 1.9.1's ways, into mxnet_int8/.

Run it with a Python that has MXNet. expected.npz holds an input and the float network's output.
"""

import json
import os
from pathlib import Path

os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
import mxnet as mx
import numpy as np
from mxnet.contrib import quantization

SHAPE = (8, 3, 6, 6)
sym = mx.sym


def conv(x, name, kernel=1):
    pad = (kernel // 2,) * 2
    return sym.Convolution(x, kernel=(kernel, kernel), pad=pad, num_filter=4, name=name)


def relu(x, name):
    return sym.Activation(x, act_type="relu", name=name)


stem = relu(
    sym.BatchNorm(conv(sym.var("data"), "stem", 3), fix_gamma=False, name="bn"), "stem_relu"
)
block = relu(conv(stem, "block") + stem, "block_relu")
net = sym.Concat(block, sym.clip(conv(stem, "side"), 0, 0.5, name="side_clip"), name="both")
net = sym.Pooling(net, kernel=(3, 3), stride=(2, 2), pooling_convention="full", name="pool")
net = relu(sym.FullyConnected(sym.Flatten(net, name="flat"), num_hidden=8, name="hidden"), "act")
net = sym.FullyConnected(net, num_hidden=6, name="scores")

random = np.random.RandomState(0)


def filled(names, shapes):
    def draw(name, shape):
        low, high = (0.5, 1.5) if name.endswith(("gamma", "var")) else (-0.4, 0.4)
        return mx.nd.array(random.uniform(low, high, shape))

    return {name: draw(name, shape) for name, shape in zip(names, shapes, strict=True)}


argument_shapes, _, auxiliary_shapes = net.infer_shape(data=SHAPE)
arguments = filled(net.list_arguments(), argument_shapes)
auxiliary = filled(net.list_auxiliary_states(), auxiliary_shapes)
output = net.bind(mx.cpu(), arguments, aux_states=auxiliary).forward()[0].asnumpy()
data = arguments.pop("data").asnumpy()

folder = Path(__file__).with_name("mxnet_int8")
folder.mkdir(exist_ok=True)
np.savez(folder / "expected.npz", data=data, output=output)
fused, unfused = quantization.quantize_model_mkldnn, quantization.quantize_model
for name, quantize, options in [
    ("fused", fused, {"calib_mode": "naive"}),
    ("channel-wise", fused, {"calib_mode": "naive", "quantize_granularity": "channel-wise"}),
    ("uncalibrated", fused, {"calib_mode": "none"}),
    ("unfused", unfused, {"calib_mode": "naive", "excluded_sym_names": ["stem"]}),
]:
    symbol, *parameters = quantize(
        net,
        arguments,
        auxiliary,
        label_names=(),
        calib_data=mx.io.NDArrayIter(data, batch_size=SHAPE[0]),
        quantized_dtype="auto",
        quantize_mode="full",
        **options,
    )
    mx.model.save_checkpoint(str(folder / name), 0, symbol, *parameters)
    compact = json.dumps(json.loads(symbol.tojson()), separators=(",", ":"))
    (folder / f"{name}-symbol.json").write_text(compact + "\n")
