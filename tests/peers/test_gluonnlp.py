"""GluonNLP's operators beside MXNet 1.9.1, and written as ONNX."""

import subprocess
from pathlib import Path

import numpy as np
from onnx_support import in_peer

import octavo
from tools.peers import mxnet_python, peer_variables

# isort: split
from onnx_models import assert_close, export, run


def test_operators_beside_mxnet(tmp_path):
    script = Path(__file__).with_name("gluonnlp_graphs.py")
    variables = {**peer_variables(), "MXNET_SUBGRAPH_BACKEND": "NONE"}
    subprocess.run([mxnet_python(), script, tmp_path], env=variables, check=True)
    jobs, expected = [], []
    for path in sorted(tmp_path.glob("*.json")):
        feeds = dict(np.load(path.with_suffix(".npz")))
        expected.append(feeds.pop("expected"))
        params = {"w": feeds.pop("w")} if "w" in feeds else {}
        model = octavo.Model(octavo.load_symbol(path), params)
        assert_close(run(model, feeds)[0], expected[-1])
        jobs.append(("onnxruntime", export(model, tmp_path).SerializeToString(), feeds))
    assert len(jobs) == 11
    for (actual,), wanted in zip(in_peer(*jobs), expected, strict=True):
        assert_close(actual, wanted)
