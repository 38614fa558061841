"""Models by their names on the hub. No test here uses the network."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import octavo
from octavo import sym
from tests.python.data.hub_cache import add_repository, go_offline
from tests.python.text.text_models import sentences, tokenizer, transformer

HALVES = {"image_mean": [0.5] * 3, "image_std": [0.25] * 3}


@pytest.fixture
def cache(tmp_path, monkeypatch):
    go_offline(monkeypatch, tmp_path / "cache")
    monkeypatch.setenv("OCTAVO_PYTHON", sys.executable)
    monkeypatch.chdir(tmp_path)
    return tmp_path / "cache"


def classifier(filters=4):
    data = sym.var("data", shape=(None, 3, 16, 16))
    net = sym.Convolution(data, kernel=(3, 3), num_filter=filters, no_bias=True, name="conv")
    return octavo.Model(
        net, {"conv_weight": np.random.default_rng(0).normal(size=(filters, 3, 3, 3))}
    )


@pytest.mark.parametrize(
    ("file", "fields", "geometry"),
    [
        (
            "preprocessor_config.json",
            {"size": {"height": 16, "width": 16}, **HALVES},
            {"resize_mode": "stretch"},
        ),
        (
            "preprocessor_config.json",
            {"size": {"shortest_edge": 20}, "crop_size": 16, "resample": 3, **HALVES},
            {"resize": 20, "interpolation": "bicubic"},
        ),
        ("preprocessor_config.json", {"size": 16, "crop_pct": 0.8, **HALVES}, {"resize": 20}),
        (
            "config.json",
            {
                "pretrained_cfg": {
                    "input_size": [3, 16, 16],
                    "crop_pct": 0.5,
                    "mean": [0.5] * 3,
                    "std": [0.25] * 3,
                }
            },
            {"resize": 32, "interpolation": "bicubic"},
        ),
    ],
)
def test_preprocessing_comes_with_the_model(cache, file, fields, geometry):
    add_repository(cache, "owner/net", {"model.onnx": classifier(), file: fields})
    expected = octavo.Preprocess((3, 16, 16), mean=[127.5] * 3, std=[63.75] * 3, **geometry)
    assert octavo.load("hf://owner/net").preprocess == expected


def test_a_name_may_give_a_file_and_a_revision(cache):
    add_repository(cache, "owner/net", {"model.onnx": classifier(4), "big/net.onnx": classifier(6)})
    add_repository(cache, "owner/net", {"model.onnx": classifier(5)}, "v2", "1" * 40)
    names = ["hf://owner/net", "hf://owner/net@v2", "hf://owner/net/big/net.onnx@main"]
    assert [octavo.load(name).outputs[0].shape[1] for name in names] == [4, 5, 6]


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hf://net", "OWNER/NAME"),
        ("hf://owner/net/../x.onnx", "OWNER/NAME"),
        ("hf://owner/other", "not in the cache"),
        ("hf://owner/net/other.onnx", "no file other.onnx"),
    ],
)
def test_a_wrong_name_is_explained(cache, name, cause):
    add_repository(cache, "owner/net", {"model.onnx": classifier()})
    with pytest.raises(octavo.Error, match=cause):
        octavo.load(name)
    assert (
        cause in subprocess.run(["octavo", "inspect", name], text=True, capture_output=True).stderr
    )


def test_the_command_needs_only_the_photos(cache, tmp_path):
    add_repository(
        cache,
        "owner/net",
        {"model.onnx": classifier(), "preprocessor_config.json": {"size": 16, **HALVES}},
    )
    (tmp_path / "photos").mkdir()
    Image.new("RGB", (30, 20), (0, 100, 255)).save("photos/a.png")
    command = "octavo quantize hf://owner/net --calib-dataset photos --calib-mode naive -o int8"
    subprocess.run(command.split(), check=True)
    assert octavo.load("int8-symbol.json").ranges["data"] == pytest.approx((-2, 2), abs=0.02)
    assert b"conv" in subprocess.check_output(["octavo", "inspect", "hf://owner/net"])


def test_the_command_needs_only_the_texts(cache, tmp_path):
    files = {"onnx/model.onnx": transformer(), "tokenizer.json": tokenizer()}
    add_repository(
        cache, "owner/encoder", files | {"1_Pooling/config.json": {"pooling_mode_cls_token": True}}
    )
    texts = sentences(20)
    (tmp_path / "texts.txt").write_text("\n".join(texts))
    command = "octavo quantize hf://owner/encoder --calib-dataset texts.txt -o int8"
    subprocess.run(command.split(), check=True)
    expected = octavo.Encoder(octavo.load("hf://owner/encoder"), pooling="cls").encode(texts)
    actual = octavo.Encoder(octavo.load("int8-symbol.json")).encode(texts)
    assert (actual * expected).sum(1).min() > 0.999


@pytest.mark.parametrize(
    ("package", "call", "extra"),
    [
        ("huggingface_hub", lambda: octavo.load("hf://owner/net"), "hub"),
        ("torch", lambda: octavo.from_torch(None, None), "torch"),
    ],
)
def test_a_missing_extra_is_named(monkeypatch, package, call, extra):
    monkeypatch.setitem(sys.modules, package, None)
    with pytest.raises(octavo.Error, match=rf"pip install 'octavo\[{extra}\]'"):
        call()
