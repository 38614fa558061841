"""ONNX's own node tests, and what docs/onnx.md says about them."""

import fnmatch
import functools
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

DATA = Path(onnx.__file__).parent / "backend/test/data"
MANUAL = Path(__file__).parents[3] / "docs/onnx.md"

# The inputs that may be computed from shapes, but not from the contents of a model's inputs.
COMPUTED = {
    "ConstantOfShape": [0],
    "Expand": [1],
    "MaxUnpool": [2],
    "Pad": [1],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [2, 3],
    "Slice": [1, 2],
    "Split": [1],
    "Tile": [1],
    "Upsample": [1],
}
# The inputs that must be constants.
CONSTANT = {
    "CumSum": [1],
    "Dropout": [1, 2],
    "If": [0],
    "Pad": [2, 3],
    "Resize": [1],
    "Slice": [3, 4],
    "Squeeze": [1],
    "TopK": [1],
    "Unsqueeze": [1],
}


def table(heading):
    """The rows of the table under a heading of the manual, as lists of cells."""
    section = MANUAL.read_text().partition(f"## {heading}\n")[2].partition("\n#")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("|")]
    return [[cell.strip() for cell in row] for row in rows[2:]]


@functools.cache
def documented_operators():
    return {name for row in table("Operators") for name in re.findall(r"`([\w.]+)`", row[1])}


@functools.cache
def documented_skips():
    """The reason for each pattern of case names."""
    rows = table("Skipped node tests")
    return {pattern: row[1] for row in rows for pattern in re.findall(r"`([^`]+)`", row[0])}


def skip_reason(name):
    matches = (r for pattern, r in documented_skips().items() if fnmatch.fnmatchcase(name, pattern))
    return next(matches, None)


def operators_of(graph):
    names = set()
    for node in graph.node:
        names.add(f"{node.domain}.{node.op_type}" if node.domain else node.op_type)
        for attribute in node.attribute:
            if attribute.type == attribute.GRAPH:
                names |= operators_of(attribute.g)
    return names


@dataclass
class Case:
    name: str
    model: onnx.ModelProto

    def arrays(self, kind):
        folder = DATA / "node" / f"test_{self.name}" / "test_data_set_0"
        count = len(getattr(self.model.graph, kind))
        return [
            numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)
        ]

    def arguments(self, positions):
        """The names of the graph's inputs that some node reads at one of these positions."""
        read = {
            node.input[i]
            for node in self.model.graph.node
            for i in positions.get(node.op_type, [1] if node.op_type.startswith("Reduce") else [])
            if i < len(node.input)
        }
        return read & {value.name for value in self.model.graph.input}

    def computed_arguments(self):
        return self.arguments(COMPUTED) - self.arguments(CONSTANT)

    def prepared(self, compute=False):
        """The model with its arguments as constants, and the arrays for its other inputs.

        With `compute`, arguments depend on the size of a further input wherever that is allowed, so
        they are not known until the model is compiled.
        """
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        graph = model.graph
        feeds = {v.name: a for v, a in zip(graph.input, self.arrays("input"), strict=True)}
        computed = self.computed_arguments() if compute else set()
        nodes = []
        for name in sorted(self.arguments(COMPUTED) | self.arguments(CONSTANT)):
            value = next(value for value in graph.input if value.name == name)
            stored = f"{name}_stored" if name in computed else name
            graph.initializer.append(numpy_helper.from_array(feeds.pop(name), stored))
            if name in computed:
                to = value.type.tensor_type.elem_type
                nodes.append(helper.make_node("Cast", ["one"], [f"{name}_one"], to=to))
                nodes.append(helper.make_node("Mul", [stored, f"{name}_one"], [name]))
            graph.input.remove(value)
        if computed:
            graph.input.append(helper.make_tensor_value_info("probe", onnx.TensorProto.FLOAT, [1]))
            feeds["probe"] = np.zeros(1, np.float32)
            nodes = [helper.make_node("Size", ["probe"], ["one"]), *nodes, *graph.node]
            del graph.node[:]
            graph.node.extend(nodes)
        return model, feeds


@functools.cache
def all_cases():
    folders = sorted((DATA / "node").iterdir())
    return [Case(f.name.removeprefix("test_"), onnx.load(f / "model.onnx")) for f in folders]


@functools.cache
def supported_cases():
    """Those that use only documented operators."""
    return [c for c in all_cases() if operators_of(c.model.graph) <= documented_operators()]


def assert_matches(outputs, expected):
    """To the tolerance of ONNX's own runner. Floats of any width come out as float32."""
    for actual, wanted in zip(outputs, expected, strict=True):
        assert actual.shape == wanted.shape
        if "float" in wanted.dtype.name:
            assert actual.dtype == np.float32
            np.testing.assert_allclose(actual, wanted.astype(np.float32), rtol=1e-3, atol=1e-6)
        else:
            np.testing.assert_array_equal(actual, wanted, strict=True)
