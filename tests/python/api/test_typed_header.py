"""octavo/op.h, as a compiler sees it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[3]


def compiles(call):
    program = f'#include "octavo/op.h"\nusing namespace octavo;\nvoid F(Symbol x) {{ op::{call}; }}'
    command = [os.environ["CXX"], "-std=c++20", "-fsyntax-only", f"-I{ROOT}/include", "-xc++", "-"]
    return subprocess.run(command, input=program, text=True, capture_output=True).returncode == 0


def test_a_right_call_compiles():
    assert compiles("FullyConnected(x, {.num_hidden = 4, .no_bias = true})")


@pytest.mark.parametrize(
    "call",
    [
        "FullyConnected(x, {.num_hiden = 4})",
        "FullyConnected(x, {.no_bias = true})",
        "FullyConnected(x, {.num_hidden = 4.5})",
        "Pooling(x, {.pool_type = op::PadMode::kEdge})",
        "dequantize(x)",
    ],
)
def test_a_wrong_name_or_type_is_a_compile_error(call):
    assert not compiles(call)


def test_it_is_current(tmp_path):
    script = ROOT / "python/generators/write_typed_calls.py"
    subprocess.run([sys.executable, script, tmp_path / "op.h"], check=True)
    written = (ROOT / "include/octavo/op.h").read_text()
    assert written == (tmp_path / "op.h").read_text(), "./run docs brings it up to date"
