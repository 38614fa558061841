"""What excluding an operator means where a file spells layers out in small ones."""

import numpy as np
from onnx_models import load, model_of, node

import octavo


def test_the_type_add_spares_biases_and_the_report_counts_no_shape_arithmetic(tmp_path):
    random = np.random.default_rng(0)
    nodes = [
        node("MatMul", "x w", "product", name="first"),
        node("Add", "product b", "biased"),
        node("Tanh", "biased", "hidden"),
        node("MatMul", "hidden w", "branch", name="second"),
        node("Add", "branch hidden", "sum"),
        node("Shape", "x", "shape"),
        node("Mul", "shape one", "same"),
        node("Reshape", "sum same", "y"),
    ]
    constants = {"w": random.normal(0, 0.2, (16, 16)), "b": random.normal(size=16), "one": [1]}
    model = load(model_of(nodes, {"x": [None, 16]}, **constants), tmp_path)
    data = random.normal(size=(12, 16)).astype(np.float32)
    report = octavo.quantize_model(model, data, excluded_op_names="Add").report
    layers = {layer.name: layer for layer in report.layers}
    assert layers["first"].quantized
    assert layers["second"].reason == "the operator Add is excluded"
    assert "1 of 3 layers" in str(report)
