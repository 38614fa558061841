"""ONNX's node tests, through import and again through export."""

import collections

import onnx
import pytest
from onnx import helper
from onnx_cases import (
    all_cases,
    assert_matches,
    documented_count,
    documented_failures,
    documented_operators,
    passing_cases,
    row_of,
)

import octavo


def check(case, proto, feeds, folder):
    expected = case.arrays("output")
    model = octavo.load(proto.SerializeToString())
    assert_matches(octavo.Session(model, threads=1).run(feeds), expected)

    model.save(folder / "again.onnx")
    onnx.checker.check_model(folder / "again.onnx", full_check=True)
    again = octavo.load(folder / "again.onnx")
    assert_matches(octavo.Session(again, threads=1).run(feeds), expected)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.mark.parametrize("case", passing_cases(), ids=lambda case: case.name)
def test_case(case, folder):
    check(case, case.model, case.feeds(), folder)
    if case.arguments():
        check(case, *case.prepared(), folder)
        check(case, *case.prepared(compute=True), folder)


def test_the_manual_leaves_out_only_cases_that_fail():
    def passes(case):
        try:
            session = octavo.Session(octavo.load(case.model.SerializeToString()), threads=1)
            assert_matches(session.run(case.feeds()), case.arrays("output"))
        except (octavo.Error, AssertionError):
            return False
        return True

    left_out = [case for case in all_cases() if row_of(case.name)]
    assert [case.name for case in left_out if passes(case)] == []
    assert collections.Counter(row_of(case.name) for case in left_out) == documented_failures()


def test_the_manual_counts_the_cases():
    for row, cases in (("All", all_cases()), ("Octavo", passing_cases())):
        plain = [case for case in cases if case.has_plain_tensors()]
        assert documented_count(row) == [len(cases), len(plain)]


def test_the_manual_lists_exactly_the_supported_operators(folder):
    standard = {schema.name for schema in onnx.defs.get_all_schemas() if not schema.domain}
    names = standard | documented_operators()
    nodes = [
        helper.make_node(name.rpartition(".")[2], ["x"], [name], domain=name.rpartition(".")[0])
        for name in names
    ]
    x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1])
    outputs = [helper.make_empty_tensor_value_info(name) for name in names]
    onnx.save(helper.make_model(helper.make_graph(nodes, "all", [x], outputs)), folder / "all.onnx")
    with pytest.raises(octavo.Error, match="unsupported operators") as error:
        octavo.load(folder / "all.onnx")
    refused = {name for name in names if f" {name} (node" in str(error.value)}
    assert names - refused == documented_operators()
