"""Whatever else saves, loads or dies meanwhile, a path holds one whole model."""

import contextlib
import itertools
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx
import pytest

import octavo
from octavo import sym

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def numbered_model(number):
    """Its graph and its weights both hold the number."""
    net = sym.FullyConnected(sym.Variable("data"), num_hidden=256, no_bias=True, name="fc") + number
    return octavo.Model(net, {"fc_weight": np.full((256, 256), number, np.float32)})


def number_of(model):
    result = octavo.Session(model, threads=1).run(np.ones((1, 256), np.float32))[0]
    # A graph with another's weights gives no multiple of 257.
    assert len(set(result.flat)) == 1 and result.flat[0] % 257 == 0
    return result.flat[0] // 257


@contextlib.contextmanager
def saving(things, path):
    """A child saves them in turn, from before the block until it is killed at the end."""
    reader, writer = os.pipe()
    if (child := os.fork()) == 0:
        try:
            things[0].save(path)
            os.write(writer, b".")
            for thing in itertools.cycle(things):
                thing.save(path)
        finally:
            os._exit(1)
    os.close(writer)
    assert os.read(reader, 1), "the first save failed"
    os.close(reader)
    try:
        yield
    finally:
        os.kill(child, signal.SIGKILL)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert status == -signal.SIGKILL, "a save failed"


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


FILES = {"net-symbol.json": ["net-0000.params", "net-symbol.json"], "net.onnx": ["net.onnx"]}


@pytest.mark.parametrize("name", FILES)
def test_a_killed_save_leaves_one_whole_model_and_the_next_clears_up(tmp_path, name):
    models, path = [numbered_model(1), numbered_model(2)], tmp_path / name
    littered = 0
    for delay in np.random.default_rng(0).uniform(0, 0.02, 40):
        with saving(models, path):
            time.sleep(delay)
        assert number_of(octavo.load(path)) in (1, 2)
        littered += names_in(tmp_path) != FILES[name]
        models[0].save(path)
        assert names_in(tmp_path) == FILES[name]
    assert littered, "no kill came while a file was being written"


@pytest.mark.parametrize("name", FILES)
def test_a_load_during_two_savers_gives_one_of_their_models(tmp_path, name):
    models, path = [numbered_model(number) for number in (1, 2, 3, 4)], tmp_path / name
    seen = set()
    with saving(models[:2], path), saving(models[2:], path):
        for count in itertools.count():
            seen.add(number_of(octavo.load(path)))
            if count >= 200 and len(seen) == 4:
                break
    assert seen == {1, 2, 3, 4}


def test_saves_at_once_all_succeed_and_leave_one_model(tmp_path):
    models = [numbered_model(number) for number in (1, 2, 3, 4)]
    with ThreadPoolExecutor(len(models)) as pool:
        for _ in range(30):
            list(pool.map(lambda model: model.save(tmp_path / "net"), models))
            assert number_of(octavo.load(tmp_path / "net")) in (1, 2, 3, 4)
            assert names_in(tmp_path) == FILES["net-symbol.json"]


def test_a_calibration_is_as_safe(tmp_path):
    model, path = numbered_model(1), tmp_path / "net.calib"
    both = [octavo.calibrate(model, np.eye(count, 256), threads=1) for count in (2, 3)]
    with saving(both, path), saving(both[::-1], path):
        for _ in range(200):
            assert octavo.load_calibration(path).num_samples in (2, 3)
    both[0].save(path)
    assert names_in(tmp_path) == [path.name]


def test_a_save_is_loaded_though_other_epochs_lie_beside_it(tmp_path):
    numbered_model(1).save(prefix := tmp_path / "net")
    os.rename(f"{prefix}-0000.params", f"{prefix}-0010.params")
    assert number_of(octavo.load(prefix)) == 1
    numbered_model(2).save(prefix)
    assert number_of(octavo.load(prefix)) == 2
    assert os.path.exists(f"{prefix}-0010.params")


def test_a_save_over_onnx_with_external_data_needs_none_and_harms_none(tmp_path):
    numbered_model(1).save(path := tmp_path / "net.onnx")
    onnx.save(onnx.load(path), path, save_as_external_data=True, location="net.data")
    data = (tmp_path / "net.data").read_bytes()
    seen = {number_of(octavo.load(path))}
    with saving([octavo.load(path), numbered_model(2)], path):
        while seen != {1, 2}:
            seen.add(number_of(octavo.load(path)))
    assert (tmp_path / "net.data").read_bytes() == data
    (tmp_path / "net.data").unlink()
    assert number_of(octavo.load(path)) in (1, 2)
