"""A process that dies in the middle of a save leaves the old model or the new one."""

import os
import signal
import time

import numpy as np
import pytest

import octavo
from octavo import sym

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def numbered_model(number):
    """Its graph and its weights both hold the number."""
    net = sym.FullyConnected(sym.Variable("data"), num_hidden=256, no_bias=True, name="fc") + number
    return octavo.Model(net, {"fc_weight": np.full((256, 256), number, np.float32)})


def kill_while_saving(models, path, delay):
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            while True:
                for model in models:
                    model.save(path)
                    os.write(writer, b".")
        finally:
            os._exit(1)
    os.close(writer)
    os.read(reader, 1)
    time.sleep(delay)
    os.kill(child, signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    os.close(reader)


@pytest.mark.parametrize("name", ["net-symbol.json", "net.onnx"])
def test_a_killed_save_leaves_one_whole_model(tmp_path, name):
    models, path = [numbered_model(1), numbered_model(2)], tmp_path / name
    random = np.random.default_rng(0)
    for delay in random.uniform(0, 0.02, 40):
        kill_while_saving(models, path, delay)
        result = octavo.Session(octavo.load(path), threads=1).run(np.ones((1, 256), np.float32))[0]
        # A mixed pair would give 258 or 513.
        assert set(result.flat) in ({257}, {514})
    assert list(tmp_path.glob(".*.tmp")), "no kill came while a file was being written"
    models[0].save(path)
    assert not list(tmp_path.glob("*.new"))
