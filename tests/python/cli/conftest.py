"""Small models and photos, made without Octavo, and a way to call the command on them."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image


class Command:
    """Runs `octavo` in a folder. A string is split at spaces; give other words as paths."""

    def __init__(self, folder):
        self.folder = folder

    def call(self, *pieces, **options):
        words = [w for p in pieces for w in (p.split() if isinstance(p, str) else [p])]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
        env = {**os.environ, "OMP_NUM_THREADS": "1"}
        return subprocess.run(["octavo", *words], cwd=self.folder, env=env, text=True, **options)

    def __call__(self, *pieces):
        result = self.call(*pieces)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def json(self, *pieces):
        return json.loads(self(*pieces, "--json"))

    def outputs(self, *pieces):
        """The one output of `octavo run`."""
        self("run", *pieces, "-o outputs.npy")
        return np.load(self.folder / "outputs.npy")

    def fails(self, *pieces, status=1, **options):
        """The one line of a refusal, which must leave every file as it was."""
        before = self._contents()
        result = self.call(*pieces, **options)
        assert result.returncode == status, result.stderr
        assert len(result.stderr.splitlines()) == 1
        assert self._contents() == before
        return result.stderr

    def _contents(self):
        return {path: path.read_bytes() for path in self.folder.iterdir() if path.is_file()}


@pytest.fixture
def octavo(tmp_path):
    return Command(tmp_path)


@pytest.fixture
def write_model(tmp_path):
    """Writes a checkpoint from (name, operator, inputs, attributes); the last is its output."""

    def write(prefix, layers, weights):
        nodes, index = [], {}
        for name, op, inputs, attributes in layers:
            for variable in (each for each in inputs if each not in index):
                index[variable] = len(nodes)
                nodes.append({"op": "null", "name": variable, "inputs": []})
            index[name] = len(nodes)
            edges = [[index[each], 0, 0] for each in inputs]
            nodes.append({"op": op, "name": name, "inputs": edges, "attrs": attributes})
        variables = [i for i, node in enumerate(nodes) if node["op"] == "null"]
        graph = {"nodes": nodes, "arg_nodes": variables, "heads": [[len(nodes) - 1, 0, 0]]}
        (tmp_path / f"{prefix}-symbol.json").write_text(json.dumps(graph))
        with (tmp_path / f"{prefix}-0000.params").open("wb") as file:
            np.savez(file, **{f"arg:{k}": v.astype(np.float32) for k, v in weights.items()})
        return f"{prefix}-symbol.json"

    return write


@pytest.fixture
def identity(write_model):
    return write_model("identity", [("copy", "_copy", ["data"], {})], {})


@pytest.fixture
def net(write_model):
    """Says which of red, green and blue is brightest, with a little noise in its weights."""
    random = np.random.default_rng(0)
    first, second = random.normal(0, 0.02, (8, 3, 3, 3)), random.normal(0, 0.02, (8, 8, 3, 3))
    first[:3, :, 1, 1] += np.eye(3)
    second[:, :, 1, 1] += np.eye(8)
    conv = {"kernel": "(3, 3)", "num_filter": "8", "no_bias": "True"}
    layers = [
        ("conv0", "Convolution", ["data", "w0"], conv),
        ("relu0", "Activation", ["conv0"], {"act_type": "relu"}),
        ("conv1", "Convolution", ["relu0", "w1"], conv),
        (
            "pool",
            "Pooling",
            ["conv1"],
            {"kernel": "(1, 1)", "global_pool": "1", "pool_type": "avg"},
        ),
        ("fc", "FullyConnected", ["pool", "w2"], {"num_hidden": "3", "no_bias": "True"}),
    ]
    return write_model("net", layers, {"w0": first, "w1": second, "w2": np.eye(3, 8)})


@pytest.fixture
def photos(tmp_path):
    """Flags for twelve photos in the class folders red, green and blue."""
    random = np.random.default_rng(1)
    for channel, colour in enumerate(["red", "green", "blue"]):
        (tmp_path / "photos" / colour).mkdir(parents=True)
        for number in range(4):
            pixels = random.integers(0, 120, (20 + number, 24, 3), dtype=np.uint8)
            pixels[..., channel] += 130
            Image.fromarray(pixels).save(tmp_path / "photos" / colour / f"{number}.png")
    (tmp_path / "names.txt").write_text("red\ngreen\nblue\n")
    return "photos --labels names.txt --image-shape 3,16,16 --rgb-mean 100,110,120 --rgb-std 60"


@pytest.fixture
def int8(octavo, net, photos):
    octavo("quantize", net, "--calib-dataset", photos, "--calib-mode naive -o int8")
    return "int8-symbol.json"


@pytest.fixture
def real_models():
    if not os.environ.get("OCTAVO_CORPUS"):
        pytest.skip("OCTAVO_CORPUS does not name the real models")
    return Path(os.environ["OCTAVO_CORPUS"])
