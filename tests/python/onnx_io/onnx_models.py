"""Short ways to write small ONNX models."""

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

import octavo


def node(op, inputs, outputs, **attributes):
    """Names are separated by spaces, and "-" leaves an optional one out."""
    inputs, outputs = ([n.strip("-") for n in names.split()] for names in (inputs, outputs))
    return helper.make_node(op, inputs, outputs, **attributes)


def port(name, shape=None, dtype=np.float32):
    return helper.make_tensor_value_info(
        name, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape
    )


def model_of(nodes, inputs, outputs="y", opset=13, dtype=np.float32, **constants):
    """`inputs` maps names to shapes. Constants that are no arrays become int64 or float32."""

    def tensor(name, value):
        array = np.asarray(value)
        if not hasattr(value, "dtype") and array.dtype == np.float64:
            array = array.astype(np.float32)
        return numpy_helper.from_array(array, name)

    graph = helper.make_graph(
        nodes,
        "test",
        [port(name, shape, dtype) for name, shape in inputs.items()],
        [port(name) for name in outputs.split()],
        [tensor(name, value) for name, value in constants.items()],
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", opset)], ir_version=9)


def model_with_feeds(nodes, feeds, outputs="y", opset=17, open_sizes=True, **constants):
    """Its inputs have the types and ranks of the feeds. It may use ONNX Runtime's operators."""
    proto = model_of(nodes, {}, outputs, opset, **constants)
    for name, array in feeds.items():
        shape = [None] * array.ndim if open_sizes else array.shape
        proto.graph.input.append(port(name, shape, array.dtype))
    for output in proto.graph.output:
        output.ClearField("type")
    proto.opset_import.append(helper.make_opsetid("com.microsoft", 1))
    return proto


def load(proto, folder, **options):
    onnx.save(proto, folder / "model.onnx")
    return octavo.load(folder / "model.onnx", **options)


def export(model, folder):
    """The file that Octavo writes, checked in full."""
    model.save(folder / "exported.onnx")
    onnx.checker.check_model(folder / "exported.onnx", full_check=True)
    return onnx.load(folder / "exported.onnx")


def run(model, feeds):
    return octavo.Session(model, threads=1).run(feeds)


def reference(proto, feeds):
    """By the onnx package's own NumPy implementation."""
    return ReferenceEvaluator(proto).run(None, feeds)


def random(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).uniform(-1, 1, shape).astype(np.float32)


def assert_close(actual, expected, share=1e-4):
    """To a share of the largest expected magnitude."""
    expected = np.asarray(expected)
    assert actual.shape == expected.shape
    np.testing.assert_allclose(
        actual, expected, rtol=0, atol=share * np.abs(expected).max(initial=0)
    )


def sqnr(actual, expected):
    noise = np.square(actual.astype(np.float64) - expected).sum()
    return 10 * np.log10(np.square(expected.astype(np.float64)).sum() / max(noise, 1e-300))


def operators(model):
    return [node.op for node in model.nodes()]
