"""A small encoder, in the spellings that exporters use."""

from dataclasses import dataclass

import numpy as np
from onnx import helper

import octavo
from tests.python.onnx_io.onnx_models import model_with_feeds

WORDS, WIDTH, HEADS, LONGEST = 40, 32, 2, 64
SIZE = WIDTH // HEADS
LOWEST = np.finfo(np.float32).min


@dataclass
class Spelling:
    #: "added", "selected", "boolean", "expanded" or "none".
    mask: str = "added"
    hiding: float = -1e4
    causal: bool = False
    position_bias: bool = False
    #: "apart", "joined" (one layer gives all three) or "time first" (as nn.MultiheadAttention).
    heads: str = "apart"
    #: Of the "scores", the "query", or "both" factors.
    scaled: str = "scores"
    #: Norms and GELU as arithmetic, and layers as a Gemm between reshapes.
    written_out: bool = False
    #: "tokens", "first", "mean" (of real tokens), "unmasked mean" or "viewed".
    result: str = "tokens"
    #: Multiplies two channels of each norm's output. The next layer undoes it.
    loudness: float = 1


class Encoder:
    def __init__(self, **spelling):
        self.spelling = Spelling(**spelling)
        self.random = np.random.default_rng(0)
        self.nodes, self.constants = [], {}
        self.loud = np.ones(WIDTH)
        self.loud[[3, 20]] = self.spelling.loudness
        self.length = self.op("Slice", self.op("Shape", "ids"), [1], [2])
        # Positions count real tokens, so that padding may come first.
        places = self.op("Mul", self.op("CumSum", "mask", 1), "mask")
        words = self.op("Gather", self.normal(WORDS, WIDTH), "ids")
        x = self.op("Add", words, self.op("Gather", self.normal(LONGEST + 1, WIDTH), places))
        for _ in range(2):
            x = self.op("Add", x, self.attention(self.norm(x)))
            hidden = self.gelu(self.linear(self.norm(x), WIDTH, 48, self.loud))
            x = self.op("Add", x, self.linear(hidden, 48, WIDTH))
        self.pooled(x)
        self.nodes[-1].output[0] = "y"
        self.proto = model_with_feeds(self.nodes, batch([3]), opset=20, **self.constants)

    def model(self):
        return octavo.load(self.proto.SerializeToString())

    def normal(self, *shape):
        return self.random.normal(size=shape)

    def op(self, kind, *inputs, **attributes):
        names = []
        for value in inputs:
            if isinstance(value, str):
                names.append(value)
                continue
            array = np.asarray(value)
            names.append(f"constant{len(self.constants)}")
            self.constants[names[-1]] = array.astype(np.float32) if array.dtype == float else array
        name = f"{kind}{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [name + "_y"], name, **attributes))
        return name + "_y"

    def with_tokens_of(self, x, *sizes):
        return self.op("Concat", self.op("Slice", self.op("Shape", x), [0], [2]), sizes, axis=0)

    def linear(self, x, inputs, outputs, loud=1):
        weights, bias = (self.normal(outputs, inputs) / loud).T / inputs**0.5, self.normal(outputs)
        if not self.spelling.written_out:
            return self.op("Add", self.op("MatMul", x, weights), bias / 10)
        rows = self.op("Gemm", self.op("Reshape", x, [-1, inputs]), weights, bias / 10)
        return self.op("Reshape", rows, self.with_tokens_of(x, outputs))

    def norm(self, x):
        op = self.op
        gamma, beta = self.loud * (1 + self.normal(WIDTH) / 10), self.normal(WIDTH) / 10
        if not self.spelling.written_out:
            return op("LayerNormalization", x, gamma, beta)
        x = op("Sub", x, op("ReduceMean", x, [-1]))
        size = op("Sqrt", op("Add", op("ReduceMean", op("Pow", x, 2.0), [-1]), 1e-5))
        return op("Add", op("Mul", op("Div", x, size), gamma), beta)

    def gelu(self, x):
        op = self.op
        if not self.spelling.written_out:
            return op("Gelu", x)
        inner = op("Mul", op("Add", x, op("Mul", op("Pow", x, 3.0), 0.044715)), (2 / np.pi) ** 0.5)
        return op("Mul", op("Mul", x, 0.5), op("Add", op("Tanh", inner), 1.0))

    def split_heads(self, x):
        """The query, key and value as (batch, heads, tokens, size)."""
        op = self.op
        if self.spelling.heads == "apart":
            parts = [self.linear(x, WIDTH, WIDTH, self.loud) for _ in range(3)]
            parts = [op("Reshape", part, self.with_tokens_of(x, HEADS, SIZE)) for part in parts]
            return [op("Transpose", part, perm=[0, 2, 1, 3]) for part in parts]
        order = [2, 0, 3, 1, 4]
        if self.spelling.heads == "time first":
            x, order = op("Transpose", x, perm=[1, 0, 2]), [2, 1, 3, 0, 4]
        joined = self.linear(x, WIDTH, 3 * WIDTH, self.loud)
        joined = op("Reshape", joined, self.with_tokens_of(x, 3, HEADS, SIZE))
        joined = op("Transpose", joined, perm=order)
        return [op("Gather", joined, i) for i in range(3)]

    def square(self, table):
        length = self.op("Concat", self.length, self.length, axis=0)
        return self.op("Slice", table, [0, 0], length, [-2, -1])

    def masked(self, scores):
        op, hiding = self.op, float(self.spelling.hiding)
        if self.spelling.position_bias:
            scores = op("Add", scores, self.square(self.normal(1, HEADS, LONGEST, LONGEST)))
        if self.spelling.causal:
            scores = op("Where", self.square(np.tri(LONGEST, dtype=bool)), scores, hiding)
        if self.spelling.mask == "none":
            return scores
        mask = op("Unsqueeze", "mask", [1, 2])
        if self.spelling.mask == "selected":
            return op("Where", op("Equal", mask, 0), hiding, scores)
        if self.spelling.mask == "added":
            return op("Add", scores, op("Mul", op("Sub", 1.0, op("Cast", mask, to=1)), hiding))
        if self.spelling.mask == "expanded":
            mask = op("Expand", mask, op("Concat", [1, 1], self.length, self.length, axis=0))
        return op("Add", scores, op("Where", op("Cast", mask, to=9), 0.0, hiding))

    def attention(self, x):
        op, scaled = self.op, self.spelling.scaled
        query, key, value = self.split_heads(x)
        if self.spelling.position_bias:
            # As T5 does.
            self.length = op("Slice", op("Shape", key), [2], [3])
        key = op("Transpose", key, perm=[0, 1, 3, 2])
        if scaled == "both":
            query, key = op("Mul", query, SIZE**-0.25), op("Mul", key, SIZE**-0.25)
        scores = op("MatMul", op("Mul", query, SIZE**-0.5) if scaled == "query" else query, key)
        scores = op("Div", scores, SIZE**0.5) if scaled == "scores" else scores
        mixed = op("MatMul", op("Softmax", self.masked(scores)), value)
        if self.spelling.heads != "time first":
            merged = op("Reshape", op("Transpose", mixed, perm=[0, 2, 1, 3]), [0, 0, WIDTH])
            return self.linear(merged, WIDTH, WIDTH)
        merged = op("Reshape", op("Transpose", mixed, perm=[2, 0, 1, 3]), [0, 0, WIDTH])
        return op("Transpose", self.linear(merged, WIDTH, WIDTH), perm=[1, 0, 2])

    def pooled(self, x):
        op, result = self.op, self.spelling.result
        if result == "first":
            op("Gather", x, 0, axis=1)
        elif result == "unmasked mean":
            op("ReduceMean", x, [1], keepdims=0)
        elif result == "mean":
            mask = op("Cast", op("Unsqueeze", "mask", [2]), to=1)
            total = op("ReduceSum", op("Mul", x, mask), [1], keepdims=0)
            op("Div", total, op("ReduceSum", mask, [1], keepdims=0))
        elif result == "viewed":
            op("Reshape", x, op("Concat", [-1], self.length, [WIDTH], axis=0))


def batch(lengths, width=None, left=False, seed=0):
    """A text's ids follow from its length and the seed."""
    ids = np.zeros((len(lengths), width or max(lengths)), np.int64)
    for row, length in zip(ids, lengths, strict=True):
        start = len(row) - length if left else 0
        row[start : start + length] = np.random.default_rng([seed, length]).integers(
            1, WORDS, length
        )
    return {"ids": ids, "mask": (ids > 0).astype(np.int64)}


def calibration():
    return [batch([5 + i, 20, 9, 14 + i], seed=i) for i in range(1, 9)]


def steps(model, feeds):
    """What runs, in order."""
    return octavo.Session(model, threads=1).profile(feeds, repeats=1).layers
