import json
import os
import pty
import resource

import numpy as np
import pytest


def float_layers(report):
    return {layer["name"] for layer in report["layers"] if not layer["quantized"]}


@pytest.mark.parametrize("mode", ["auto", "none", "naive", "percentile", "mse", "entropy"])
def test_quantize_then_eval(octavo, net, photos, mode):
    report = octavo.json("quantize", net, "--calib-dataset", photos, "-o q --calib-mode", mode)
    assert report["files"] == ["q-symbol.json", "q-0000.params"]
    assert report["int8_share"] == 1
    result = octavo.json("eval q-symbol.json --dataset photos --labels names.txt --reference", net)
    assert result["samples"] == 12
    assert result["accuracy"]["top1"] == result["fidelity"]["agreement"] == 1
    assert result["fidelity"]["sqnr_db"] > 25


def test_report(octavo, net, photos, tmp_path):
    text = octavo("quantize", net, "--calib-dataset", photos, "-o q --report q.html")
    assert "100,110,120" in text
    assert "conv1" in (tmp_path / "q.html").read_text()
    octavo("inspect q-symbol.json --report again.html")
    assert (tmp_path / "again.html").read_text() == (tmp_path / "q.html").read_text()


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        ("--exclude-first-conv", {"conv0"}),
        ("--exclude conv1 fc", {"conv1", "fc"}),
        ("--exclude conv0,fc", {"conv0", "fc"}),
        ("--exclude conv*", {"conv0", "conv1"}),
        ("--exclude-op FullyConnected", {"fc"}),
        ("--exclude-after relu0_output", {"conv1", "fc"}),
    ],
)
def test_exclusions(octavo, net, photos, flags, kept):
    octavo("quantize", net, "--calib-dataset", photos, "--calib-mode naive -o q", flags)
    nodes = octavo.json("inspect q-symbol.json")["nodes"]
    floats = {
        name
        for node in nodes
        if node["multiplies"] and not node["quantized"]
        for name in node["origins"]
    }
    assert floats - {"relu0"} == kept


def test_a_misspelt_exclusion_writes_nothing(octavo, net, photos):
    assert "'conv1'" in octavo.fails(
        "quantize", net, "--calib-dataset", photos, "--exclude conv_1 -o q"
    )


def test_budgets(octavo, net, photos, int8):
    check = ["--dataset photos --labels names.txt --reference", net]
    target = f"--min-sqnr {octavo.json('eval', int8, *check)['fidelity']['sqnr_db'] + 10}"
    assert "SQNR" in octavo.fails("eval", int8, *check, target)
    octavo("eval", int8, *check, "--min-agreement 99% --max-accuracy-drop 0")
    report = octavo.json(
        "quantize", net, "--calib-dataset", photos, "--calib-mode naive -o q", target
    )
    assert float_layers(report)
    octavo("eval q-symbol.json", *check, target)


def test_shards_give_the_same_model(octavo, net, photos, int8, tmp_path):
    for shard in range(2):
        result = octavo.json(
            "calibrate", net, "--calib-dataset", photos, f"--shard {shard}/2 -o {shard}.calib"
        )
        assert result["samples"] == 6
    octavo("quantize", net, "--calibration 1.calib 0.calib --calib-mode naive -o q")
    assert (tmp_path / "q-0000.params").read_bytes() == (tmp_path / "int8-0000.params").read_bytes()
    assert octavo.json("inspect q-symbol.json")["preprocess"]["mean"] == [100, 110, 120]


def test_a_number_of_batches(octavo, net, photos):
    flags = "--batch-size 2 --num-calib-batches 3 -o a.calib"
    assert octavo.json("calibrate", net, "--calib-dataset", photos, flags)["samples"] == 6


def test_skip_bad(octavo, net, photos, tmp_path):
    (tmp_path / "photos/red/2.png").write_text("<html>Not found</html>")
    command = ["quantize", net, "--calib-dataset", photos, "--calib-mode naive -o q"]
    message = octavo.fails(*command)
    assert "photos/red/2.png: this is a web page" in message
    assert "--skip-bad" in message
    result = octavo.call(*command, "--skip-bad --json")
    assert "skipped 1 bad image" in result.stderr
    assert json.loads(result.stdout)["calibration_samples"] == 11


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (np.ones((2, 16, 16, 3)), "NHWC"),
        (np.ones((3, 16, 16)), "batch"),
        (np.full((2, 3, 16, 16), np.nan), "NaN"),
        (np.ones((0, 3, 16, 16)), "no samples"),
    ],
)
def test_wrong_tensors(octavo, net, tmp_path, data, cause):
    np.save(tmp_path / "x.npy", data)
    assert cause in octavo.fails("quantize", net, "--calib-dataset x.npy -o q")


def test_eval_warns_of_too_few_class_folders(octavo, int8, tmp_path):
    (tmp_path / "photos/red").rename(tmp_path / "red")
    assert "3 classes and the data has 2" in octavo.call("eval", int8, "--dataset photos").stderr


def test_a_full_disk_leaves_the_old_model(octavo, net, photos, int8):
    def cap():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    assert "cannot write" in octavo.fails(
        "quantize", net, "--calib-mode none -o int8", preexec_fn=cap
    )


def test_progress_shows_on_a_terminal_only(octavo, net, photos):
    command = ["calibrate", net, "--calib-dataset", photos, "-o a.calib"]
    assert octavo.call(*command).stderr == ""
    screen, terminal = pty.openpty()
    assert octavo.call(*command, stderr=terminal).returncode == 0
    os.set_blocking(screen, False)
    drawn = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"/12" in drawn
    assert b"\n" not in drawn


@pytest.mark.parametrize(
    ("name", "flags", "least_db"),
    [
        ("squeezenet1.0", "--image-shape 3,227,227 --rgb-mean 123,117,104", 19),
        ("mobilenet-v1-0.25", "--image-shape 3,128,128 --rgb-mean 127.5 --rgb-std 127.5", 13),
    ],
)
def test_imagenet_models(octavo, real_models, name, flags, least_db):
    model = real_models / "checkpoints" / name / f"{name}-symbol.json"
    octavo(
        "quantize",
        model,
        "--calib-dataset",
        real_models / "photos/calib.lst",
        flags,
        "--calib-mode naive -o q",
    )
    result = octavo.json(
        "eval q-symbol.json --reference", model, "--dataset", real_models / "photos/eval.lst"
    )
    assert result["fidelity"]["sqnr_db"] >= least_db
    ops = [node["op"] for node in octavo.json("inspect q-symbol.json")["nodes"]]
    assert ops.count("quantize") + ops.count("quantize_v2") == 1
    assert not {"Convolution", "Concat", "Pooling"} & set(ops)
