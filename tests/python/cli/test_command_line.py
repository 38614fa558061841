"""Usage, exit statuses, and the commands that only look at a model."""

import json

import numpy as np
import pytest


@pytest.mark.parametrize(
    "command", ["", "quantize", "calibrate", "run", "eval", "bench", "inspect", "convert"]
)
def test_help(octavo, command):
    assert f"octavo {command}" in octavo(command, "--help")


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("", "expected a command"),
        ("quantise m", "quantize"),
        ("inspect", "MODEL"),
        ("inspect m --colour", "--colour"),
        ("quantize m -o q", "--calib-dataset"),
        ("quantize m --calib-dataset d", "-o"),
        ("quantize m --calib-mode best", "entropy"),
        ("eval m --dataset d --min-sqnr 20", "--reference"),
        ("eval m --min-agreement 99", "99%"),
        ("run m x.npy -o y.txt", ".npz"),
        ("run m x.png --rgb-std 0", "positive"),
        ("run m x.png --rgb-mean 123,68,116,78,103,94", "1 or 3"),
        ("bench m --image-shape 224", "channels,height,width"),
        ("bench m --batch-size 0", "--batch-size"),
        ("calibrate m --shard 2/2", "0 to 1"),
        ("calibrate m --calib-dataset d -o m-0010.params", ".params"),
        # MXNet's scripts.
        ("quantize --model resnet50_v1", "MODEL"),
        ("quantize m --no-pretrained", "MODEL"),
        ("quantize m --enable-calib-quantize True", "--calib-mode"),
        ("quantize m --shuffle-dataset", "--no-shuffle"),
        ("quantize m --shuffle-chunk-seed 1", "--shuffle-seed"),
        ("quantize m --data-nthreads 60", "--threads"),
        ("eval m --ctx gpu", "--ctx cpu"),
        ("eval m --benchmark", "octavo bench"),
        ("eval m --low-precision bfloat16", "octavo quantize"),
        ("eval m --data-layer-type uint8", "--quantized-dtype"),
    ],
)
def test_bad_usage(octavo, line, advice):
    assert advice in octavo.fails(line, status=2)


def test_mxnet_inference_line_works(octavo, net, photos):
    result = octavo.json(
        f"eval --symbol-file={net} --param-file=net-0000.params --ctx=cpu --batch-size=5",
        "--label-name softmax_label --data-layer-type float32 --shuffle-seed 48564309",
        "--num-skipped-batches=2 --num-inference-batches=500 --dataset",
        photos,
    )
    assert (result["samples"], result["accuracy"]["top1"]) == (2, 1)


@pytest.mark.parametrize(
    "line",
    [
        "quantize net-symbol.json --calib-mode none -o net",
        "quantize net-symbol.json --calib-mode none -o photos/../net-symbol.json",
        "quantize net-symbol.json --calib-mode none -o q --report net-symbol.json",
        "convert net-symbol.json -o link",
        "convert identity-symbol.json --param-file net-0000.params -o net",
        "calibrate net-symbol.json --calib-dataset x.npy -o x.npy",
        "convert net -o net",
        "run net-symbol.json --input data=x.npy -o x.npy",
    ],
)
def test_an_output_never_overwrites_an_input(octavo, net, identity, photos, tmp_path, line):
    np.save(tmp_path / "x.npy", np.ones((1, 3, 8, 8)))
    (tmp_path / "link-0000.params").symlink_to("net-0000.params")
    assert "would overwrite" in octavo.fails(line)


def test_missing_files_and_folders(octavo, net):
    assert "absent.onnx" in octavo.fails("inspect absent.onnx")
    assert "absent" in octavo.fails("quantize", net, "--calib-dataset absent -o q")
    assert "no folder" in octavo.fails(
        "quantize", net, "--calib-mode none -o q --report absent/q.html"
    )


def test_inspect(octavo, net, int8):
    summary = octavo.json("inspect", net, "--image-shape 3,10,10")
    assert summary["parameters"] == 8 * 27 + 8 * 72 + 24
    assert summary["multiplies"] == 8 * 27 * 64 + 8 * 72 * 36 + 24
    assert summary["outputs"][0]["shape"] == [1, 3]
    assert "100.0% in INT8" in octavo("inspect", int8)
    assert octavo("inspect", int8, "--dot").startswith("digraph")


def test_a_declared_batch_size_binds_only_if_the_graph_fixes_it(octavo, write_model, tmp_path):
    for target, batch in (("(0, 6)", 1), ("(32, 6)", 32)):
        path = tmp_path / write_model("m", [("flat", "Reshape", ["data"], {"shape": target})], {})
        graph = json.loads(path.read_text())
        graph["nodes"][0]["attrs"] = {"__shape__": "(32, 2, 3)"}
        path.write_text(json.dumps(graph))
        assert octavo.json("bench", path, "--seconds 0.01")["input_shapes"] == {
            "data": [batch, 2, 3]
        }


def test_images_of_the_wrong_shape(octavo, net, photos):
    assert "--image-shape" in octavo.fails("run", net, "photos --image-shape 1,16,16")


def test_bench_names_the_slow_exact_route(octavo, write_model, tmp_path, monkeypatch):
    conv = (
        "conv",
        "Convolution",
        ["data", "w"],
        {"kernel": "(1, 1)", "num_filter": "16", "no_bias": "1"},
    )
    model = write_model("ones", [conv], {"w": np.ones((16, 16, 1, 1))})
    np.save(tmp_path / "x.npy", np.ones((1, 16, 8, 8)))
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", "AVX2")
    for target in ("any", "vnni"):
        octavo("quantize", model, "--calib-dataset x.npy --calib-mode naive -o q --target", target)
        text = octavo("bench q-symbol.json --image-shape 16,8,8 --profile --seconds 0.01")
        assert ("conv takes the slow exact route" in text) == (target == "vnni")


def test_inspect_needs_no_weights(octavo, net, tmp_path):
    (tmp_path / "net-0000.params").unlink()
    summary = octavo.json("inspect", net, "--image-shape 3,10,10 --batch-size 2")
    assert summary["outputs"][0]["shape"] == [2, 3]


def test_names_cannot_steer_the_terminal(octavo, write_model):
    name = 'é"\x1b[2J\x9b'
    model = write_model("odd", [(name, "Activation", ["data"], {"act_type": "relu"})], {})
    for command in ("inspect", "bench --profile --seconds 0.01"):
        assert 'é"\\x1b[2J\\xc2\\x9b' in octavo(command, model)
    assert octavo.json("inspect", model)["nodes"][0]["name"] == name


def test_convert_keeps_results_and_preprocessing(octavo, net, photos):
    octavo("convert", net, "--image-shape 3,16,16 --rgb-mean 100,110,120 --rgb-std 60 -o net.onnx")
    octavo("convert net.onnx -o back")
    np.testing.assert_allclose(
        octavo.outputs("back-symbol.json photos"), octavo.outputs(net, photos), rtol=1e-5
    )


@pytest.mark.parametrize("command", ["convert", "quantize --calib-mode none"])
def test_an_onnx_file_declares_the_stated_input_shape(octavo, net, command):
    octavo(command, net, "--input-shape N,3,16,20 -o net.onnx")
    assert octavo.json("inspect net.onnx")["inputs"][0]["shape"][1:] == [3, 16, 20]
    assert "'date'" in octavo.fails(command, net, "--input-shape date=1,3,8,8 -o other.onnx")


def test_bench_sets_each_layer_beside_its_float_form(octavo, net, int8):
    result = octavo.json("bench", net, int8, "--profile --batch-size 2 --num-inference-batches 7")
    assert result["input_shapes"] == {"data": [2, 3, 16, 16]}
    assert [model["runs"] for model in result["models"]] == [7, 7]
    before, after = (
        [each for each in model["layers"] if each["multiplies"]] for model in result["models"]
    )
    assert [each["multiplies"] for each in after] == [2 * 8 * 27 * 196, 2 * 8 * 72 * 144, 2 * 24]
    for old, new in zip(before, after, strict=True):
        assert new["float_seconds"] >= old["seconds"]
        rate = new["multiplies"] / new["seconds"]
        assert new["peak_share"] == pytest.approx(rate / result["peak_int8_multiplies"])
    assert sum(each["time_share"] for each in result["models"][1]["layers"]) == pytest.approx(1)
