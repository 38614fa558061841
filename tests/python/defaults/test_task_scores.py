"""Boxes, masks and sequences against the float model's."""

import base64
import io
import os
import re
from pathlib import Path

import numpy as np
import pytest
from layers import Net, noise
from PIL import Image
from scripted import SIDE, compare

import octavo
from octavo import sym

# (left, top, right, bottom, score, class). The first is kept, at an IoU of 0.78.
FLOAT = [(8, 8, 28, 28, 0.9, 1), (36, 36, 60, 60, 0.8, 2)]
INT8 = [(8, 8, 28, 23.6, 0.9, 1), (36, 4, 60, 20, 0.7, 2)]
CELLS = [(x, y, s) for s in (8, 16, 32) for y in range(SIDE // s) for x in range(SIDE // s)]


def padded(boxes):
    """A row for each cell. The best box comes twice, for suppression to drop."""
    rows = np.tile([(20.5, 1.5, 23.5, 3.5, 0.002, 1)], (len(CELLS), 1))
    rows[:3] = [*boxes, (*boxes[0][:4], 0.6, boxes[0][5])]
    corners, score, label = rows[:, :4], rows[:, 4:5], rows[:, 5].astype(int)
    centred = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])
    return corners, centred, score, np.eye(3)[label]


def yolox(boxes):
    _, centred, score, classes = padded(boxes)
    cells, strides = np.array(CELLS)[:, :2], np.array(CELLS)[:, 2:]
    offsets = [centred[:, :2] / strides - cells, np.log(centred[:, 2:] / strides)]
    return [np.hstack([*offsets, score, classes])[None]]


def ssd(boxes):
    corners, _, score, classes = padded(boxes)
    return [np.hstack([1 - score, (score * classes)[:, 1:]])[None], corners[None] / SIDE]


def detr(boxes):
    _, centred, score, classes = padded(boxes)
    score[2] = 0.002
    return [np.log(np.hstack([score * classes + 1e-6, 1 - score]))[None], centred[None] / SIDE]


LAYOUTS = {
    "yolov5": lambda b: [np.hstack(padded(b)[1:])[None]],
    "yolov8": lambda b: [np.hstack([padded(b)[1], padded(b)[2] * padded(b)[3]]).T[None]],
    "yolox": yolox,
    "ssd": ssd,
    "detr": detr,
    "list": lambda b: [np.array([b])],
    "mxnet": lambda b: [np.array([[(r[5], r[4], *r[:4]) for r in b] + [(-1,) * 6]])],
    "torchvision": lambda b: [np.array(b)[:, :4], np.array(b)[:, 5], np.array(b)[:, 4]],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_boxes_are_found_in_each_layout(layout):
    fidelity = compare(LAYOUTS[layout](INT8), LAYOUTS[layout](FLOAT))
    assert (fidelity.boxes.kept, fidelity.boxes.lost, fidelity.boxes.invented) == (1, 1, 1)
    # One class is right at six of the ten IoUs, and the other at none.
    assert fidelity.map == pytest.approx(0.3)


@pytest.mark.parametrize(
    "spell",
    [
        lambda mask: np.stack([1 - mask, mask])[None] * 6 - 3,
        lambda mask: np.stack([1 - mask, mask], -1)[None] * 0.8 + 0.1,
        lambda mask: mask[None, None] * 0.98 + 0.01,
        lambda mask: mask[None] * 7,
    ],
)
def test_masks(spell):
    masks = np.zeros((2, 32, 32))
    masks[0, :12], masks[1, :16] = 1, 1
    assert compare([spell(masks[0])], [spell(masks[1])]).mask_iou == pytest.approx(
        (12 / 16 + 16 / 20) / 2
    )


def test_sequences():
    paths = [[0, 3, 3, 0, 3, 0, 9, 0, 0, 0], [0, 3, 0, 0, 3, 5, 5, 7, 0, 0]]
    actual, expected = (np.eye(12)[path][None] for path in paths)
    assert compare([actual], [expected]).edit_distance == 2 / 4


@pytest.mark.parametrize(
    "shape", [(1, 10), (1, 96, 4, 4), (1, 3, 64, 64), (1, 197, 32), (1, 100, 4)]
)
def test_other_outputs_are_no_task(shape):
    fidelity = compare([noise(*shape)], [noise(*shape)])
    assert (fidelity.boxes, fidelity.mask_iou, fidelity.edit_distance) == (None, None, None)


def test_a_model_that_ends_in_top_k_is_scored_before_it():
    net = Net()
    scores = sym.Flatten(net.conv(sym.Variable("data"), 4, 8))
    ranked = sym.topk(scores, k=20, ret_typ="both", dtype="int64")
    (score,) = octavo.quantize_model(net.model(ranked), noise(24, 4, 8, 8)).report.fidelity.outputs
    assert score.sqnr_db > 35


def segmenter():
    net, x = Net(), sym.Variable("data")
    for inputs in (3, 8, 8):
        x = sym.relu(net.conv(x, inputs, 8, 3))
    return net.model(net.conv(x, 8, 4))


def test_a_budget_on_masks_and_pictures_that_stay_out_of_the_file(tmp_path):
    model, images = segmenter(), noise(24, 3, 16, 24)
    plain = octavo.quantize_model(model, images)
    wanted = (1 + 2 * octavo.evaluate(plain, images, model).fidelity.mask_iou) / 3
    tuned = octavo.quantize_model(model, images, min_iou=wanted)
    assert tuned.report.int8_share < 1
    assert octavo.evaluate(tuned, images, model).fidelity.mask_iou >= wanted
    with pytest.raises(octavo.Error, match="min_map needs a detector"):
        octavo.quantize_model(model, images, min_map=0.9)

    pictures = re.findall("base64,([^']+)'", plain.report.to_html())
    assert [Image.open(io.BytesIO(base64.b64decode(p))).size for p in pictures] == [(320, 213)] * 6
    for name in ("int8", "int8.onnx"):
        plain.save(tmp_path / name)
        assert "base64" not in octavo.load(tmp_path / name).report.to_html()


@pytest.mark.skipif(
    not os.environ.get("OCTAVO_CORPUS"), reason="OCTAVO_CORPUS does not name the real models"
)
def test_a_real_detector_is_told_what_it_lost():
    corpus = Path(os.environ["OCTAVO_CORPUS"])
    model = octavo.load(corpus / "onnx/yolox-nano.onnx")
    preprocess = octavo.Preprocess(shape=(3, 416, 416), resize_mode="letterbox", bgr=True)
    photos = octavo.ImageSet(corpus / "photos/calib.lst", preprocess)
    with pytest.warns(UserWarning, match=r"boxes kept, \d+ lost.* min_map=0.9"):
        naive = octavo.quantize_model(model, photos, "naive", num_calib_examples=12)
    assert naive.report.fidelity.boxes.lost > naive.report.fidelity.boxes.kept
