"""Photos as people save them give the pixels that Pillow gives."""

import resource
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageOps


def photo(width=41, height=29):
    return Image.fromarray(np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8))


def batch(image):
    return np.atleast_3d(np.asarray(image, np.float32)).transpose(2, 0, 1)[None]


def png(width, height, depth, colour_type, rows):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        map(chunk, [header, b"IDAT" + zlib.compress(rows), b"IEND"])
    )


@pytest.mark.parametrize(
    ("mode", "options"),
    [
        ("RGB", {"format": "JPEG"}),
        ("RGB", {"format": "JPEG", "progressive": True}),
        ("L", {"format": "JPEG"}),
        ("CMYK", {"format": "JPEG"}),
        *((mode, {"format": "PNG"}) for mode in ["RGB", "RGBA", "L", "LA", "P", "1"]),
        ("P", {"format": "PNG", "transparency": 3}),
    ],
)
def test_pixel_formats(octavo, identity, tmp_path, mode, options):
    path = tmp_path / "mon été.JPEG"
    image = photo().convert(mode)
    if mode in ("CMYK", "RGBA"):
        image = Image.merge(mode, [*image.split()[:3], photo().convert("L")])
    image.save(path, **options)
    expected = batch(Image.open(path).convert("RGB"))
    np.testing.assert_array_equal(octavo.outputs(identity, path, "--resize-mode none"), expected)


def test_16_bit_png(octavo, identity, tmp_path):
    wide = (np.asarray(photo(), np.uint16) * 257).astype(">u2")
    (tmp_path / "a.png").write_bytes(
        png(41, 29, 16, 2, b"".join(b"\0" + r.tobytes() for r in wide))
    )
    np.testing.assert_array_equal(
        octavo.outputs(identity, "a.png --resize-mode none"), batch(photo())
    )


@pytest.mark.parametrize(
    ("name", "orientation"), [*(("a.jpg", i) for i in range(1, 9)), ("a.png", 6)]
)
def test_exif_orientation(octavo, identity, tmp_path, name, orientation):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x0112] = orientation
    photo().save(tmp_path / name, exif=exif)
    stored = Image.open(tmp_path / name)
    upright = octavo.outputs(identity, name, "--resize-mode none")
    np.testing.assert_array_equal(upright, batch(ImageOps.exif_transpose(stored)))
    ignored = octavo.outputs(identity, name, "--resize-mode none --no-exif")
    np.testing.assert_array_equal(ignored, batch(stored))


@pytest.mark.parametrize(
    ("flags", "scaled", "box"),
    [
        ("3,10,10", (14, 10), (2, 0, 12, 10)),
        ("3,10,30", (30, 21), (0, 5, 30, 15)),
        ("3,10,10 --resize 16", (22, 16), (6, 3, 16, 13)),
        ("3,64,64 --resize 29", (90, 64), (13, 0, 77, 64)),
        ("3,50,7 --resize-mode stretch", (7, 50), (0, 0, 7, 50)),
        ("3,20,20 --resize-mode letterbox", (20, 14), (0, -3, 20, 17)),
        ("3,1,1 --resize-mode none --resize 12", (16, 12), (0, 0, 16, 12)),
    ],
)
def test_resizing(octavo, identity, tmp_path, flags, scaled, box):
    photo().save(tmp_path / "a.png")
    expected = batch(photo().resize(scaled, Image.Resampling.BILINEAR).crop(box))
    np.testing.assert_array_equal(octavo.outputs(identity, "a.png --image-shape", flags), expected)


def test_channels_and_normalization(octavo, identity, tmp_path):
    photo().save(tmp_path / "a.png")
    grey = octavo.outputs(identity, "a.png --image-shape 1,29,41 --rgb-std 255")
    np.testing.assert_array_equal(grey, batch(photo().convert("L")) / 255)
    flags = "--image-shape 29,41,3 --bgr --rgb-mean -1,2,3 --rgb-std 4,5,6"
    expected = ((np.asarray(photo()) - [-1, 2, 3]) / [4, 5, 6])[None, ..., ::-1]
    np.testing.assert_allclose(octavo.outputs(identity, "a.png", flags), expected, rtol=1e-6)


def test_damaged_images_are_named(octavo, identity, tmp_path):
    for name in ("a.jpg", "a.png"):
        photo().save(tmp_path / name)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-200])
        assert f"{name}: the" in (message := octavo.fails("run", identity, name))
        assert "cut short" in message
    photo().save(tmp_path / "b.jpg", format="PCX")
    assert "b.jpg: this is not a JPEG" in octavo.fails("run", identity, "b.jpg")


def test_image_bombs_are_refused_within_limits(octavo, identity, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))
        resource.setrlimit(resource.RLIMIT_CPU, (5, 5))

    (tmp_path / "a.png").write_bytes(png(16000, 16000, 1, 0, bytes(2001 * 16000)))
    photo().save(tmp_path / "a.jpg")
    jpeg = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "a.jpg").write_bytes(jpeg.replace(struct.pack(">HH", 29, 41), b"\xf0\0\xf0\0", 1))
    for name in ("a.png", "a.jpg"):
        assert "past the limit" in octavo.fails("run", identity, name, preexec_fn=cap)

    # Within the limits, but not within the memory.
    (tmp_path / "b.jpg").write_bytes(jpeg.replace(struct.pack(">HH", 29, 41), b"\x2a\0\x2a\0", 1))
    message = octavo.fails("run", identity, "b.jpg", preexec_fn=cap)
    assert "b.jpg: out of memory for an image of 10752 x 10752 pixels" in message
