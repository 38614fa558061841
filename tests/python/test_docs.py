"""Runs the manual's snippets.

A page's blocks run in order in one folder, which starts with a small network, as a checkpoint and
as ONNX, a folder of photos, and a small encoder with its tokenizer and texts. Its Python blocks
share their variables. Its C++ blocks are whole programs. Blocks that only call ./run are what CI
itself does, and those that import PyTorch run with the peers. The hub is a cache with that encoder.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import octavo
from octavo import sym
from tests.python.data.hub_cache import add_repository, go_offline
from tests.python.text.text_models import sentences, tokenizer, transformer

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, with_pytorch=False):
    found = re.findall(
        r"^```(python|cpp|sh)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )
    return [
        (language, code)
        for language, code in found
        if not code.startswith("./run ") and code.startswith("import octavo, torch") == with_pytorch
    ]


def lay_out_files():
    x = sym.var("data")
    for number in range(2):
        x = sym.Convolution(x, kernel=(3, 3), stride=(2, 2), num_filter=8, name=f"conv{number}")
        x = sym.Activation(x, act_type="relu", name=f"relu{number}")
    x = sym.Pooling(x, pool_type="avg", global_pool=True, name="pool0")
    net = sym.FullyConnected(sym.Flatten(x, name="flatten0"), num_hidden=10, name="fc0")
    random = np.random.default_rng(0)
    shapes = zip(net.list_arguments(), net.infer_shape(data=(1, 3, 32, 32))[0], strict=True)
    model = octavo.Model(net, {n: random.normal(0, 0.2, s) for n, s in shapes if n != "data"})
    model.save("model-symbol.json")
    model.save("model.onnx")
    for number in range(12):
        folder = Path("photos", str(number % 2))
        folder.mkdir(parents=True, exist_ok=True)
        pixels = random.integers(0, 256, (6, 8, 3), np.uint8)
        Image.fromarray(pixels).resize((64, 48)).save(folder / f"{number}.jpg")
    Image.open("photos/0/0.jpg").save("cat.jpg")
    transformer().save("encoder.onnx")
    tokenizer().save("tokenizer.json")
    for seed, name in enumerate(["sentences.txt", "others.txt"]):
        Path(name).write_text("\n".join(sentences(20, seed)))


def run_program(code):
    Path("snippet.cc").write_text(code)
    library = ROOT / "build/release/lib"
    flags = ["-std=c++20", f"-I{ROOT}/include", f"-L{library}", f"-Wl,-rpath,{library}"]
    flags.append(f"-Wl,-rpath-link,{sys.prefix}/lib")
    subprocess.run([os.environ["CXX"], "snippet.cc", *flags, "-loctavo"], check=True)
    subprocess.run(["./a.out"], check=True)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda p: p.name)
def test_snippets_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OCTAVO_PYTHON", sys.executable)
    lay_out_files()
    go_offline(monkeypatch, tmp_path / "hub")
    encoder = {"onnx/model.onnx": transformer(), "tokenizer.json": tokenizer()}
    add_repository(tmp_path / "hub", "Xenova/all-MiniLM-L6-v2", encoder)
    variables = {"__name__": "snippet"}
    for language, code in blocks(page):
        if language == "python":
            exec(compile(code, str(page), "exec"), variables)
        elif language == "sh":
            subprocess.run(["bash", "-euc", code], check=True)
        else:
            run_program(code)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"`[^`]*`", "", page.read_text())
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", prose):
        assert (page.parent / target).exists(), target


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"docs/{p.name}" not in PAGES[0].read_text()] == []


def test_the_operator_reference_is_current(tmp_path):
    script = ROOT / "python/generators/write_operator_reference.py"
    subprocess.run([sys.executable, script, tmp_path / "page.md"], check=True)
    written = (ROOT / "docs/operators.md").read_text()
    assert written == (tmp_path / "page.md").read_text(), "./run docs brings it up to date"
