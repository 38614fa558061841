"""Runs in MXNet's environment: gluonnlp_graphs.py FOLDER.

Writes graphs of the operators that GluonNLP's transformers use, each with feeds and MXNet's result.
"""

import sys
from pathlib import Path

import mxnet as mx
import numpy as np

F = mx.sym
HEADS = 3
SHAPES = {"x": (5, 2, 12), "three": (5, 2, 36), "two": (7, 2, 24), "w": (36, 12), "lengths": (2,)}


def graphs():
    x, three, two, w, lengths = (F.var(name, shape=shape) for name, shape in SHAPES.items())
    scores = F.contrib.interleaved_matmul_selfatt_qk(three, heads=HEADS)
    yield scores
    yield F.contrib.interleaved_matmul_selfatt_valatt(three, scores, heads=HEADS)
    scores = F.contrib.interleaved_matmul_encdec_qk(x, two, heads=HEADS)
    yield scores
    yield F.contrib.interleaved_matmul_encdec_valatt(two, scores, heads=HEADS)
    yield F.contrib.div_sqrt_dim(x)
    yield F.SequenceMask(x)
    yield F.SequenceMask(x.swapaxes(0, 1), lengths, use_sequence_length=True, axis=1, value=-3)
    yield F.cumsum(x)
    yield F.cumsum(x, axis=1)
    counts = F.broadcast_axis(F.cast(lengths, "int32").reshape((2, 1)), axis=1, size=12)
    yield F.softmax(x, counts, axis=0, use_length=True, temperature=2)

    # A layer of attention with valid lengths, as BERT has it.
    steps = F.contrib.arange_like(x, axis=0)
    real = F.broadcast_lesser(steps.reshape((1, -1)), lengths.reshape((-1, 1)))
    counts = F.broadcast_like(real.sum(axis=1, keepdims=True), real).repeat(HEADS, axis=0)
    projected = F.FullyConnected(x, w, num_hidden=36, no_bias=True, flatten=False)
    scores = F.contrib.interleaved_matmul_selfatt_qk(projected, heads=HEADS)
    weights = F.softmax(scores, F.cast(counts, "int32"), use_length=True)
    mixed = F.contrib.interleaved_matmul_selfatt_valatt(projected, weights, heads=HEADS)
    yield F.SequenceMask(mixed, lengths, use_sequence_length=True)


def main(folder):
    random = np.random.RandomState(0)
    arrays = {name: random.uniform(-1, 1, shape).astype("f") for name, shape in SHAPES.items()}
    arrays["lengths"] = np.float32([4, 2])
    for number, graph in enumerate(graphs()):
        feeds = {name: arrays[name] for name in graph.list_arguments()}
        bound = graph.bind(mx.cpu(), {name: mx.nd.array(array) for name, array in feeds.items()})
        graph.save(str(folder / f"{number}.json"))
        np.savez(folder / f"{number}.npz", expected=bound.forward()[0].asnumpy(), **feeds)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
