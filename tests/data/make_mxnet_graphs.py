"""Writes mxnet_graphs.npz with MXNet 1.9.1: small exported graphs, and their results.

A case NAME has NAME/symbol, NAME/input/*, NAME/param/* and NAME/output/INDEX.
"""

import json
import os
from pathlib import Path

os.environ["MXNET_SUBGRAPH_BACKEND"] = "NONE"
import mxnet as mx
import numpy
from mxnet.contrib import quantization
from mxnet.gluon import rnn

sym = mx.sym
random = numpy.random.RandomState(0)
arrays = {}


def normal(*shape):
    """Few digits keep the file small."""
    return (numpy.rint(random.normal(0, 1, shape) * 64) / 64).astype("f")


def uniform(high, *shape):
    return random.uniform(0, high, shape).astype("f")


def evaluate(net, values):
    given = {name: mx.nd.array(value, dtype=value.dtype) for name, value in values.items()}
    arguments = {name: given[name] for name in net.list_arguments()}
    states = {name: given[name] for name in net.list_auxiliary_states()}
    return [y.asnumpy() for y in net.bind(mx.cpu(), arguments, aux_states=states).forward()]


def made_up(net, inputs):
    arguments, _, states = net.infer_shape(**{name: x.shape for name, x in inputs.items()})
    names = net.list_arguments() + net.list_auxiliary_states()
    pairs = zip(names, arguments + states, strict=True)
    params = {name: normal(*shape) / 4 for name, shape in pairs if name not in inputs}
    return {name: abs(x) if name.endswith("var") else x for name, x in params.items()}


def keep(name, net, inputs, params, outputs):
    graph = json.loads(net.tojson())
    arrays[f"{name}/symbol"] = numpy.frombuffer(json.dumps(graph).encode(), "u1")
    for kind, values in ("input", inputs), ("param", params), ("output", dict(enumerate(outputs))):
        arrays.update({f"{name}/{kind}/{key}": value for key, value in values.items()})


def record(name, outputs, params=None, **inputs):
    net = sym.Group([y.as_nd_ndarray() for y in outputs])
    inputs = {key: value for key, value in inputs.items() if key in net.list_arguments()}
    params = made_up(net, inputs) if params is None else params
    keep(name, net, inputs, params, evaluate(net, {**inputs, **params}))


def recurrent_layers():
    x = sym.var("x")
    layers = {
        "rnn_relu": rnn.RNN(3, 2, bidirectional=True, input_size=4),
        "rnn_tanh": rnn.RNN(3, activation="tanh", layout="NTC", input_size=4),
        "lstm": rnn.LSTM(3, 3, bidirectional=True, input_size=4),
        "gru": rnn.GRU(5, 2, input_size=4),
        "gru_both_ways": rnn.GRU(3, bidirectional=True, layout="NTC", input_size=4),
    }
    for name, layer in layers.items():
        record(name, [layer(x)], x=normal(5, 2, 4))
    for name, options in {
        "lstm_states": {"num_layers": 2, "bidirectional": True},
        "lstm_projected": {"num_layers": 2, "projection_size": 2},
        "lstm_projected_both_ways": {"num_layers": 1, "projection_size": 2, "bidirectional": True},
    }.items():
        count = options["num_layers"] * (1 + options.get("bidirectional", 0))
        states = {
            "h": normal(count, 2, options.get("projection_size", 3)),
            "c": normal(count, 2, 3),
        }
        weights = [sym.var(name) for name in "phc"]
        net = sym.RNN(x, *weights, mode="lstm", state_size=3, state_outputs=True, **options)
        record(name, list(net), x=normal(5, 2, 4), **states)
    for name, cell in {
        "lstm_cell": rnn.LSTMCell(3, input_size=4),
        "gru_cell": rnn.GRUCell(3, input_size=4),
        "old_lstm_cell": mx.rnn.LSTMCell(3),
        "old_fused_cell": mx.rnn.FusedRNNCell(3, mode="gru"),
    }.items():
        record(name, [cell.unroll(3, x, merge_outputs=True)[0]], x=normal(2, 3, 4))
    cell = rnn.GRUCell(3, input_size=4)
    steps = sym.contrib.foreach(cell, x, cell.begin_state(func=sym.zeros))[0]
    known = sym.contrib.foreach(cell, x, [sym.zeros((2, 3))])[0]
    inputs = {"x": normal(5, 2, 4)}
    params = made_up(known, inputs)
    keep("cell_in_a_loop", steps, inputs, params, evaluate(known, {**inputs, **params}))


def classic_operators():
    x, n = sym.var("x"), sym.var("n")
    lengths = {"sequence_length": n, "use_sequence_length": True}
    outputs = [sym.SequenceLast(x), sym.SequenceReverse(x), sym.SequenceLast(x, axis=1)]
    outputs += [sym.SequenceLast(x, **lengths), sym.SequenceReverse(x, **lengths)]
    outputs += [sym.SequenceLast(x.swapaxes(0, 1), axis=1, **lengths)]
    outputs += [sym.SequenceMask(x, value=2, **lengths)]
    record("sequences", outputs, x=normal(4, 3, 2), n=numpy.array([1, 4, 3], "f"))
    record(
        "rectified_norm", [sym.contrib.BatchNormWithReLU(x, fix_gamma=False)], x=normal(2, 3, 2, 2)
    )
    window = {"kernel": (3, 2), "pad": (1, 0), "num_filter": 4, "num_deformable_group": 2}
    moves, mask = sym.var("moves"), sym.var("mask")
    outputs = [sym.contrib.DeformableConvolution(x, moves, num_group=2, **window)]
    outputs += [sym.contrib.ModulatedDeformableConvolution(x, moves, mask, **window)]
    record(
        "deformable",
        outputs,
        x=normal(1, 4, 4, 5),
        moves=normal(1, 24, 4, 4),
        mask=normal(1, 12, 4, 4),
    )

    anchors = {"scales": (1, 3), "ratios": (0.5, 2), "feature_stride": 8, "output_score": True}
    info = numpy.array([[40, 48, 1], [33, 30, 0.5]], "f")
    for name, op, batch, options in [
        ("proposal", sym.contrib.Proposal, 1, {"threshold": 0.3}),
        ("proposal_of_corners", sym.contrib.Proposal, 1, {"iou_loss": True}),
        ("proposals", sym.contrib.MultiProposal, 2, {"threshold": 0.5}),
    ]:
        sizes = {"rpn_pre_nms_top_n": 24, "rpn_post_nms_top_n": 20, "rpn_min_size": 6}
        net = op(x, moves, sym.var("info"), **anchors, **sizes, **options)
        maps = {"x": uniform(1, batch, 8, 5, 6), "moves": normal(batch, 16, 5, 6) / 4}
        record(name, list(net), **maps, info=info[:batch])


def images():
    for name, dtype, batch in ("image_bytes", "uint8", ()), ("image_batch", "float32", (2,)):
        x, image = sym.var("x", dtype=dtype), sym.image
        outputs = [image.normalize(image.to_tensor(x), (0.4, 0.5, 0.6), (0.2, 0.3, 0.4))]
        outputs += [image.normalize(image.to_tensor(x), 0.5, 2), image.crop(x, 1, 2, 4, 3)]
        outputs += [image.resize(x, 4, True), image.resize(x, 4)]
        outputs += [image.resize(x, (9, 11), interp=method) for method in range(3)]
        if not batch:
            # MXNet leaves the middle of an odd length unwritten.
            even = image.crop(x, 0, 0, 6, 4)
            outputs += [image.flip_left_right(even), image.flip_top_bottom(even)]
            outputs += [image.adjust_lighting(x, (0.5, -1, 2))]
        record(name, outputs, x=uniform(255, *batch, 5, 7, 3).astype(dtype))


def numpy_cases(np, npx, x, y, m, v, w):
    i, share = (x * 4).astype("int32"), np.tanh(x) * 0.9
    unary = """absolute arcsinh arctan cbrt ceil cos cosh degrees exp expm1 fix floor negative
        radians reciprocal rint sign sin sinh square tan trunc logical_not"""
    binary = "add subtract multiply true_divide mod maximum minimum copysign arctan2 hypot ldexp"
    tests = "equal not_equal greater greater_equal less less_equal"
    odd = np.log(np.rint(x)) * np.sign(y)
    reductions = [np.sum, np.prod, np.max, np.min, np.mean, np.var, np.std]
    return {
        "functions": [getattr(np, name)(x) for name in unary.split()]
        + [
            np.arccos(share),
            np.arcsin(share),
            np.arctanh(share),
            np.arccosh(x * x + 1),
            np.around(x, 1),
        ]
        + [f(np.abs(x) + 1) for f in (np.log, np.log2, np.log10, np.log1p, np.sqrt)]
        + [npx.relu(x), npx.sigmoid(x), np.copy(x)],
        "arithmetic": [
            getattr(np, name)(*pair)
            for name in binary.split()
            for pair in [(x, y), (x, 1.5), (-2.5, x)]
        ]
        + [np.abs(x) ** y, x**2, 2**x, np.clip(x, None, 0.5)],
        "comparisons": [
            getattr(np, name)(np.rint(x), other)
            for name in tests.split()
            for other in (np.rint(y), 1)
        ]
        + [np.where(x > 0, x, y), np.where(x > 0, x, 2), np.where(x > 0, 2, x), (x > 0) * y],
        "not_finite": [f(odd) for f in (np.isnan, np.isinf, np.isposinf, np.isneginf, np.isfinite)]
        + [np.nan_to_num(odd, nan=1, posinf=2, neginf=3)],
        "integers": [
            i + 1,
            i * 0.5,
            i / 2,
            i / (np.abs(i) + 1),
            i % 3,
            i > 0.5,
            np.bitwise_and(i, 5),
            np.bitwise_or(i, i * i),
            np.bitwise_xor(i, 3),
            np.invert(i),
            np.invert(x > 0),
            np.sum(x > 0),
            np.mean(i, axis=1),
        ],
        "reductions": [
            f(x, **axes)
            for f in reductions
            for axes in ({}, {"axis": (0, 2), "keepdims": True}, {"axis": -1})
        ]
        + [
            np.var(x, axis=1, ddof=1),
            np.sum(x, axis=()),
            np.argmax(x),
            np.argmin(x, axis=1),
            np.any(x > 1, axis=1),
            np.all(x > -1, axis=0),
            np.cumsum(x, axis=1),
            np.diff(x, 2),
            np.average(x, axis=1),
            np.average(x, axis=2, weights=np.abs(v)),
            np.average(x, weights=np.abs(x)),
        ],
        "norms": [
            np.linalg.norm(x),
            np.linalg.norm(x, axis=1, keepdims=True),
            np.linalg.norm(m, "fro"),
        ]
        + [np.linalg.norm(x, order, axis=-1) for order in (1, 3, "inf", "-inf")],
        "reshapes": [
            x.reshape(4, -1),
            x.flatten(),
            npx.reshape(x, (-2, -5)),
            npx.reshape(x, (-2, -2, -6, 2, -1)),
            npx.reshape(x, (-1, -2), reverse=True),
            npx.reshape(x, (-1, 3, -4)),
            x[:, 0],
            x[1, 1:, ::2],
            x[:, -1, 2],
            np.squeeze(x[:1]),
            np.expand_dims(x, -1),
            x.T,
            x.transpose(1, 0, 2),
            np.swapaxes(x, 0, 2),
            np.moveaxis(x, 0, -1),
            np.moveaxis(x, -1, 1),
            np.moveaxis(x, 2, 0),
            np.moveaxis(w, (0, 1), (-1, 0)),
            np.broadcast_to(y, (2, -2, 4)),
            np.atleast_2d(v),
            np.atleast_3d(v),
            np.atleast_3d(m),
            np.atleast_1d(x),
        ],
        "joins": [
            f([a, a * 2])
            for f in (np.hstack, np.vstack, np.dstack, np.stack, np.concatenate)
            for a in (v, m, x)
        ]
        + [
            np.concatenate([x, y], None),
            np.concatenate([x, x], -1),
            np.column_stack([v, m]),
            np.split(x, [1], 1)[1],
            np.hsplit(x, 3)[2],
            np.dsplit(x, 2)[1],
            np.tile(y, (2, 1)),
            np.repeat(x, 2, 1),
        ],
        "moves": [
            np.flip(x),
            np.flip(x, (0, 2)),
            np.roll(x, 5),
            np.roll(x, (1, -2), (1, 2)),
            np.rot90(x),
            np.rot90(x, -1, (1, 2)),
            np.tril(x),
            np.tril(v, -1),
            np.diagonal(x, 1, 1, 2),
            np.diagonal(x, -1),
            np.trace(x, 0, 0, 2),
            np.sort(x),
            np.argsort(v),
            np.take(x, np.abs(i[0, 0]), 2, mode="wrap"),
        ]
        + [
            np.pad(x, ((0, 0), (1, 2), (2, 0)), mode)
            for mode in ("constant", "edge", "reflect", "symmetric", "maximum", "minimum")
        ],
        "made": [
            np.zeros((2, 3)) + x[:, :, 0],
            np.ones(3, "int32"),
            np.full((2,), 3.5),
            np.ones_like(x),
            np.full_like(x, 2, "int32"),
            np.arange(1, 7, 2),
            np.eye(2, 3, 1),
            np.identity(2),
            np.linspace(0, 1, 5),
            np.logspace(0, 2, 3),
            np.hanning(5),
            np.hamming(5),
            np.blackman(5),
            np.indices((2, 3)),
        ],
        "products": [
            np.dot(x, m),
            np.dot(x, v),
            np.dot(v, v),
            np.dot(x, w),
            np.matmul(x, m),
            np.outer(v, v),
            np.inner(x, v),
            np.vdot(v, v),
            np.tensordot(x, m, 1),
            np.tensordot(x, x, ((1, 0), (1, 0))),
            np.tensordot(x, w.transpose(2, 1, 0), 2),
            np.tensordot(v, v, 0),
            np.einsum("bij,bjk->bik", x, w),
            np.einsum("bij->ji", x),
            np.einsum("ii", m[:2]),
        ],
    }


def numpy_mode():
    """MXNet's executor cannot infer some of these, so the results come from its arrays."""
    values = {"x": normal(2, 3, 4), "y": normal(3, 1), "m": normal(4, 2), "v": normal(4)}
    values["x"][values["x"] == 0] = 1
    weight = normal(2, 4, 3)
    variables = [*map(sym.var, values), sym.var("w", shape=weight.shape)]
    graphs = numpy_cases(sym.np, sym.npx, *(variable.as_np_ndarray() for variable in variables))
    results = numpy_cases(mx.np, mx.npx, *map(mx.np.array, [*values.values(), weight]))
    for name, outputs in graphs.items():
        net = sym.Group([y.as_nd_ndarray() for y in outputs])
        inputs = {key: value for key, value in values.items() if key in net.list_arguments()}
        params = {"w": weight} if "w" in net.list_arguments() else {}
        keep("numpy_" + name, net, inputs, params, [y.asnumpy() for y in results[name]])


def int8_files():
    """Beside each INT8 graph stand the float graph's results."""
    x = sym.var("data")

    def dense(data, size, name):
        return sym.FullyConnected(data, num_hidden=size, flatten=False, name=name)

    weights = [sym.var(name) for name in "phc"]
    lstm = sym.RNN(x, *weights, mode="lstm", state_size=16, num_layers=1, state_outputs=True)
    parts = dense(x, 24, "parts")
    scores = sym.softmax(sym.contrib.interleaved_matmul_selfatt_qk(parts, heads=2))
    mixed = sym.contrib.interleaved_matmul_selfatt_valatt(parts, scores, heads=2)
    rows = sym.Embedding(x, input_dim=20, output_dim=18, name="table")
    for name, net, data in [
        ("rnn", sym.Group([dense(lstm[0], 4, "out"), lstm[2] * 2]), normal(5, 2, 8)),
        ("attention", dense(mixed, 4, "out"), normal(5, 2, 8)),
        ("embedding", dense(rows, 4, "out"), uniform(20, 5, 2).astype("i").astype("f")),
    ]:
        params = made_up(net, {"data": data})
        expected = evaluate(net, {"data": data, **params})
        fused = net.get_backend_symbol("MKLDNN_QUANTIZE")
        int8, int8_params, _ = quantization.quantize_model(
            fused,
            {key: mx.nd.array(value) for key, value in params.items()},
            {},
            label_names=[],
            calib_mode="naive",
            calib_data=mx.io.NDArrayIter(data, batch_size=len(data)),
            quantized_dtype="auto",
            quantize_mode="full",
        )
        int8_params = {key: value.asnumpy() for key, value in int8_params.items()}
        int8 = int8.get_backend_symbol("MKLDNN_QUANTIZE")
        keep(f"int8_{name}", int8, {"data": data}, int8_params, expected)
        if name == "attention":
            keep(
                "fused_attention",
                net.get_backend_symbol("MKLDNN"),
                {"data": data},
                params,
                expected,
            )


recurrent_layers()
classic_operators()
images()
int8_files()
mx.npx.set_np()
numpy_mode()
numpy.savez_compressed(Path(__file__).with_name("mxnet_graphs.npz"), **arrays)
