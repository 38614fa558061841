"""RapidOCR and fastembed, unchanged, on octavo.ort beside ONNX Runtime."""

import os
from pathlib import Path

import numpy as np
import pytest

from benchmark.drop_in import lay_out, quantize, start


@pytest.fixture
def results(tmp_path):
    if not os.environ.get("OCTAVO_CORPUS"):
        pytest.skip("OCTAVO_CORPUS does not name the real texts")

    def of(program, *contestants):
        lay_out(program, Path(os.environ["OCTAVO_CORPUS"]), tmp_path)
        quantize(program, tmp_path)
        for engine, models in [("onnxruntime", "float"), *contestants]:
            with start(program, engine, tmp_path / models, tmp_path / "test", 2) as worker:
                yield worker.answer()

    return of


def test_rapidocr_reads_the_same_text(results):
    pages = results("rapidocr", ("octavo", "float"), ("octavo", "mixed"))
    theirs, floats, int8 = ([line for page in each for line in page] for each in pages)
    assert len(theirs) > 50 and floats == theirs
    assert np.isin(theirs, int8).mean() > 0.95


def test_fastembed_gives_the_same_vectors(results):
    theirs, floats, int8 = map(
        np.array, results("fastembed", ("octavo", "float"), ("octavo", "int8"))
    )
    np.testing.assert_allclose(floats, theirs, atol=1e-5)
    assert (int8 * theirs).sum(1).min() > 0.995
