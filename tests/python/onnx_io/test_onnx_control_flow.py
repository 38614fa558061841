"""Branches, loops, sequences and shapes that depend on data, against NumPy."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from onnx import AttributeProto, helper, numpy_helper
from onnx_models import (
    assert_close,
    export,
    load,
    model_with_feeds,
    node,
    random,
    reference,
    run,
    sqnr,
)

import octavo


def body(nodes, inputs, outputs):
    def ports(names):
        return [helper.make_empty_tensor_value_info(name) for name in names.split()]

    return helper.make_graph(nodes, "body", ports(inputs), ports(outputs))


def branch(condition, outputs, then, otherwise, **attributes):
    """Each side is a list of nodes, the last of which gives its outputs."""
    sides = [body(nodes, "", " ".join(nodes[-1].output)) for nodes in (then, otherwise)]
    return node("If", condition, outputs, then_branch=sides[0], else_branch=sides[1], **attributes)


def every_form(model, folder):
    """The model, and what comes back from each format."""
    export(model, folder)
    model.save(folder / "saved")
    return [model, octavo.load(folder / "exported.onnx"), octavo.load(folder / "saved")]


def check(folder, nodes, feeds, formula, outputs="y", **constants):
    model = load(model_with_feeds(nodes, feeds[0], outputs, **constants), folder)
    for form in every_form(model, folder):
        session = octavo.Session(form, threads=1)
        for feed in feeds:
            expected = formula(**feed)
            expected = expected if isinstance(expected, tuple) else (expected,)
            for actual, wanted in zip(session.run(feed), expected, strict=True):
                assert_close(actual, wanted)
    return model


def test_a_branch_follows_the_data_and_the_other_side_does_not_run(tmp_path):
    nodes = [branch("c", "y", [node("Gather", "x i", "a")], [node("Neg", "x", "a")])]
    x = random(3)
    feeds = [
        {"c": np.array(True), "x": x, "i": np.array([2, 0])},
        {"c": np.array(False), "x": x, "i": np.array([7, 7])},
    ]
    model = check(tmp_path, nodes, feeds, lambda c, x, i: x[i] if c else -x)
    with pytest.raises(octavo.Error, match="index 7 is out of range"):
        run(model, feeds[1] | {"c": np.array(True)})


def test_each_side_may_need_its_own_input_size(tmp_path):
    wide, narrow = random(8, 2), random(4, 2)
    nodes = [branch("c", "y", [node("MatMul", "x wide", "a")], [node("MatMul", "x narrow", "b")])]
    feeds = [{"c": np.array(c), "x": random(3, size)} for c, size in [(True, 8), (False, 4)]]
    model = check(
        tmp_path, nodes, feeds, lambda c, x: x @ (wide if c else narrow), wide=wide, narrow=narrow
    )
    with pytest.raises(octavo.Error, match=r"cannot run|node 'a'"):
        run(model, feeds[1] | {"c": np.array(True)})


def on_batch_size(then, otherwise):
    return [
        node("Shape", "x", "size", end=1),
        node("Equal", "size one", "c"),
        branch("c", "y", then, otherwise),
    ]


def test_a_branch_on_the_batch_size_holds_at_any_batch(tmp_path):
    nodes = on_batch_size([node("Relu", "x", "a")], [node("Neg", "x", "b")])
    feeds = [{"x": random(rows, 3)} for rows in (1, 2, 0, 1)]
    check(
        tmp_path,
        nodes,
        feeds,
        lambda x: np.maximum(x, 0) if len(x) == 1 else -x,
        open_sizes=False,
        one=[1],
    )


def test_a_side_of_another_rank_than_the_declared_one_is_refused_not_misread(tmp_path):
    nodes = on_batch_size([node("Relu", "x", "a")], [node("ReduceMax", "x", "b", keepdims=0)])
    x = random(1, 3)
    model = load(model_with_feeds(nodes, {"x": x}, open_sizes=False, one=[1]), tmp_path)
    assert_close(run(model, x)[0], np.maximum(x, 0))
    with pytest.raises(octavo.Error, match="these inputs take the else branch"):
        run(model, random(2, 3))


def test_a_loop_carries_scans_and_stops_on_its_condition(tmp_path):
    steps = [
        node("Add", "total x", "next"),
        node("Less", "i last", "go"),
        node("Mul", "next next", "square"),
    ]
    nodes = [node("Loop", "n start x", "y z", body=body(steps, "i c total", "go next square"))]
    x = random(2, 3)
    feeds = [
        {"x": x, "n": np.array(n), "start": np.array(start), "last": np.array(last)}
        for n, start, last in [(4, True, 9), (9, True, 1), (0, True, 9), (3, False, 9)]
    ]

    def formula(x, n, start, last):
        trips = min(n, last + 1) if start else 0
        return x * (trips + 1), np.square(np.arange(2, trips + 2)[:, None, None] * x)

    check(tmp_path, nodes, feeds, formula, "y z")


def test_a_carried_value_may_grow_and_its_name_may_hide_an_outer_one(tmp_path):
    steps = [node("Concat", "x x", "longer", axis=0)]
    nodes = [
        node("Loop", "n - x", "grown", body=body(steps, "i c x", "c longer")),
        node("Concat", "grown x", "y", axis=0),
    ]
    feeds = [{"x": random(2), "n": np.array(n)} for n in (3, 0, 1)]
    check(tmp_path, nodes, feeds, lambda x, n: np.tile(x, 2**n + 1))


def test_loops_and_branches_nest(tmp_path):
    inner = [
        node("Less", "j two", "early"),
        branch("early", "w", [node("Add", "v x", "p")], [node("Mul", "v x", "q")]),
    ]
    outer = [node("Loop", "i - u", "t", body=body(inner, "j d v", "d w"))]
    nodes = [node("Loop", "n - x", "y", body=body(outer, "i c u", "c t"))]

    def formula(x, n):
        value = x
        for j in (j for i in range(n) for j in range(i)):
            value = value + x if j < 2 else value * x
        return value

    check(tmp_path, nodes, [{"x": random(4), "n": np.array(n)} for n in (5, 1)], formula, two=2)


def test_scan_takes_any_axis_and_direction(tmp_path):
    steps = [node("Add", "s row", "t")]
    scan = node(
        "Scan",
        "h x",
        "y z",
        body=body(steps, "s row", "t t"),
        num_scan_inputs=1,
        scan_input_axes=[1],
        scan_input_directions=[1],
        scan_output_axes=[-1],
        scan_output_directions=[1],
    )

    def formula(h, x):
        sums = h[..., None] + x[:, ::-1].cumsum(1).transpose(0, 2, 1)
        return h + x.sum(1), sums[..., ::-1]

    feeds = [{"h": random(2, 3), "x": random(2, length, 3)} for length in (5, 1, 0)]
    check(tmp_path, [scan], feeds, formula, "y z")


def test_a_loop_collects_a_sequence_of_unequal_tensors(tmp_path):
    steps = [
        node("SequenceAt", "parts i", "part"),
        node("Relu", "part", "kept"),
        node("SequenceInsert", "so_far kept zero", "more"),
    ]
    nodes = [
        node("SplitToSequence", "x sizes", "parts", axis=1),
        node("SequenceLength", "parts", "n"),
        node("SequenceEmpty", "", "none"),
        node("Loop", "n - none", "all", body=body(steps, "i c so_far", "c more")),
        node("Identity", "all", "same"),
        node("SequenceErase", "same", "fewer"),
        node("ConcatFromSequence", "fewer", "y", axis=-1),
    ]

    def formula(x, sizes):
        return np.maximum(np.hstack(np.split(x, sizes.cumsum()[:-1], 1)[:0:-1]), 0)

    feeds = [{"x": random(2, 6), "sizes": np.array(sizes)} for sizes in ([1, 2, 3], [2, 0, 1, 3])]
    check(tmp_path, nodes, feeds, formula, zero=0)


def test_sequence_map_mixes_sequences_and_tensors(tmp_path):
    each = body([node("Mul", "a b", "c")], "a b", "c")
    each.output[0].type.tensor_type.elem_type = 1
    nodes = [
        node("SequenceConstruct", "x z", "both"),
        node("SequenceMap", "both z", "mapped", body=each),
        node("ConcatFromSequence", "mapped", "y", axis=1, new_axis=1),
    ]
    feeds = [{"x": random(3), "z": random(3, seed=1)}]
    check(tmp_path, nodes, feeds, lambda x, z: np.stack([x * z, z * z], 1))


def test_functions_and_subgraphs_hold_each_other(tmp_path):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    leaky = node("LeakyRelu", "a", "p")
    leaky.attribute.add(name="alpha", ref_attr_name="alpha", type=AttributeProto.FLOAT)
    pick = [branch("c", "b", [leaky], [node("Twice", "a", "q", domain="own")])]
    sides = [[node("Pick", "d x", "r", domain="own", alpha=alpha)] for alpha in (0.5, 0.25)]
    feed = {"c": np.array(True), "d": np.array(True), "x": random(5)}
    proto = model_with_feeds([branch("c", "y", *sides)], feed)
    proto.opset_import.append(opsets[1])
    proto.functions.extend(
        [
            helper.make_function("own", "Twice", ["a"], ["b"], [node("Add", "a a", "b")], opsets),
            helper.make_function("own", "Pick", ["c", "a"], ["b"], pick, opsets, ["alpha"]),
        ]
    )
    model, x = load(proto, tmp_path), feed["x"]
    assert_close(run(model, feed)[0], np.maximum(x, x / 2))
    assert_close(run(model, feed | {"c": np.array(False)})[0], np.maximum(x, x / 4))
    assert_close(run(model, feed | {"d": np.array(False)})[0], 2 * x)


def test_shapes_may_follow_from_what_an_input_holds(tmp_path):
    nodes = [
        node("Range", "zero n one", "steps"),
        node("Unsqueeze", "n first", "list"),
        node("Slice", "x first list", "head"),
        node("TopK", "x list", "best places"),
        node("Concat", "list two", "shape", axis=0),
        node("Reshape", "head column", "tall"),
        node("Expand", "tall shape", "wide"),
    ]

    def formula(x, n):
        places = np.argsort(-x)[:n]
        return np.arange(n), x[places], places, np.repeat(x[:n, None], 2, 1)

    feeds = [{"x": random(9), "n": np.array(n)} for n in (3, 9, 0, 1, 2, 4, 3)]
    constants = {"zero": 0, "one": 1, "first": [0], "two": [2], "column": [-1, 1]}
    check(tmp_path, nodes, feeds, formula, "steps best places wide", **constants)


def test_nonzero_compress_and_unique(tmp_path):
    nodes = [
        node("NonZero", "x", "where"),
        node("Compress", "x keep", "rows", axis=0),
        node("Unique", "x", "distinct first inverse counts", axis=0),
    ]
    generator = np.random.default_rng(0)
    feeds = [
        {"x": generator.integers(0, high, (rows, 2)), "keep": generator.random(rows) < high / 5}
        for rows, high in [(12, 3), (12, 1), (5, 2), (0, 2)]
    ]

    def formula(x, keep):
        distinct, first, inverse, counts = np.unique(x, True, True, True, axis=0)
        return np.stack(x.nonzero()), x[keep], distinct, first, inverse.ravel(), counts

    check(tmp_path, nodes, feeds, formula, "where rows distinct first inverse counts")


@pytest.mark.parametrize("centered", [0, 1])
@pytest.mark.parametrize("spread", [1, 6, 1000])
def test_suppression_keeps_the_boxes_that_the_reference_keeps(centered, spread, tmp_path):
    corner, size = spread * random(2, 60, 2).round(1), random(2, 60, 2, seed=1) + 1.5
    boxes = np.concatenate([corner, size if centered else corner - size], 2)
    feed = {"boxes": boxes, "scores": random(2, 2, 60)}
    nodes = [
        node("NonMaxSuppression", "boxes scores most iou floor", "y", center_point_box=centered)
    ]
    constants = {"most": [40], "iou": [0.3], "floor": [-0.7]}
    proto = model_with_feeds(nodes, feed, **constants)
    check(tmp_path, nodes, [feed], lambda **feed: reference(proto, feed)[0], **constants)


def detector(folder):
    """A layer scores each row, and a second one reads the rows that pass."""
    weights = {"w": random(32, 32), "v": random(32, 8), "column": 0}
    nodes = [
        node("MatMul", "x w", "features", name="backbone"),
        node("Gather", "features column", "score", axis=1),
        node("Greater", "score floor", "passes"),
        node("Compress", "features passes", "kept", axis=0),
        node("MatMul", "kept v", "y", name="head"),
    ]

    def formula(x, floor):
        features = x @ weights["w"]
        return features[features[:, 0] > floor] @ weights["v"]

    feeds = [{"x": random(24, 32, seed=i), "floor": np.array(i - 3.0, "f")} for i in range(6)]
    feeds.append({"x": random(24, 32), "floor": np.array(99, "f")})
    model = check(folder, nodes, feeds, formula, open_sizes=False, **weights)
    return model, feeds, formula


def layers(model):
    return {origin: layer for layer in model.report.layers for origin in layer.origins}


def test_layers_after_a_selection_are_quantized_and_take_no_rows(tmp_path):
    model, feeds, formula = detector(tmp_path)
    int8 = octavo.quantize_model(model, feeds)
    assert layers(int8)["backbone"].quantized
    assert layers(int8)["head"].quantized
    assert int8.report.fidelity.sqnr_db > 30
    assert octavo.evaluate(int8, feeds, reference=model).fidelity.sqnr_db > 30
    everything = feeds[0] | {"floor": np.array(-99, "f")}
    for form in every_form(int8, tmp_path):
        assert sqnr(run(form, everything)[0], formula(**everything)) > 25
        assert run(form, feeds[-1])[0].shape == (0, 8)


def test_threads_share_a_session_while_the_counts_vary(tmp_path):
    model, feeds, formula = detector(tmp_path)
    session = octavo.Session(model, threads=1)
    with ThreadPoolExecutor(4) as pool:
        for feed, outputs in zip(feeds * 20, pool.map(session.run, feeds * 20), strict=True):
            assert_close(outputs[0], formula(**feed))
    profile = session.profile(feeds[0])
    assert {"backbone", "head"} <= {name for layer in profile.layers for name in layer.origins}


def two_networks(folder):
    weights = {"u": random(32, 16), "v": random(32, 16, seed=1)}
    sides = [[node("MatMul", f"x {w}", "a", name=f"by_{w}"), node("Relu", "a", "b")] for w in "uv"]
    feeds = [{"x": random(1, 32, seed=i), "c": np.array(i % 3 == 0)} for i in range(48)]
    model = load(model_with_feeds([branch("c", "y", *sides)], feeds[0], **weights), folder)
    return model, feeds, lambda x, c: np.maximum(x @ weights["u" if c else "v"], 0)


def test_layers_in_branches_are_quantized_saved_and_exported(tmp_path):
    model, feeds, formula = two_networks(tmp_path)
    int8 = octavo.quantize_model(model, feeds)
    for name in ("by_u", "by_v"):
        assert layers(int8)[name].quantized
        assert layers(int8)[name].own_sqnr_db > 25
    for form in every_form(int8, tmp_path):
        assert form.is_quantized
        for feed in feeds[:2]:
            assert 25 < sqnr(run(form, feed)[0], formula(**feed)) < 80


def test_a_branch_that_is_excluded_or_never_taken_stays_float(tmp_path):
    model, feeds, formula = two_networks(tmp_path)
    untaken = octavo.quantize_model(model, feeds[::3])
    assert layers(untaken)["by_v"].reason == "no calibration sample took its branch"
    assert untaken.report.int8_share == 1
    for int8 in (untaken, octavo.quantize_model(model, feeds, excluded_sym_names=["by_v"])):
        assert layers(int8)["by_u"].quantized
        assert_close(run(int8, feeds[1])[0], formula(**feeds[1]))


def test_a_layer_in_a_loop_is_calibrated_over_all_iterations(tmp_path):
    w = random(32, 32) / 2
    steps = [node("MatMul", "h w", "a", name="step")]
    nodes = [node("Loop", "n - x", "y", body=body(steps, "i c h", "c a"))]
    feeds = [{"x": random(1, 32, seed=i)} for i in range(24)]
    int8 = octavo.quantize_model(load(model_with_feeds(nodes, feeds[0], n=4, w=w), tmp_path), feeds)
    assert layers(int8)["step"].quantized
    assert layers(int8)["step"].own_sqnr_db > 25
    for form in every_form(int8, tmp_path):
        assert 20 < sqnr(run(form, feeds[0])[0], feeds[0]["x"] @ np.linalg.matrix_power(w, 4)) < 80
    with pytest.raises(octavo.Error, match="inside a loop"):
        run(int8.with_outputs(["a"]), feeds[0])


def test_a_model_without_a_batch_axis_calibrates_on_a_stack_or_a_list(tmp_path):
    nodes = [
        node("Unsqueeze", "x first", "batch"),
        node("Conv", "batch w", "map", name="conv"),
        node("Relu", "map", "found"),
        node("NonZero", "found", "y"),
    ]
    images = random(6, 3, 8, 8)
    proto = model_with_feeds(
        nodes, {"x": images[0]}, open_sizes=False, first=[0], w=random(8, 3, 3, 3)
    )
    model = load(proto, tmp_path)
    for data in (images, [{"x": image} for image in images]):
        report = octavo.quantize_model(model, data).report
        assert report.calibration_samples == len(images)
        assert report.fidelity.sqnr_db > 30


def test_one_error_lists_what_subgraphs_lack(tmp_path):
    sides = [node("Frob", "x", "a")], [node("Twiddle", "x", "b")]
    proto = model_with_feeds([branch("c", "y", *sides)], {"c": np.array(True), "x": random(2)})
    with pytest.raises(octavo.Error, match=r"(?s)(?=.*Frob \(node)(?=.*Twiddle \(node)"):
        load(proto, tmp_path)


def test_a_sequence_is_no_output_and_no_tensor(tmp_path):
    feed, pack = {"x": random(2)}, node("SequenceConstruct", "x", "s")
    with pytest.raises(octavo.Error, match="the output 's' is a sequence"):
        load(model_with_feeds([pack], feed, "s"), tmp_path)
    with pytest.raises(octavo.Error, match="'s' is a sequence, not a tensor"):
        load(model_with_feeds([pack, node("Relu", "s", "y")], feed), tmp_path)


def test_a_function_that_nests_itself_meets_the_limit(tmp_path):
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid("own", 1)]
    again = [branch("c", "b", [node("Deep", "c", "p", domain="own")], [node("Not", "c", "q")])]
    proto = model_with_feeds([node("Deep", "c", "y", domain="own")], {"c": np.array(True)})
    proto.functions.append(helper.make_function("own", "Deep", ["c"], ["b"], again, opsets))
    with pytest.raises(octavo.Error, match="past the limit of 64"):
        load(proto, tmp_path)


def test_a_scanned_output_must_keep_its_shape(tmp_path):
    one = node("Constant", "", "one", value=numpy_helper.from_array(np.array(1)))
    steps = [one, node("Range", "one i one", "r")]
    nodes = [node("Loop", "n -", "y", body=body(steps, "i c", "c r"), name="loop")]
    model = load(model_with_feeds(nodes, {"n": np.array(4)}), tmp_path)
    with pytest.raises(octavo.Error, match=r"'loop'.*in one iteration"):
        run(model, {"n": np.array(4)})


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_rows_are_scattered_and_gathered_by_an_expanded_list(dtype):
    """As torchvision's detectors merge their levels. The last row's indices differ at its end."""
    data = np.arange(24, dtype="f").reshape(4, 2, 3)
    indices = np.broadcast_to(np.array([2, -1, 0], dtype)[:, None, None], (3, 2, 3)).copy()
    indices[2, 1, 2] = 1
    x, at = octavo.sym.var("x"), octavo.sym.var("at")
    rows = octavo.sym.onnx_GatherElements(x, at)
    net = octavo.sym.Group([rows, octavo.sym.onnx_ScatterElements(x, at, rows * 2)])
    gathered, scattered = octavo.Session(octavo.Model(net, {"at": indices})).run(data)
    np.testing.assert_array_equal(gathered, np.take_along_axis(data, indices, 0))
    np.put_along_axis(data, indices, gathered * 2, 0)
    np.testing.assert_array_equal(scattered, data)


def test_large_selections_of_changing_size_leave_earlier_results_alone():
    x = octavo.sym.var("x")
    picked = octavo.sym.take(x, octavo.sym.onnx_NonZero(octavo.sym.relu(x)))
    session = octavo.Session(octavo.Model(octavo.sym.Group([picked * 2 + picked, -picked])))
    noise = np.random.default_rng(0).integers(-8, 8, 200_000).astype("f")
    feeds = [noise + shift for shift in (0, 4, -3, 8, -9, 1)]
    for feed, (tripled, negated) in [(feed, session.run(feed)) for feed in feeds]:
        np.testing.assert_array_equal(tripled[0], 3 * feed[feed > 0])
        np.testing.assert_array_equal(negated[0], -feed[feed > 0])
