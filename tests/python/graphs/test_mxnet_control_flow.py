"""MXNet's `_foreach`, `_while_loop` and `_cond`, against what MXNet 1.9.1 computed."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest

import octavo

FOLDER = Path(__file__).resolve().parents[2] / "data" / "mxnet_control"
CASES = json.loads((FOLDER / "cases.json").read_text())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_it_runs_saves_and_exports_as_mxnet_ran_it(case, tmp_path):
    feed = {name: np.array(value, "f") for name, value in case["inputs"].items()}
    graph = json.loads((FOLDER / f"{case['name']}-symbol.json").read_text())
    for node in graph["nodes"]:
        if node["name"] in feed:
            node["attrs"] = {"__shape__": str(feed[node["name"]].shape)}
    (tmp_path / "graph.json").write_text(json.dumps(graph))
    model = octavo.Model(octavo.load_symbol(tmp_path / "graph.json"), {"w": feed.pop("w")})
    model.save(tmp_path / "saved")
    model.save(tmp_path / "saved.onnx")
    onnx.checker.check_model(tmp_path / "saved.onnx", full_check=True)
    expected = [np.array(output, "f") for output in case["outputs"]]
    if case["name"] == "while_loop":
        # MXNet leaves the rows of iterations that did not run undefined.
        expected[0][int(feed["z"][0]) :] = 0
    for form in (model, octavo.load(tmp_path / "saved"), octavo.load(tmp_path / "saved.onnx")):
        for actual, wanted in zip(octavo.Session(form).run(feed), expected, strict=True):
            np.testing.assert_array_equal(actual, wanted, strict=True)


@pytest.mark.parametrize(
    ("name", "key", "text", "message"),
    [
        ("foreach", "in_data_locs", "[0, 0]", "listed twice"),
        ("foreach", "remain_locs", "[]", "do not cover its inputs"),
        ("foreach", "num_out_data", "2", "do not add up"),
        ("while_loop", "func_var_locs", "[9, 0]", "place 9 is out of range"),
        ("cond", "then_input_locs", "[0]", "takes 3 inputs, but is given 1"),
    ],
)
def test_damaged_lists_of_places_are_refused(name, key, text, message, tmp_path):
    graph = json.loads((FOLDER / f"{name}-symbol.json").read_text())
    graph["nodes"][-1]["attrs"][key] = text
    (tmp_path / "bad-symbol.json").write_text(json.dumps(graph))
    with pytest.raises(octavo.Error, match=rf"\(_{name}\).*{message}"):
        octavo.load(tmp_path / "bad-symbol.json")
