"""Installs Octavo as its users would, outside the checkout, and runs the main job with it."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tools.environment import conda_environment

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
find_package({name} 0.1 REQUIRED)
foreach(program build_graph custom_operator)
  add_executable(${{program}} ${{program}}.cc)
  target_link_libraries(${{program}} PRIVATE octavo::octavo)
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


def check_python_install(python, folder, *requirement):
    run(python, "-m", "venv", "venv", cwd=folder)
    run("venv/bin/pip", "install", "-q", *requirement, cwd=folder)
    installed = run("venv/bin/pip", "list", "--format=freeze", cwd=folder).splitlines()
    assert {line.split("=")[0] for line in installed} - {"pip", "setuptools"} == {"numpy", "octavo"}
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
    check_python_install(python, tmp_path, wheel)


def test_the_wheels_tag_is_true(wheel, tmp_path):
    assert wheel.endswith("-cp311-abi3-manylinux_2_28_x86_64.whl")
    auditor = conda_environment("auditwheel", ["python=3.12", "auditwheel=6"])
    verdict = " ".join(run(auditor / "bin/auditwheel", "show", wheel, cwd=tmp_path).split())
    glibc = re.search(r'consistent with the following platform tag: "manylinux_2_(\d+)_', verdict)
    assert glibc and int(glibc[1]) <= 28, verdict


def test_the_wheel_runs_on_glibc_2_28_with_an_old_libgcc(wheel, tmp_path):
    zipfile.ZipFile(wheel).extractall(tmp_path)
    glibc = PREFIX / "x86_64-conda-linux-gnu/sysroot/lib64"
    libgcc = conda_environment("old-libgcc", ["libgcc-ng=7"]) / "lib"
    old = [glibc / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", f"{glibc}:{libgcc}"]
    job = MAIN_JOB.partition("octavo.quantize_model")[0]
    subprocess.run([sys.executable, "-c", job], cwd=tmp_path, check=True)
    command = [*old, tmp_path / "octavo/_octavo", "quantize", "float.onnx", "-o", "int8.onnx"]
    assert "SQNR" in run(*command, "--calib-dataset", "x.npy", cwd=tmp_path)
    # An exception crosses from the library into the command.
    failed = subprocess.run(
        [*command, "--calib-dataset", "no.npy"], cwd=tmp_path, capture_output=True
    )
    assert failed.returncode == 1 and b"no.npy" in failed.stderr


def test_the_wheel_has_the_licence_of_what_it_bundles(wheel):
    names = zipfile.ZipFile(wheel).namelist()
    licensed = {name.split("/")[3] for name in names if "/licenses/bundled/" in name}
    assert {"onednn", "libhwy", "libstdcxx", "libtiff", "libiconv", "nanobind", "onnx"} <= licensed


def test_pip_builds_from_git(tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("this is no git checkout")
    check_python_install(sys.executable, tmp_path, f"git+file://{ROOT}")


def test_pip_builds_from_the_source_distribution(tmp_path):
    sdist = run(ROOT / "run", "wheel", "--sdist", ".", cwd=tmp_path).strip()
    check_python_install(sys.executable, tmp_path, sdist)


def test_an_editable_install_reads_the_checkouts_python_files(tmp_path):
    check_python_install(sys.executable, tmp_path, "-e", ROOT)
    file = run("venv/bin/python", "-c", "import octavo; print(octavo.__file__)", cwd=tmp_path)
    assert Path(file.strip()).resolve() == ROOT / "python/octavo/__init__.py"


def install_library(folder):
    build = ROOT / "build/release"
    run(PREFIX / "bin/cmake", "--install", build, "--prefix", "installed", cwd=folder)
    return folder / "installed"


def find_compiler(maker, name, variable):
    if maker == "conda-forge":
        return os.environ[variable]
    return shutil.which(name, path=bare_variables()["PATH"]) or pytest.skip(f"there is no {name}")


@pytest.mark.parametrize("maker", ["system", "conda-forge"])
def test_a_c_program_builds_with_pkg_config(maker, tmp_path):
    library = install_library(tmp_path) / "lib"
    assert (library / "liboctavo.so.0").exists()
    described = library / "pkgconfig/octavo.pc"
    flags = run(
        PREFIX / "bin/pkg-config.bin", "--cflags", "--libs", described, cwd=tmp_path
    ).split()
    compiler = find_compiler(maker, "gcc", "CC")
    strict = ["-std=c99", "-pedantic", "-Werror", f"-Wl,-rpath,{library}"]
    run(compiler, *strict, ROOT / "example/from_c.c", *flags, cwd=tmp_path)
    job = MAIN_JOB.partition("octavo.quantize_model")[0]
    subprocess.run([sys.executable, "-c", job], cwd=tmp_path, check=True)
    assert "SQNR" in run("./a.out", "float.onnx", "int8.onnx", cwd=tmp_path)


@pytest.mark.parametrize(("maker", "package"), [("system", "Octavo"), ("conda-forge", "octavo")])
def test_another_project_finds_and_extends_the_library(maker, package, tmp_path):
    cmake = PREFIX / "bin/cmake"
    install_library(tmp_path)
    (tmp_path / "CMakeLists.txt").write_text(CONSUMER.format(name=package))
    for name in ("build_graph.cc", "custom_operator.cc"):
        shutil.copy(ROOT / "example" / name, tmp_path)
    compiler = find_compiler(maker, "g++", "CXX")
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
        assert symbol.startswith(("octavo::", "octavo_")), symbol
        for name in symbol.partition("(")[0].partition("[")[0].split("::"):
            assert name.removeprefix("~") in headers, symbol
