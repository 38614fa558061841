"""What MXNet 1.9.1 makes of the checkpoints that Octavo saves."""

import json
import subprocess
from pathlib import Path

import numpy as np

from tools.peers import mxnet_python, peer_variables

DATA = Path(__file__).parents[1] / "data"
RECORDED = DATA / "mxnet_int8" / "expected.npz"

RUN_IN_MXNET = """
import sys, mxnet as mx, numpy as np
prefix, recorded = sys.argv[1:]
symbol, arguments, auxiliary = mx.model.load_checkpoint(prefix, 0)
arguments["data"] = mx.nd.array(np.load(recorded)["data"])
np.save(prefix, symbol.bind(mx.cpu(), arguments, aux_states=auxiliary).forward()[0].asnumpy())
"""


def octavo(*arguments):
    subprocess.run(["octavo", *map(str, arguments), "-q"], check=True)


def run_in_mxnet(prefix):
    return subprocess.run(
        [mxnet_python(), "-c", RUN_IN_MXNET, prefix, RECORDED],
        env={**peer_variables(), "MXNET_SUBGRAPH_BACKEND": "NONE"},
        capture_output=True,
        text=True,
    )


def assert_mxnet_gives(prefix, expected):
    result = run_in_mxnet(prefix)
    assert result.returncode == 0, result.stderr
    assert np.abs(np.load(f"{prefix}.npy") - expected).max() <= 1e-4 * np.abs(expected).max()


def test_mxnet_runs_a_float_checkpoint(tmp_path):
    octavo("convert", DATA / "format1/float", "--image-shape", "3,6,6", "-o", tmp_path / "net")
    assert_mxnet_gives(tmp_path / "net", np.load(RECORDED)["output"])


def test_mxnet_runs_unequal_padding(tmp_path):
    graph = json.loads((DATA / "format1/float-symbol.json").read_text())
    stem = next(node for node in graph["nodes"] if node["name"] == "stem")
    stem["attrs"].update(pad="(0, 2)", pad_end="(2, 0)")
    edited = tmp_path / "edited.json"
    edited.write_text(json.dumps(graph))
    weights = DATA / "format1/float-0000.params"
    octavo("convert", edited, "--param-file", weights, "-o", tmp_path / "net")
    np.save(tmp_path / "data.npy", np.load(RECORDED)["data"])
    octavo("run", tmp_path / "net", "--input", tmp_path / "data.npy", "-o", tmp_path / "own.npy")
    assert_mxnet_gives(tmp_path / "net", np.load(tmp_path / "own.npy"))


def test_mxnet_refuses_a_quantized_checkpoint(tmp_path):
    octavo("quantize", DATA / "format1/float", "--calib-mode", "none", "-o", tmp_path / "net")
    assert "quantize_v2 is not registered" in run_in_mxnet(tmp_path / "net").stderr
