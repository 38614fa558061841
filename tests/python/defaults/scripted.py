"""Models whose outputs are spelled out in their image, so that a test can choose them."""

import json

import numpy as np
from PIL import Image

import octavo
from octavo import sym

SIDE = 64


def reading(shape, start=0, name="data"):
    flat = sym.Reshape(sym.Variable(name) if isinstance(name, str) else name, shape=(-1,))
    return sym.Reshape(
        sym.slice_axis(flat, axis=0, begin=start, end=start + int(np.prod(shape))), shape=shape
    )


def compare(actual, expected, side=SIDE):
    """The fidelity of a model that gives the first list of outputs to one that gives the second."""
    arrays = [np.asarray(array, np.float32) for array in (*actual, *expected)]
    starts = np.cumsum([0] + [array.size for array in arrays])
    numbers = sym.Variable("numbers")
    outputs = [
        reading(a.shape, int(start), numbers) for a, start in zip(arrays, starts, strict=False)
    ]
    unused = sym.sum(sym.Variable("image")) * 0
    models = [
        octavo.Model(sym.Group([sym.broadcast_add(output, unused) for output in group]), {})
        for group in (outputs[: len(actual)], outputs[len(actual) :])
    ]
    feed = {
        "image": np.zeros((1, 3, side, side), np.float32),
        "numbers": np.concatenate([array.ravel() for array in arrays])[None],
    }
    return octavo.evaluate(models[0], feed, models[1]).fidelity


def listing_detector(rows):
    """Reads rows of (left, top, right, bottom, score in 256ths, class) from the red channel."""
    scale = {"scale": np.array([1, 1, 1, 1, 1 / 256, 1])}
    return octavo.Model(sym.broadcast_mul(reading((1, rows, 6)), sym.Variable("scale")), scale)


def write_listing(path, rows):
    pixels = np.zeros((SIDE * SIDE, 3), np.uint8)
    pixels[: np.size(rows), 0] = np.ravel(rows)
    Image.fromarray(pixels.reshape(SIDE, SIDE, 3)).save(path)


def write_coco(path, truths, categories):
    """`truths` has for each image rows of (left, top, right, bottom, category, is a crowd)."""
    annotations = [
        {
            "image_id": image,
            "category_id": category,
            "bbox": [left, top, right - left, bottom - top],
            "area": (right - left) * (bottom - top),
            "iscrowd": crowd,
            "segmentation": [],
        }
        for image, rows in enumerate(truths)
        for left, top, right, bottom, category, crowd in rows
    ]
    coco = {
        "images": [{"id": i, "file_name": f"{i}.png"} for i in range(len(truths))],
        "annotations": [{**entry, "id": i + 1} for i, entry in enumerate(annotations)],
        "categories": [{"id": category} for category in categories],
    }
    path.write_text(json.dumps(coco))
