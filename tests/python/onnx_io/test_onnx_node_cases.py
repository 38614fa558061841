"""ONNX's node tests, through import and again through export."""

import fnmatch

import onnx
import pytest
from onnx import helper
from onnx_cases import (
    all_cases,
    assert_matches,
    documented_operators,
    documented_skips,
    skip_reason,
    supported_cases,
)

import octavo

RUN = [case for case in supported_cases() if not skip_reason(case.name)]
SKIPPED = [case for case in supported_cases() if skip_reason(case.name)]


def check(case, folder, compute=False):
    proto, feeds = case.prepared(compute)
    onnx.save(proto, folder / "case.onnx")
    model = octavo.load(folder / "case.onnx")
    assert_matches(octavo.Session(model, threads=1).run(feeds), case.arrays("output"))

    model.save(folder / "again.onnx")
    onnx.checker.check_model(folder / "again.onnx", full_check=True)
    again = octavo.load(folder / "again.onnx")
    assert_matches(octavo.Session(again, threads=1).run(feeds), case.arrays("output"))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("cases")


@pytest.mark.parametrize("case", RUN, ids=lambda case: case.name)
def test_case(case, folder):
    check(case, folder)


@pytest.mark.parametrize("case", [c for c in RUN if c.computed_arguments()], ids=lambda c: c.name)
def test_case_with_computed_arguments(case, folder):
    check(case, folder, compute=True)


def test_the_manual_skips_only_cases_that_fail(folder):
    def passes(case):
        try:
            check(case, folder)
        except (octavo.Error, AssertionError, TypeError, ValueError, onnx.checker.ValidationError):
            return False
        return True

    assert [case.name for case in SKIPPED if passes(case)] == []
    names = [case.name for case in SKIPPED]
    assert [pattern for pattern in documented_skips() if not fnmatch.filter(names, pattern)] == []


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


def test_the_package_has_its_cases():
    assert len(all_cases()) > 1000
