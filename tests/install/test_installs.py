"""Installs Octavo as its users would, outside the checkout, and runs the main job with it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(sys.prefix)

MAIN_JOB = """
import numpy as np, octavo
from octavo import sym
net = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=8, no_bias=True, name="conv")
random = np.random.default_rng(0)
model = octavo.Model(net, {"conv_weight": random.normal(size=(8, 3, 3, 3))})
x = random.normal(size=(16, 3, 8, 8))
model.save("float.onnx")
np.save("x.npy", x)
octavo.quantize_model(octavo.load("float.onnx"), x).save("int8-symbol.json")
got, wanted = (octavo.Session(m).run(x)[0] for m in (octavo.load("int8-symbol.json"), model))
assert np.abs(got - wanted).max() < 0.05 * np.abs(wanted).max()
outside = [l for l in open("/proc/self/maps") if "/octavo/envs/build-" in l and "dnnl" in l]
assert not outside, outside
"""

CONSUMER = """
cmake_minimum_required(VERSION 3.20)
project(Consumer CXX)
find_package(Octavo 0.1 REQUIRED)
foreach(name build_graph custom_operator)
  add_executable(${name} ${name}.cc)
  target_link_libraries(${name} PRIVATE octavo::octavo)
endforeach()
"""


def bare_variables():
    """As in a shell that has never run ./run."""
    hidden = ("PYTHONPATH", "CONDA_PREFIX", "CMAKE_PREFIX_PATH", "CC", "CXX", "CCACHE_BASEDIR")
    variables = {key: text for key, text in os.environ.items() if key not in hidden}
    folders = os.environ["PATH"].split(os.pathsep)
    kept = [f for f in folders if not f.startswith((str(PREFIX), str(ROOT)))]
    return variables | {"PATH": os.pathsep.join(kept)}


def run(*command, cwd):
    words = [str(word) for word in command]
    done = subprocess.run(words, cwd=cwd, env=bare_variables(), text=True, capture_output=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def check_python_install(python, requirement, folder):
    run(python, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", "-q", requirement, cwd=folder)
    installed = run("venv/bin/pip", "freeze", cwd=folder).splitlines()
    assert [line[:5] for line in installed] == ["numpy", "octav"]
    run("venv/bin/python", "-c", MAIN_JOB, cwd=folder)
    command = ["venv/bin/octavo", "quantize", "float.onnx", "--calib-dataset", "x.npy"]
    assert "SQNR" in run(*command, "-o", "int8.onnx", cwd=folder)


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return run(ROOT / "run", "wheel", ".", cwd=tmp_path_factory.mktemp("dist")).strip()


@pytest.mark.parametrize("python", [sys.executable, "python3"], ids=["the-builds", "the-systems"])
def test_the_wheel_needs_only_numpy(wheel, python, tmp_path):
    if run(python, "-c", "import sys; print(sys.version_info < (3, 11))", cwd=tmp_path) == "True\n":
        pytest.skip("the system's Python is older than 3.11")
    check_python_install(python, wheel, tmp_path)


def test_pip_builds_from_git(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    check_python_install(sys.executable, f"git+file://{ROOT}", tmp_path)


def test_another_project_finds_and_extends_the_library(tmp_path):
    cmake = PREFIX / "bin/cmake"
    run(cmake, "--install", ROOT / "build/release", "--prefix", "installed", cwd=tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER)
    for name in ("build_graph.cc", "custom_operator.cc"):
        shutil.copy(ROOT / "example" / name, tmp_path)
    compiler = shutil.which("g++", path=bare_variables()["PATH"]) or os.environ["CXX"]
    settings = [f"-DCMAKE_PREFIX_PATH={tmp_path}/installed", f"-DCMAKE_CXX_COMPILER={compiler}"]
    settings += ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={PREFIX}/bin/ninja"]
    run(cmake, "-B", "build", *settings, cwd=tmp_path)
    run(cmake, "--build", "build", cwd=tmp_path)

    run("build/build_graph", cwd=tmp_path)
    run("installed/bin/octavo", "--help", cwd=tmp_path)
    *layers, values = run("build/custom_operator", cwd=tmp_path).splitlines()
    assert any(line.endswith("custom:quantized_soft_shrink") for line in layers)
    # shrink(x) + shrink(2x) for x of -2, 0.25, 1 and 3
    assert [float(v) for v in values.split()] == pytest.approx([-4, 0, 1, 7], abs=0.11)


def test_the_library_exports_only_the_public_api():
    nm = PREFIX / "bin/x86_64-conda-linux-gnu-nm"
    listing = run(nm, "-DC", "--defined-only", "build/release/lib/liboctavo.so", cwd=ROOT)
    headers = "".join(file.read_text() for file in (ROOT / "include").rglob("*.h"))
    for line in listing.splitlines():
        symbol = line.split(maxsplit=2)[2].split(" for ")[-1]
        assert symbol.startswith("octavo::"), symbol
        for name in symbol.partition("(")[0].partition("[")[0].split("::"):
            assert name.removeprefix("~") in headers, symbol
