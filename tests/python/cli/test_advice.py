"""Common slips get a message, in the command's own words."""

import numpy as np
import pytest
from PIL import Image

import octavo as library

SHARES = "--rgb-mean 0.485,0.456,0.406 --rgb-std 0.229,0.224,0.225"
ADVICE = "the mean 123.7,116.3,103.5 and the std 58.4,57.1,57.4"


def test_a_mean_and_std_for_pixels_from_0_to_1(octavo, net, photos):
    data = f"photos --labels names.txt --image-shape 3,16,16 {SHARES}"
    assert ADVICE in octavo("quantize", net, "-o int8 --calib-dataset", data).splitlines()[0]
    assert ADVICE in octavo.call("eval", net, "--dataset", data).stderr
    assert octavo.call("eval", net, "--dataset", photos).stderr == ""
    with pytest.warns(UserWarning, match="the mean 127.5 and the std 127.5"):
        library.Preprocess(mean=0.5, std=0.5)


def test_a_poor_model_is_named_first_with_the_flag_that_mends_it(octavo, write_model, tmp_path):
    dense = {"num_hidden": "4", "no_bias": "True"}
    model = write_model(
        "quiet", [("fc", "FullyConnected", ["data", "w"], dense)], {"w": np.eye(4, 5)}
    )
    data = np.random.default_rng(0).normal(size=(12, 5)) * [1, 1, 1, 1, 1e4]
    np.save(tmp_path / "data.npy", data.astype(np.float32))
    command = ("quantize", model, "--calib-dataset data.npy --calib-mode naive -o int8")
    first = octavo(*command).splitlines()[0]
    assert first.startswith("Warning: The INT8 model is far")
    assert "--calib-mode auto, or a budget such as --min-sqnr 20" in first
    assert "--min-map needs a detector" in octavo.fails(*command, "--min-map 0.9")


def test_an_onnx_file_for_vnni_says_so(octavo, net, photos, tmp_path):
    command = ("quantize", net, "--calib-dataset", photos, "--calib-mode naive")
    assert octavo.call(*command, "-o any.onnx").stderr == ""
    assert "made for VNNI" in octavo.call(*command, "--target vnni -o vnni.onnx").stderr
    assert octavo.call(*command, "--target vnni -o vnni").stderr == ""
    assert "made for VNNI" in octavo.call("convert vnni-symbol.json -o again.onnx").stderr
    with pytest.warns(UserWarning, match="made for VNNI"):
        library.load(tmp_path / "vnni").save(tmp_path / "third.onnx")


def test_the_sample_axis(octavo, identity, tmp_path):
    np.save(tmp_path / "data.npy", np.ones((40, 3, 5), np.float32))
    command = ("calibrate", identity, "--calib-dataset data.npy -o data.calib --sample-axis")
    assert [octavo.json(*command, axis)["samples"] for axis in ("0", "data=1", "none")] == [
        40,
        3,
        1,
    ]
    assert "--sample-axis gives axis 3" in octavo.fails(*command, "3")


def test_eval_scores_masks(octavo, write_model, tmp_path):
    layers = [("logit", "_minus_scalar", ["data"], {"scalar": "100"})]
    for folder, level in (("images", 255), ("masks", 1)):
        (tmp_path / folder).mkdir()
        Image.fromarray(np.tri(16, dtype=np.uint8) * level).save(tmp_path / folder / "a.png")
    flags = "--dataset images --image-shape 1,16,16 --annotations masks"
    assert "mIoU 1.0000" in octavo("eval", write_model("bright", layers, {}), flags)
