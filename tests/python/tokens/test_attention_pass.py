"""Attention is found by its structure, and a float model keeps the file's own values."""

import numpy as np
import pytest
from encoders import LOWEST, Encoder, batch, steps

from tests.python.onnx_io.onnx_models import assert_close, reference, run

SPELLINGS = [
    {},
    {"mask": "none"},
    {"mask": "added", "hiding": LOWEST, "scaled": "query"},
    {"mask": "selected", "hiding": -np.inf},
    {"mask": "selected", "hiding": -1e4, "written_out": True},
    {"mask": "boolean", "hiding": -np.inf, "scaled": "both"},
    {"mask": "expanded", "hiding": LOWEST, "heads": "joined"},
    {"causal": True, "hiding": -1e9, "heads": "joined", "written_out": True},
    {"position_bias": True},
    {"position_bias": True, "causal": True, "mask": "boolean", "hiding": -np.inf},
    {"heads": "time first"},
    {"result": "first"},
    {"result": "viewed"},
]


@pytest.mark.parametrize("spelling", SPELLINGS, ids=str)
def test_each_spelling_is_one_operator_with_the_files_result(spelling):
    encoder = Encoder(**spelling)
    model = encoder.model()
    for feeds in (batch([1]), batch([7, 30, 2])):
        assert_close(run(model, feeds)[0], reference(encoder.proto, feeds)[0], 1e-5)
    ran = steps(model, feeds)
    assert [step.kernel for step in ran].count("highway:attention") == 2
    assert not {"softmax", "tanh", "mean"} & {step.op for step in ran}


@pytest.mark.parametrize("mask", ["selected", "boolean"])
def test_a_row_that_is_all_padding_is_harmless(mask):
    model = Encoder(mask=mask, hiding=-np.inf).model()
    (both,) = run(model, batch([0, 6]))
    assert np.isfinite(both).all()
    assert_close(both[1:], run(model, batch([6]))[0], 1e-6)


def test_weights_that_are_read_elsewhere_stay_a_softmax():
    encoder = Encoder()
    name = next(node.output[0] for node in encoder.nodes if node.op_type == "Softmax")
    encoder.proto.graph.output.add(name=name)
    feeds = batch([4, 9])
    for actual, expected in zip(
        run(encoder.model(), feeds), reference(encoder.proto, feeds), strict=True
    ):
        assert_close(actual, expected, 1e-5)
