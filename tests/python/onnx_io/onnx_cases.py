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

# The inputs that an exporter writes as constants, or computes from shapes.
ARGUMENTS = {
    "AffineGrid": [1],
    "CenterCropPad": [1],
    "Col2Im": [1, 2],
    "ConstantOfShape": [0],
    "CumProd": [1],
    "CumSum": [1],
    "DFT": [1, 2],
    "Expand": [1],
    "If": [0],
    "MaxUnpool": [2],
    "OneHot": [1],
    "Pad": [1, 2, 3],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [1, 2, 3],
    "STFT": [1, 3],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "TopK": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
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
def documented_failures():
    """How many cases each row of the manual stands for, by its patterns of names."""
    rows = table("Cases left out")
    return {tuple(re.findall(r"`([^`]+)`", row[0])): int(row[1]) for row in rows}


def row_of(name):
    """The patterns of the first row that leaves the case out, if any does."""
    rows = documented_failures()
    return next((row for row in rows if any(fnmatch.fnmatchcase(name, p) for p in row)), None)


def documented_count(runtime):
    """The cases that pass, out of all and out of those on plain tensors."""
    (row,) = (row for row in table("Node tests") if row[0].startswith(runtime))
    return [int(cell.replace(",", "")) for cell in row[1:]]


@dataclass
class Case:
    name: str
    model: onnx.ModelProto

    def arrays(self, kind):
        folder = DATA / "node" / f"test_{self.name}" / "test_data_set_0"
        return [
            read_value(folder / f"{kind}_{i}.pb", value.type)
            for i, value in enumerate(getattr(self.model.graph, kind))
        ]

    def feeds(self):
        names = (value.name for value in self.model.graph.input)
        return dict(zip(names, self.arrays("input"), strict=True))

    def has_plain_tensors(self):
        """Whether its inputs and outputs are tensors of NumPy's floats, integers or booleans."""
        types = [value.type for value in (*self.model.graph.input, *self.model.graph.output)]
        names = (onnx.TensorProto.DataType.Name(each.tensor_type.elem_type) for each in types)
        return all(re.fullmatch("FLOAT|FLOAT16|DOUBLE|BOOL|U?INT(8|16|32|64)", n) for n in names)

    def arguments(self):
        """The names of the graph's inputs that some node reads as one of its ARGUMENTS."""
        read = {
            node.input[i]
            for node in self.model.graph.node
            for i in ARGUMENTS.get(node.op_type, [1] if node.op_type.startswith("Reduce") else [])
            if i < len(node.input)
        }
        return read & {value.name for value in self.model.graph.input}

    def prepared(self, compute=False):
        """The model with its arguments as constants, and the arrays for its other inputs.

        With `compute`, arguments depend on the size of a further input, so they are not known until
        the model is compiled.
        """
        model = onnx.ModelProto()
        model.CopyFrom(self.model)
        graph, feeds, nodes = model.graph, self.feeds(), []
        for name in sorted(self.arguments()):
            value = next(value for value in graph.input if value.name == name)
            computes = compute and feeds[name].dtype != bool
            stored = f"{name}_stored" if computes else name
            graph.initializer.append(numpy_helper.from_array(feeds.pop(name), stored))
            if computes:
                to = value.type.tensor_type.elem_type
                nodes.append(helper.make_node("Cast", ["one"], [f"{name}_one"], to=to))
                nodes.append(helper.make_node("Mul", [stored, f"{name}_one"], [name]))
            graph.input.remove(value)
        if nodes:
            graph.input.append(helper.make_tensor_value_info("probe", onnx.TensorProto.FLOAT, [1]))
            feeds["probe"] = np.zeros(1, np.float32)
            nodes = [helper.make_node("Size", ["probe"], ["one"]), *nodes, *graph.node]
            del graph.node[:]
            graph.node.extend(nodes)
        return model, feeds


def read_value(path, kind):
    if kind.HasField("sequence_type"):
        return numpy_helper.to_list(onnx.SequenceProto.FromString(path.read_bytes()))
    if kind.HasField("optional_type"):
        return numpy_helper.to_optional(onnx.OptionalProto.FromString(path.read_bytes()))
    return numpy_helper.to_array(onnx.load_tensor(path))


@functools.cache
def all_cases():
    """Those of the default domain."""
    folders = sorted((DATA / "node").iterdir())
    cases = (Case(f.name.removeprefix("test_"), onnx.load(f / "model.onnx")) for f in folders)
    return [case for case in cases if not any(node.domain for node in case.model.graph.node)]


def passing_cases():
    return [case for case in all_cases() if row_of(case.name) is None]


def assert_matches(outputs, expected):
    """Floats of any width may come out as float32."""
    for actual, wanted in zip(outputs, expected, strict=True):
        if isinstance(wanted, list):
            assert_matches(actual, wanted)
        elif "float" in wanted.dtype.name:
            assert actual.shape == wanted.shape
            assert actual.dtype in (np.float32, wanted.dtype)
            as_floats = actual.astype(np.float32), wanted.astype(np.float32)
            np.testing.assert_allclose(*as_floats, rtol=1e-3, atol=1e-6)
        else:
            np.testing.assert_array_equal(actual, wanted, strict=True)
