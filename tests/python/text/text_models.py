"""A tiny tokenizer and transformer, and what the transformer gives by NumPy's arithmetic."""

import numpy as np
from onnx import helper, numpy_helper
from tokenizers import Tokenizer, models, pre_tokenizers, processors

import octavo

WORDS = [
    "[PAD]",
    "[UNK]",
    "[CLS]",
    "[SEP]",
    *["a", "the", "cat", "dog", "bird", "sat", "ran", "flew", "on", "mat", "far", ",", "."],
]
WIDTH = 16
POSITIONS = 24
_SHAPES = {
    "words": (len(WORDS), WIDTH),
    "places": (POSITIONS, WIDTH),
    "kinds": (2, WIDTH),
    **dict.fromkeys(["wq", "wk", "wv", "wo"], (WIDTH, WIDTH)),
    "wc": (WIDTH, 2),
}
WEIGHTS = {
    name: np.random.default_rng(seed).normal(0, 0.4, shape).astype(np.float32)
    for seed, (name, shape) in enumerate(_SHAPES.items())
}
#: How each form of mask is made from a boolean array of the real places.
MASKS = {
    "ones": lambda real: real.astype(np.int64),
    "inverted": lambda real: ~real,
    "added": lambda real: np.where(real, 0, -1e4).astype(np.float32),
    "length": lambda real: real.sum(1),
}


def tokenizer(special_tokens=True):
    result = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, unk_token="[UNK]"))
    result.pre_tokenizer = pre_tokenizers.Whitespace()
    if special_tokens:
        result.post_processor = processors.TemplateProcessing(
            single="[CLS] $A [SEP]",
            pair="[CLS] $A [SEP] $B:1 [SEP]:1",
            special_tokens=[("[CLS]", 2), ("[SEP]", 3)],
        )
    return result


def sentences(count, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(random.choice(WORDS[4:-2], random.integers(1, 12))) for _ in range(count)]


def ids_of(text):
    return [2, *(WORDS.index(word) if word in WORDS else 1 for word in text.split()), 3]


def token_vectors(ids, types=None):
    w = WEIGHTS
    x = w["words"][ids] + w["places"][: len(ids)] + w["kinds"][types or [0] * len(ids)]
    scores = np.exp((x @ w["wq"]) @ (x @ w["wk"]).T / 4)
    return np.tanh((x + scores / scores.sum(1, keepdims=True) @ (x @ w["wv"])) @ w["wo"])


def transformer(
    head="tokens",
    mask="ones",
    names=("input_ids", "attention_mask", "token_type_ids"),
    shape=("batch", "tokens"),
    at_padding=0.0,
    error=0.0,
    causal=False,
):
    """`head` is "tokens", "pooled", "logits" or "spans". `mask` is of MASKS, "ids" or None.

    `at_padding` is added to padded tokens' vectors, and `error` to all.
    """
    nodes, constants = [], dict(WEIGHTS)

    def op(kind, *inputs, **attributes):
        named = []
        for value in inputs:
            if not isinstance(value, str):
                array, value = np.asarray(value), f"constant{len(constants)}"
                constants[value] = array.astype(np.float32) if array.dtype == float else array
            named.append(value)
        nodes.append(helper.make_node(kind, named, [f"value{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def port(name, dtype, dims):
        return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(dtype), dims)

    ids, marks, types = (*names, None, None)[:3]
    inputs = [port(ids, np.dtype(np.int64), shape)]
    length = op("Slice", op("Shape", ids), [1], [2])

    def first(table):
        return op("Slice", table, [0], length, [0])

    x = op("Add", op("Gather", "words", ids), first("places"))
    x = op("Add", x, op("Gather", "kinds", types or 0))
    if mask in MASKS:
        example = MASKS[mask](np.ones((1, 1), bool))
        inputs.append(port(marks, example.dtype, shape[: example.ndim]))
    if types:
        inputs.append(port(types, np.dtype(np.int64), shape))
    if mask == "length":
        hidden = op("Not", op("Less", first(np.arange(POSITIONS)), op("Unsqueeze", marks, [1])))
    elif mask == "added":
        hidden = op("Div", marks, -1e4)
    elif mask == "inverted":
        hidden = marks
    else:
        hidden = op("Equal", marks if mask == "ones" else ids, 0 if mask else -1)
    hidden = op("Cast", hidden, to=1)

    keys = op("Transpose", op("MatMul", x, "wk"), perm=[0, 2, 1])
    scores = op("Div", op("MatMul", op("MatMul", x, "wq"), keys), 4.0)
    scores = op("Add", scores, op("Unsqueeze", op("Mul", hidden, -1e4), [1]))
    if causal:
        future = first(np.triu(np.full((POSITIONS, POSITIONS), -1e4), 1))
        scores = op("Add", scores, op("Slice", future, [0], length, [1]))
    mixed = op("MatMul", op("Softmax", scores, axis=-1), op("MatMul", x, "wv"))
    y = op("Add", op("Tanh", op("MatMul", op("Add", x, mixed), "wo")), error)
    y = op("Add", y, op("Unsqueeze", op("Mul", hidden, at_padding), [2]))
    if head == "spans":
        y = op("Gather", y, 0, axis=2)
    elif head != "tokens":
        y = op("Gather", y, 0, axis=1)
    if head == "logits":
        op("MatMul", y, "wc")
    nodes[-1].output[0] = "output"

    used = {name for node in nodes for name in node.input}
    stored = [numpy_helper.from_array(v, name) for name, v in constants.items() if name in used]
    outputs = [port("output", np.dtype(np.float32), None)]
    graph = helper.make_graph(nodes, "tiny", inputs, outputs, stored)
    proto = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=9)
    return octavo.load(proto.SerializeToString())
