"""What the comparisons with ONNX Runtime and OpenVINO share."""

import os
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests/python/onnx_io")]

from tools.peers import peer_variables, runtimes_python  # noqa: E402

CORPUS = Path(os.environ.get("OCTAVO_CORPUS", ""))
needs_corpus = pytest.mark.skipif(
    not os.environ.get("OCTAVO_CORPUS"), reason="OCTAVO_CORPUS does not name the real models"
)


def attempt_in_peer(jobs):
    """The result of each job of onnx_peer.py, or the text of its error."""
    with tempfile.TemporaryDirectory() as folder:
        given, results = Path(folder, "jobs"), Path(folder, "results")
        given.write_bytes(pickle.dumps(list(jobs)))
        command = [runtimes_python(), Path(__file__).with_name("onnx_peer.py"), given, results]
        subprocess.run(command, env=peer_variables(), check=True)
        return pickle.loads(results.read_bytes())


def in_peer(*jobs):
    results = attempt_in_peer(jobs)
    assert [result for result in results if isinstance(result, str)] == []
    return results


def failures(names, check, *columns):
    """The names at which `check` does not hold, each with the start of its complaint."""
    found = {}
    for name, *arguments in zip(names, *columns, strict=True):
        try:
            assert not isinstance(arguments[0], str), arguments[0]
            check(*arguments)
        except AssertionError as error:
            found[name] = " ".join(str(error).split())[:200]
    return found
