"""mAP and mIoU against what people have marked. tests/peers compares the first with pycocotools."""

import numpy as np
import pytest
from PIL import Image
from scripted import SIDE, listing_detector, write_coco, write_listing

import octavo
from octavo import sym

FOUND = [[(8, 8, 28, 28, 200, 0), (40, 40, 60, 60, 220, 0)], [(0, 0, 32, 24, 180, 1), (0,) * 6]]
# Class 0 is found in second place at every IoU. Class 1 is found at an IoU of 0.75.
MAP = (0.5 + 0.6) / 2


@pytest.fixture
def photos(tmp_path):
    (tmp_path / "images").mkdir()
    for number, rows in enumerate(FOUND):
        write_listing(tmp_path / f"images/{number}.png", rows)
    return octavo.ImageSet(
        tmp_path / "images", octavo.Preprocess(shape=(3, SIDE, SIDE)), batch_size=1
    )


@pytest.mark.parametrize(
    ("ids", "numbering"),
    [((0, 1), "as the annotations number them"), ((3, 90), "in order from 0")],
)
def test_coco(photos, tmp_path, ids, numbering):
    write_coco(
        tmp_path / "coco.json", [[(8, 8, 28, 28, ids[0], 0)], [(0, 0, 32, 32, ids[1], 0)]], ids
    )
    score = octavo.evaluate(
        listing_detector(2), photos, annotations=tmp_path / "coco.json"
    ).annotated
    assert (score.map, score.map50, score.numbering) == (pytest.approx(MAP), 0.75, numbering)


@pytest.mark.parametrize(
    "line",
    [
        "1 0.25 0.25 0.5 0.5",
        "\ufeff\r\n1\t0,25\t0,25\t0,5\t0,5 \r\n\r\n",
        "1,0.25,0.25,0.5,0.5\n",
        "1, 0.25, 0.25, 0.5, 0.5\n",
        "1 0 0 0.5 0 0.5 0.5 0.1 0.4\n",
    ],
)
def test_yolo_text_as_people_save_it(photos, tmp_path, line):
    (tmp_path / "labels").mkdir()
    (tmp_path / "labels/0.TXT").write_text("0 0.28125 0.28125 0.3125 0.3125\n")
    (tmp_path / "labels/1.txt").write_bytes(line.encode())
    evaluation = octavo.evaluate(listing_detector(2), photos, annotations=tmp_path / "labels")
    assert evaluation.annotated.map == pytest.approx(MAP)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("labels/1.txt", "class x y w h\n", "1.txt, line 1: 'class' is no number"),
        ("labels/1.txt", "\n1 16 16 32 32\n", "1.txt, line 2: 16 is no share"),
        ("labels/other.txt", "1 0.5 0.5 0.1 0.1\n", "mark nothing in any image"),
        ("coco.json", "[]", "coco.json: cannot read it as COCO's JSON"),
        (
            "coco.json",
            '{"images": [], "annotations": [], "categories": []}',
            "does not list the image",
        ),
    ],
)
def test_bad_annotations(photos, tmp_path, name, text, words):
    (tmp_path / "labels").mkdir()
    (tmp_path / name).write_text(text)
    with pytest.raises(octavo.Error, match=words):
        octavo.evaluate(listing_detector(2), photos, annotations=tmp_path / name.partition("/")[0])


@pytest.mark.parametrize("resize_mode", ["stretch", "letterbox", "crop"])
@pytest.mark.parametrize("form", ["palette", "black and white"])
def test_masks_are_compared_in_the_files_pixels(tmp_path, resize_mode, form):
    for folder in ("images", "masks"):
        (tmp_path / folder).mkdir()
    found, truth = np.zeros((2, 64, 128), np.uint8)
    found[:32], truth[:48] = 255, 1
    Image.fromarray(found).convert("RGB").save(tmp_path / "images/a.png")
    mask = Image.fromarray(truth if form == "palette" else truth * 255)
    if form == "palette":
        mask.putpalette([0, 0, 0, 128, 0, 0])
    mask.save(tmp_path / "masks/a.png")
    red = sym.slice_axis(sym.Variable("data"), axis=1, begin=0, end=1)
    model = octavo.Model(red - 127.5, {})
    photos = octavo.ImageSet(tmp_path / "images", octavo.Preprocess((3, 32, 32), 0, resize_mode))
    score = octavo.evaluate(model, photos, annotations=tmp_path / "masks").annotated
    assert score.miou == pytest.approx((32 / 48 + 16 / 32) / 2)
