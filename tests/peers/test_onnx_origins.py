"""Quantized files as ONNX Runtime's quantizer and PyTorch write them."""

import subprocess
from pathlib import Path

import numpy as np
from onnx_support import failures, peer_variables, runtimes_python

import octavo

# isort: split
from onnx_models import export, operators, run, sqnr


def test_each_runs_in_int8_as_close_to_float_as_in_onnx_runtime(tmp_path):
    script = Path(__file__).with_name("write_quantized.py")
    subprocess.run([runtimes_python(), script, tmp_path], env=peer_variables(), check=True)
    paths = sorted(tmp_path.glob("*.onnx"))

    def check(path):
        model, arrays = octavo.load(path), np.load(path.with_suffix(".npz"))
        assert not {"Convolution", "FullyConnected"} & set(operators(model))
        export(model, tmp_path)
        for form in (model, octavo.load(tmp_path / "exported.onnx")):
            (y,) = run(form, arrays["x"])
            assert sqnr(y, arrays["exact"]) > sqnr(arrays["y"], arrays["exact"]) - 1

    assert len(paths) == 20
    assert failures([path.stem for path in paths], check, paths) == {}
