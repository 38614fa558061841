import numpy as np
import pytest


@pytest.mark.parametrize(
    "dtype", ["?", "u1", "i1", ">u2", "i2", "u4", ">i4", "u8", "i8", "f2", ">f8"]
)
def test_reads_numpy_types_and_orders(octavo, identity, tmp_path, dtype):
    array = np.asfortranarray(np.arange(24).reshape(2, 3, 4)).astype(dtype)
    np.save(tmp_path / "x.npy", array)
    np.testing.assert_array_equal(octavo.outputs(identity, "--input data=x.npy"), array)


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
@pytest.mark.parametrize("flags", ["", "--batch-size 7"])
def test_several_inputs_from_an_archive(octavo, write_model, tmp_path, save, flags):
    model = write_model("sub", [("sub", "elemwise_sub", ["a", "b"], {})], {})
    a, b = np.random.default_rng(0).normal(size=(2, 30, 999)).astype(np.float32)
    save(tmp_path / "x.npz", b=np.asfortranarray(b), a=a, unused=a[0])
    octavo("run", model, "--input x.npz -o y.npz", flags)
    np.testing.assert_array_equal(np.load(tmp_path / "y.npz")["sub_output"], a - b)


def test_inputs_go_by_name(octavo, write_model, tmp_path):
    model = write_model("sub", [("sub", "elemwise_sub", ["a", "b"], {})], {})
    np.save(tmp_path / "one.npy", [1.0])
    np.save(tmp_path / "five.npy", [5.0])
    assert octavo.outputs(model, "--input b=one.npy --input a=five.npy") == [4]
    assert "takes 'a', 'b'" in octavo.fails("run", model, "--input c=one.npy")
    assert "which input" in octavo.fails("run", model, "--input one.npy")
    assert "'b'" in octavo.fails("run", model, "--input a=one.npy -o y.npz")


def test_prints_top_classes_with_the_saved_preprocessing(octavo, int8):
    text = octavo("run", int8, "photos/green/0.png --labels names.txt --top 1")
    assert "3x16x16" in text
    assert text.splitlines()[-1].split()[1:] == ["1", "green"]
    predictions = octavo.json("run", int8, "photos --labels names.txt --batch-size 5")[
        "predictions"
    ]
    assert len(predictions) == 12
    for prediction in predictions:
        assert prediction["classes"][0]["name"] == prediction["sample"].split("/")[1]
        assert sum(entry["probability"] for entry in prediction["classes"]) == pytest.approx(1)


def test_too_few_class_names(octavo, int8, tmp_path):
    (tmp_path / "two.txt").write_text("red\ngreen\n")
    assert "2 names" in octavo.fails("run", int8, "photos/red/0.png --labels two.txt")


def test_output_name_taps_an_inner_value(octavo, int8):
    assert octavo.outputs(int8, "photos --output-name relu0_output").shape == (12, 8, 14, 14)


def test_mean_and_std_apply_to_raw_pixels_only(octavo, identity, tmp_path):
    pixels = np.arange(24, dtype=np.uint8).reshape(2, 3, 2, 2)
    np.save(tmp_path / "raw.npy", pixels)
    np.save(tmp_path / "done.npy", pixels.astype(np.float32))
    expected = (pixels - np.reshape([1, 2, 3], (3, 1, 1))) / 2
    flags = "--rgb-mean 1,2,3 --rgb-std 2"
    np.testing.assert_array_equal(octavo.outputs(identity, "raw.npy", flags), expected)
    assert "leave them out" in octavo.fails("run", identity, "done.npy", flags)
