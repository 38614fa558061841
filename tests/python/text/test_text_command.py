"""The command on text files."""

import json
import os
import subprocess
import sys

import pytest
from text_models import WEIGHTS, ids_of, sentences, token_vectors, tokenizer, transformer

import octavo

TEXTS = sentences(40)
QUANTIZE = "quantize model.onnx --calib-dataset texts.txt --tokenizer tokenizer.json"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OCTAVO_PYTHON", raising=False)
    transformer().save("model.onnx")
    tokenizer().save("tokenizer.json")
    (tmp_path / "texts.txt").write_text("\n".join(TEXTS))


def call(words, program=(sys.executable, "-m", "octavo")):
    return subprocess.run([*program, *words.split()], capture_output=True, text=True)


def answer(words):
    result = call(f"{words} --json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_it_gives_pythons_model_and_scores():
    report = answer(f"{QUANTIZE} --max-length 9 --pooling max -o int8")
    model, int8 = octavo.load("model.onnx"), octavo.load("int8-symbol.json")
    wanted = octavo.quantize_model(model, octavo.TextSet(TEXTS, tokenizer(), 9, pooling="max"))
    assert report["calibration_samples"] == 40
    assert int8.metadata == wanted.metadata

    scores = answer("eval int8-symbol.json --dataset texts.txt --reference model.onnx")
    assert (
        scores["fidelity"] == json.loads(octavo.evaluate(int8, TEXTS, model).to_json())["fidelity"]
    )


def test_shards_and_parts():
    calibrate = QUANTIZE.replace("quantize", "calibrate")
    part = "--batch-size 5 --num-calib-batches 3"
    counts = [answer(f"{calibrate} {part} --shard {i}/2 -o {i}.calib")["samples"] for i in (0, 1)]
    assert counts == [8, 7]
    answer("quantize model.onnx --calibration 0.calib 1.calib -o int8.onnx")
    assert "octavo.tokenizer" in octavo.load("int8.onnx").metadata


def test_the_tokenizer_is_saved_without_data_too():
    answer("quantize model.onnx --calib-mode none --tokenizer tokenizer.json -o int8")
    assert len(octavo.Encoder(octavo.load("int8-symbol.json")).encode(TEXTS)) == 40


def test_labels_by_name(tmp_path):
    transformer("logits").save("model.onnx")
    names = ["yes", "no"]
    labels = [names[(token_vectors(ids_of(t))[0] @ WEIGHTS["wc"]).argmax()] for t in TEXTS]
    (tmp_path / "a.csv").write_text("".join(map("{},{}\n".format, TEXTS, labels)))
    (tmp_path / "names.txt").write_text("\n".join(names))
    words = "eval model.onnx --dataset a.csv --tokenizer tokenizer.json"
    assert answer(f"{words} --labels names.txt")["accuracy"]["top1"] == 1
    assert "numbered in the order no, yes" in call(words).stderr


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("quantize model.onnx --calib-dataset texts.txt -o int8", "--tokenizer"),
        (f"{QUANTIZE} --calib-dataset missing.txt -o int8", "cannot read missing.txt"),
        (f"{QUANTIZE} --text-column 2 -o int8", "no column '2'"),
        (f"{QUANTIZE} -o tokenizer.json", "would overwrite the input tokenizer.json"),
    ],
)
def test_a_mistake_is_one_line_and_writes_nothing(words, cause):
    before = os.listdir()
    result = call(words)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert cause in result.stderr
    assert os.listdir() == before


def test_the_bare_command_says_what_it_needs():
    result = call(f"{QUANTIZE} -o int8", ["octavo"])
    assert result.returncode == 1
    assert "pip install 'octavo[text]'" in result.stderr
