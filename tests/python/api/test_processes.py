"""Threads, signals, pickles and child processes."""

import multiprocessing
import pickle
import signal
import sys
import threading

import numpy as np
import pytest

import octavo


def test_models_and_calibrations_pickle(model, images):
    table = pickle.loads(pickle.dumps(octavo.calibrate(model, images)))
    assert table.num_samples == 12
    int8 = octavo.quantize_model(pickle.loads(pickle.dumps(model)), table, calib_mode="naive")
    copy = pickle.loads(pickle.dumps(int8))
    assert str(copy.report) == str(int8.report)
    np.testing.assert_array_equal(*(octavo.Session(m).run(images)[0] for m in (int8, copy)))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_children_run_after_the_parent_has_used_its_threads(model, method):
    session = octavo.Session(model, threads=2)
    x = np.random.default_rng(0).random((4, 3, 64, 64), np.float32)
    expected = session.run(x)[0]
    with multiprocessing.get_context(method).Pool(1) as pool:
        copied = pool.apply_async(octavo.Session.run, (session, x)).get(60)[0]
    np.testing.assert_array_equal(copied, expected)


def test_other_threads_run_during_a_call(model):
    session, x = octavo.Session(model, threads=1), np.zeros((8, 3, 200, 200), np.float32)
    started, ran = threading.Event(), []
    other = threading.Thread(target=lambda: started.wait() and ran.append(True))
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # Only a call that releases the GIL now lets the other thread in.
    try:
        other.start()
        started.set()
        for _ in range(200):
            if not ran:
                session.run(x)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_ctrl_c_stops_a_calibration(model, images, tmp_path):
    # From a file, so that no Python code of the caller's runs meanwhile.
    np.save(tmp_path / "many.npy", np.tile(images, (4000, 1, 1, 1)))
    previous = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        with pytest.raises(KeyboardInterrupt) as stop:
            octavo.calibrate(model, tmp_path / "many.npy", progress=False)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    assert stop.traceback[-1].path.name == "_progress.py"


def test_a_callbacks_exception_arrives_unchanged(model, images):
    def failing(*_):
        raise LookupError("mine")

    for arguments in ({"calib_layer": failing}, {"progress": failing}):
        with pytest.raises(LookupError, match="mine"):
            octavo.quantize_model(model, images, "naive", **arguments)
    with pytest.raises(LookupError, match="mine"):
        octavo.quantize_model(model, map(failing, [0]))


def test_progress_draws_a_bar_only_when_asked_or_watched(model, images, capsys):
    octavo.calibrate(model, images)
    assert capsys.readouterr().err == ""
    octavo.calibrate(model, images, progress=True)
    assert "/12" in capsys.readouterr().err
