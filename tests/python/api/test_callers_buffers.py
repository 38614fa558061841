import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import octavo

ROOT = Path(__file__).resolve().parents[3]


def test_outputs_go_into_the_callers_arrays(model, images):
    session, buffer = octavo.Session(model), np.zeros((12, 4), np.float32)
    assert session.run(images, out=[buffer])[0] is buffer
    np.testing.assert_array_equal(buffer, session.run(images)[0])


@pytest.mark.parametrize(
    "out",
    [
        [],
        [np.zeros((11, 4), np.float32)],
        [np.zeros((12, 4))],
        [np.zeros((4, 12), np.float32).T],
        [[0.0]],
    ],
)
def test_a_buffer_that_does_not_fit_is_refused(model, images, out):
    with pytest.raises(octavo.Error):
        octavo.Session(model).run(images, out=out)


def test_a_repeated_run_allocates_nothing(model, images, tmp_path):
    library = ROOT / "build/release/lib"
    flags = ["-std=c++20", f"-I{ROOT}/include", f"-L{library}", f"-Wl,-rpath,{library}"]
    flags += [f"-Wl,-rpath-link,{sys.prefix}/lib", "-loctavo", "-o", tmp_path / "count"]
    subprocess.run(
        [os.environ["CXX"], Path(__file__).with_name("count_allocations.cc"), *flags], check=True
    )
    octavo.quantize_model(model, images).save(tmp_path / "int8-symbol.json")
    for threads in ("1", "2"):
        printed = subprocess.check_output(
            [tmp_path / "count", tmp_path / "int8-symbol.json", threads]
        )
        plain, from_cpp, from_c = map(int, printed.split())
        assert plain > 0 and (from_cpp, from_c) == (0, 0)
