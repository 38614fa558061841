"""Python and the command open data through one function, so they read it alike."""

import json
import os
import struct
import subprocess
import zipfile

import numpy as np
import pytest
from PIL import Image

import octavo
from octavo import sym

PIXELS = np.random.default_rng(0).integers(0, 256, (10, 3, 4, 4), np.uint8)
NORMALIZED = (PIXELS - np.float32(128)) / 64


@pytest.fixture
def plain():
    net = sym.FullyConnected(sym.Variable("data"), num_hidden=4, no_bias=True, name="fc")
    return octavo.Model(net, {"fc_weight": np.random.default_rng(1).normal(size=(4, 48))})


@pytest.fixture
def keeping(plain):
    """The same model, with a mean and std saved."""
    return plain.with_metadata("octavo.preprocess", '{"shape":[3,4,4],"mean":[128],"std":[64]}')


def save_safetensors(path, **arrays):
    header, body = {}, b""
    for name, array in arrays.items():
        kind = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
        offsets = [len(body), len(body) + array.nbytes]
        header[name] = {"dtype": kind, "shape": array.shape, "data_offsets": offsets}
        body += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text + body)


WRITERS = {
    "set.npy": lambda path, x: np.save(path, x),
    "set.npz": lambda path, x: np.savez(path, data=x),
    "packed.npz": lambda path, x: np.savez_compressed(path, data=x),
    "set.safetensors": lambda path, x: save_safetensors(path, data=x),
}


@pytest.mark.parametrize("name", WRITERS)
def test_pixels_get_the_saved_mean_and_std_everywhere(plain, keeping, tmp_path, name):
    WRITERS[name](path := tmp_path / name, PIXELS)
    expected = octavo.calibrate(plain, NORMALIZED).ranges
    assert octavo.calibrate(keeping, path).ranges == expected
    assert octavo.calibrate(keeping, PIXELS).ranges == expected
    assert octavo.calibrate(plain, path).ranges["data"] == (PIXELS.min(), PIXELS.max())

    int8 = octavo.quantize_model(plain, NORMALIZED)
    score = octavo.evaluate(int8, NORMALIZED, plain).fidelity.sqnr_db
    assert octavo.evaluate(int8, path, keeping).fidelity.sqnr_db == pytest.approx(score)
    int8.save(tmp_path / "int8"), keeping.save(tmp_path / "float")
    command = f"octavo eval int8 --dataset {name} --reference float --json".split()
    printed = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert printed["fidelity"]["sqnr_db"] == pytest.approx(score, abs=0.01)


def test_safetensors_carry_labels(plain, tmp_path):
    labels = octavo.Session(plain).run(NORMALIZED)[0].argmax(axis=1)
    labels[:2] = (labels[:2] + 1) % 4
    save_safetensors(tmp_path / "set.safetensors", labels=labels, images=NORMALIZED)
    assert octavo.evaluate(plain, tmp_path / "set.safetensors").accuracy.top1 == pytest.approx(0.8)


def test_images_need_a_preprocess_from_somewhere(plain, keeping, tmp_path):
    Image.new("RGB", (4, 4), (0, 128, 192)).save(tmp_path / "a.png")
    assert octavo.calibrate(keeping, tmp_path).ranges["data"] == (-2, 1)
    with pytest.raises(octavo.Error, match="ImageSet"):
        octavo.calibrate(plain, tmp_path)


@pytest.mark.parametrize(
    ("filled", "empty", "labels"),
    [
        (["0", "10", "2"], ["logs", "5"], [0, 10, 2]),
        (["ant", "cat"], ["bee"], [0, 2]),
    ],
)
def test_an_empty_folder_changes_no_label(tmp_path, filled, empty, labels):
    for name in filled + empty:
        (tmp_path / name).mkdir()
    for name in filled:
        Image.new("RGB", (1, 1)).save(tmp_path / name / "a.png")
    assert next(octavo.ImageSet(tmp_path).labelled())[1].tolist() == labels


def test_names_need_not_be_utf8(keeping, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    (folder := tmp_path / "set" / name).mkdir(parents=True)
    Image.new("RGB", (4, 4), (0, 128, 192)).save(folder / f"{name}.png")
    assert keeping.preprocess(folder / f"{name}.png")[0, :, 0, 0].tolist() == [-2, 0, 1]
    assert octavo.ImageSet(folder.parent).classes == [name]
    assert octavo.calibrate(keeping, folder).num_samples == 1
    assert octavo.load(keeping.save(tmp_path / name)[0]).preprocess == keeping.preprocess
    with pytest.raises(octavo.Error, match=r"caf\\xe9.onnx"):
        octavo.load(folder / f"{name}.onnx")


@pytest.mark.parametrize("kind", ["comment", "padding", "folders", "streamed", "unused text"])
def test_archives_as_other_programs_write_them(plain, tmp_path, kind):
    class Unseekable:
        """Makes zipfile put each member's sizes after its data."""

        def __init__(self, file):
            self.write, self.flush = file.write, file.flush

    with (path := tmp_path / "set.npz").open("wb") as file:
        target = Unseekable(file) if kind == "streamed" else file
        with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
            with archive.open("data.npy", "w") as member:
                np.save(member, NORMALIZED)
            if kind == "comment":
                archive.comment = b"Made on Monday"
            if kind == "folders":
                archive.writestr("more/", b"")
            if kind == "unused text":
                archive.writestr("README", b"No array")
        file.write(bytes(512) if kind == "padding" else b"")
    assert octavo.calibrate(plain, path).ranges == octavo.calibrate(plain, NORMALIZED).ranges


@pytest.mark.parametrize("rows", [10, 3000])
@pytest.mark.parametrize("name", WRITERS)
def test_a_file_that_is_rewritten_while_it_streams_is_an_error(plain, tmp_path, name, rows):
    samples = np.random.default_rng(2).random((3000, 3, 4, 4), np.float32)
    WRITERS[name](path := tmp_path / name, samples)
    os.utime(path, (0, 0))

    def rewrite(stage, done, total):
        WRITERS[name](path, -samples[:rows])

    with pytest.raises(octavo.Error, match=f"{name}.*changed while it was being read"):
        octavo.calibrate(plain, path, threads=1, progress=rewrite)


def test_a_file_that_is_replaced_while_it_streams_is_read_to_its_end(plain, tmp_path):
    samples = np.random.default_rng(2).random((300, 3, 4, 4), np.float32)
    np.save(path := tmp_path / "set.npy", samples)

    def replace(stage, done, total):
        np.save(tmp_path / "new.npy", samples[:1])
        os.replace(tmp_path / "new.npy", path)

    calibration = octavo.calibrate(plain, path, threads=1, progress=replace)
    assert calibration.ranges == octavo.calibrate(plain, samples).ranges
