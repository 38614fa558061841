"""What a server does to a Session: thread limits, forks, exits and idle time."""

import os
import pickle
import subprocess
import sys
import textwrap

import pytest

PRELUDE = """
import os, pickle, signal, sys, threading, time, warnings
import numpy as np, octavo
from octavo import sym
model = pickle.load(sys.stdin.buffer)
x = np.random.default_rng(0).random((1, 3, 96, 96), np.float32)

def helpers():
    tasks = [f"/proc/self/task/{task}" for task in os.listdir("/proc/self/task")]
    return [task for task in tasks if open(f"{task}/comm").read() == "octavo\\n"]

def wait_until(holds):
    while not holds():
        time.sleep(0.01)

def holds_in_a_child(check):
    if not (child := os.fork()):
        signal.alarm(60)
        os._exit(not check())
    return os.waitpid(child, 0)[1] == 0
"""


@pytest.fixture
def run(model):
    def run(code, **variables):
        inherited = {name: v for name, v in os.environ.items() if not name.startswith("OMP_")}
        done = subprocess.run(
            [sys.executable, "-c", PRELUDE + textwrap.dedent(code)],
            input=pickle.dumps(model),
            env={**inherited, "OPENBLAS_NUM_THREADS": "1", **variables},
            capture_output=True,
            timeout=240,
        )
        assert (done.returncode, done.stderr.decode()) == (0, "")
        return done.stdout.decode().strip()

    return run


@pytest.mark.parametrize(
    "variables",
    [{"OMP_THREAD_LIMIT": "1"}, {"OMP_DYNAMIC": "true"}, {"OMP_MAX_ACTIVE_LEVELS": "0"}],
)
def test_openmp_limits_change_no_result(run, variables):
    code = """
        random = np.random.default_rng(0)
        weight, row = random.normal(size=(1000, 512)), random.normal(size=(1, 512))
        net = sym.FullyConnected(sym.var("x"), num_hidden=1000, no_bias=True, name="f")
        session = octavo.Session(octavo.Model(net, {"f_weight": weight}), threads=4)
        np.testing.assert_allclose(session.run(row)[0], row @ weight.T, atol=1e-3)
    """
    run(code, **variables)


def test_the_default_thread_count_is_the_least_of_the_limits(run):
    code = """
        usable = octavo.Session(model).threads
        assert 1 <= usable <= len(os.sched_getaffinity(0))
        for text, expected in [("1", 1), ("1,4", 1), ("999", usable), ("", usable), ("-2", usable)]:
            os.environ["OMP_NUM_THREADS"] = text
            assert octavo.Session(model).threads == expected, text
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
        assert octavo.Session(model).threads == 1
        assert octavo.Session(model, threads=3).threads == 3
    """
    run(code)


def test_sessions_share_threads_that_sleep_when_idle(run):
    code = """
        octavo.Session(model, threads=1).run(x)
        assert helpers() == []
        sessions = [octavo.Session(model, threads=2) for _ in range(5)]
        for session in sessions:
            session.run(x)
        wait_until(helpers)
        (helper,) = helpers()
        wait_until(lambda: "(sleeping)" in open(f"{helper}/status").read())
        switches = lambda: [line for line in open(f"{helper}/status") if "ctxt_switches" in line]
        time.sleep(0.05)
        before = switches()
        time.sleep(0.2)
        assert switches() == before and "(sleeping)" in open(f"{helper}/status").read()
    """
    run(code)


def test_a_child_starts_threads_of_its_own(run):
    code = """
        session = octavo.Session(model, threads=2)
        expected = session.run(x)[0]
        def works():
            same = np.array_equal(session.run(x)[0], expected)
            wait_until(helpers)
            return same
        warnings.simplefilter("ignore", DeprecationWarning)
        assert holds_in_a_child(works) and works()
    """
    run(code)


@pytest.mark.parametrize(
    "work",
    [
        "session.run(x)",
        "session.run(x[..., : 8 + turn % 60])",
        "octavo.Session(model).run(x[..., : 8 + turn % 60])",
        "octavo.quantize_model(model, x[..., : 8 + turn % 60], 'naive')",
    ],
    ids=["runs", "compiles", "reloads", "quantizes"],
)
def test_a_child_forked_beside_a_working_thread_can_run(run, work):
    code = f"""
        warnings.simplefilter("ignore")
        session = octavo.Session(model, threads=2)
        expected = octavo.Session(model, threads=2).run(x[:, :, :50])[0]
        def serve():
            for turn in range(10**9):
                {work}
        threading.Thread(target=serve, daemon=True).start()
        for _ in range(25):
            time.sleep(0.003)
            assert holds_in_a_child(lambda: np.array_equal(session.run(x[:, :, :50])[0], expected))
    """
    run(code)


@pytest.mark.parametrize(
    "work",
    [
        "session.run(x)",
        "octavo.Session(model).run(x[..., : 8 + turn % 60])",
        "octavo.calibrate(model, x, progress=lambda *_: time.sleep(0.001))",
        "octavo.calibrate(model, (time.sleep(0.001) or x for _ in range(10**9)))",
    ],
    ids=["runs", "compiles", "reports progress", "reads data"],
)
def test_python_exits_while_daemon_threads_work(run, work):
    code = f"""
        session, working = octavo.Session(model, threads=2), threading.Event()
        def serve():
            for turn in range(10**9):
                working.set()
                {work}
        for _ in range(3):
            threading.Thread(target=serve, daemon=True).start()
        working.wait()
        time.sleep(0.1)
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.05)  # The daemons ask for the GIL meanwhile.
        sys.modules["slow_exit"] = SlowExit()
        print("done")
    """
    assert run(code) == "done"
