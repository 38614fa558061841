"""Octavo's mAP beside that of pycocotools, on random boxes with crowds among them."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import octavo

ROOT = Path(__file__).parents[2]
sys.path[:0] = [str(ROOT), str(ROOT / "tests/python/defaults")]

from scripted import SIDE, listing_detector, write_coco, write_listing  # noqa: E402

from tools.peers import coco_python, peer_variables  # noqa: E402

CATEGORIES = [2, 5, 11]
PYCOCOTOOLS = """
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval
truth = COCO("coco.json")
scorer = COCOeval(truth, truth.loadRes("found.json"), "bbox")
scorer.evaluate(), scorer.accumulate(), scorer.summarize()
print(*scorer.stats[:2])
"""


@pytest.mark.parametrize("seed", range(3))
def test_the_map_is_that_of_pycocotools(tmp_path, seed):
    random, truths, results = np.random.default_rng(seed), [], []
    (tmp_path / "images").mkdir()
    for image in range(10):
        starts = random.integers(4, 30, (6, 2))
        boxes = np.hstack([starts, starts + random.integers(12, 30, (6, 2))])
        labels, crowds = random.integers(0, 3, 6), random.random(6) < 0.2
        truths.append(np.column_stack([boxes, np.take(CATEGORIES, labels), crowds]).tolist())
        picks = random.integers(0, 6, 20)
        moved = boxes[picks] + random.integers(-3, 4, (20, 4))
        found = np.column_stack([moved, random.integers(1, 256, 20), labels[picks]]).tolist()
        write_listing(tmp_path / f"images/{image}.png", found)
        results += [
            {
                "image_id": image,
                "category_id": CATEGORIES[label],
                "score": score / 256,
                "bbox": [left, top, right - left, bottom - top],
            }
            for left, top, right, bottom, score, label in found
        ]
    write_coco(tmp_path / "coco.json", truths, CATEGORIES)
    (tmp_path / "found.json").write_text(json.dumps(results))
    printed = subprocess.check_output(
        [coco_python(), "-c", PYCOCOTOOLS], cwd=tmp_path, env=peer_variables(), text=True
    )

    photos = octavo.ImageSet(tmp_path / "images", octavo.Preprocess((3, SIDE, SIDE)), batch_size=1)
    score = octavo.evaluate(
        listing_detector(20), photos, annotations=tmp_path / "coco.json"
    ).annotated
    assert [score.map, score.map50] == pytest.approx([*map(float, printed.split()[-2:])], abs=1e-9)
