"""Images in each format and form, beside what Pillow makes of them."""

import io
import os

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

import octavo
from octavo import sym

AS_IT_IS = octavo.Preprocess(resize_mode="none", channels_last=True)
SAVED = [
    *(("BMP", mode, {}) for mode in ("RGB", "RGBA", "L", "P", "1")),
    *(("TIFF", mode, {}) for mode in ("RGB", "RGBA", "L", "P", "1")),
    *(("TIFF", "RGB", {"compression": name}) for name in ("tiff_lzw", "tiff_adobe_deflate")),
    *(
        ("WEBP", mode, {"lossless": lossless})
        for mode in ("RGB", "RGBA")
        for lossless in (True, False)
    ),
    *(
        ("GIF", mode, {"interlace": interlace})
        for mode in ("P", "L")
        for interlace in (True, False)
    ),
]


@pytest.fixture
def photo():
    pixels = np.random.default_rng(0).integers(0, 256, (9, 11, 4), np.uint8)
    return Image.fromarray(pixels).resize((53, 37))


def encoded(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@pytest.mark.parametrize(("kind", "mode", "options"), SAVED, ids=str)
def test_each_format_gives_pillows_pixels(photo, kind, mode, options):
    file = encoded(
        (photo if mode == "RGBA" else photo.convert("RGB")).convert(mode), kind, **options
    )
    assert_array_equal(AS_IT_IS(file)[0], Image.open(io.BytesIO(file)).convert("RGB"))


@pytest.mark.parametrize("kind", ["GIF", "WEBP", "TIFF"])
def test_several_frames_give_the_first(photo, kind):
    first = photo.convert("RGB")
    file = encoded(first, kind, save_all=True, append_images=[first.rotate(90)], lossless=True)
    assert_array_equal(AS_IT_IS(file)[0], Image.open(io.BytesIO(file)).convert("RGB"))


@pytest.mark.parametrize("kind", ["BMP", "GIF", "WEBP", "TIFF"])
def test_a_damaged_file_is_named_or_read(photo, kind, tmp_path, capfd):
    file, path = encoded(photo.convert("RGB"), kind), tmp_path / "damaged"
    path.write_bytes(file[: len(file) // 2])
    with pytest.raises(octavo.Error, match="damaged"):
        AS_IT_IS(path)
    random = np.random.default_rng(0)
    for _ in range(100):
        changed = bytearray(file)
        changed[random.integers(2, 160)] = random.integers(256)
        try:
            assert AS_IT_IS(changed).shape[3] == 3
        except octavo.Error as error:
            assert "\n" not in str(error)
    assert not capfd.readouterr().err


@pytest.mark.parametrize(("kind", "at", "width"), [("BMP", 18, 4), ("GIF", 6, 2)])
def test_a_huge_image_is_refused_by_its_header(photo, kind, at, width):
    file = bytearray(encoded(photo.convert("RGB"), kind))
    file[at : at + 2 * width] = (60000).to_bytes(width, "little") * 2
    with pytest.raises(octavo.Error, match="60000"):
        AS_IT_IS(file)


@pytest.mark.parametrize("kind", ["PNG", "JPEG", "WEBP", "TIFF"])
def test_a_pil_image_an_array_and_bytes_give_the_files_result(photo, kind, tmp_path):
    turned = Image.Exif()
    turned[0x0112] = 6
    path = tmp_path / "photo"
    photo.convert("RGB").save(path, kind, exif=turned)
    preprocess = octavo.Preprocess(shape=(3, 16, 20), resize=24, mean=(1, 2, 3), std=50, bgr=True)
    expected = preprocess(path)
    assert_array_equal(preprocess(path.read_bytes()), expected)
    assert_array_equal(preprocess(Image.open(path)), expected)
    assert_array_equal(preprocess(AS_IT_IS(path)[0].astype(np.uint8)), expected)


@pytest.mark.parametrize(
    "array", [np.zeros((8, 8, 3)), np.zeros((3, 8, 8), np.uint8), np.zeros((0, 8), np.uint8)]
)
def test_an_array_that_is_no_image_is_refused(array):
    with pytest.raises(octavo.Error):
        AS_IT_IS(array)


@pytest.mark.parametrize("size", [(16, 16), (90, 20), (37, 100), (1, 1)])
def test_bicubic_is_pillows(photo, size):
    image = photo.convert("RGB")
    preprocess = octavo.Preprocess(
        (3, *size), resize_mode="stretch", channels_last=True, interpolation="bicubic"
    )
    assert_array_equal(preprocess(image)[0], image.resize(size[::-1], Image.BICUBIC))


def test_a_letterbox_has_its_fill_and_is_saved_with_it():
    preprocess = octavo.Preprocess((3, 8, 8), resize_mode="letterbox", fill=114, std=2)
    assert_allclose(
        preprocess(np.full((4, 8), 10, np.uint8))[0, 0, :, 0], [57, 57, 5, 5, 5, 5, 57, 57]
    )
    assert octavo.Preprocess.from_json(preprocess._native().to_json()) == preprocess


def test_numbered_classes_keep_their_numbers_and_any_file_name_is_read(photo, tmp_path):
    for name in ("0", "2", "10", "empty"):
        (tmp_path / name).mkdir()
    for name in ("0/a.webp", "2/b.BMP", os.fsdecode(b"10/caf\xe9.tif")):
        photo.save(tmp_path / name)
    ((_, labels),) = octavo.ImageSet(tmp_path, octavo.Preprocess((3, 8, 8))).labelled()
    assert sorted(labels.tolist()) == [0, 2, 10]


def test_a_tensor_file_may_hold_entries_that_no_input_reads(tmp_path):
    model = octavo.Model(
        sym.FullyConnected(sym.var("x"), num_hidden=2, no_bias=True, name="fc"),
        {"fc_weight": np.eye(2)},
    )
    others = {
        "names": np.array(["a", "b"]),
        "notes": np.array([{}, None]),
        "z": np.array(1j),
        "labels": np.array(["cat", "dog"]),
    }
    np.savez(tmp_path / "data.npz", x=np.float32([[0, 1], [2, 3]]), **others)
    assert octavo.quantize_model(model, tmp_path / "data.npz", "naive").ranges["x"] == (0, 3)
