"""A program or script that was written for the release keeps working."""

import json
from pathlib import Path

import pytest
from public_names import command_flags, python_names

RELEASED = json.loads((Path(__file__).parents[2] / "data/release/names.json").read_text())


@pytest.fixture(scope="module")
def current():
    return python_names()


def takes_the_calls_of(old, new):
    by_position = [each for each in old if each[0] not in ".*"]
    if new[: len(by_position)] != by_position:
        return False
    if not {each.lstrip(".") for each in old} <= {each.lstrip(".") for each in new}:
        return False
    added = {each.lstrip(".") for each in new} - {each.lstrip(".") for each in old}
    return all("=" in each or each.startswith("*") for each in added)


def test_the_comparison_finds_each_kind_of_break():
    old = ["model", "mode='auto'", ".threads=0"]
    assert takes_the_calls_of(old, [*old, ".out=None"])
    assert not takes_the_calls_of(old, old[:2])
    assert not takes_the_calls_of(old, [*old, ".needed"])
    assert not takes_the_calls_of(old, ["model", "out=None", *old[1:]])
    assert not takes_the_calls_of(old, ["model", "mode='mse'", ".threads=0"])


def test_every_python_name_still_exists(current):
    assert len(RELEASED["python"]) > 500
    assert sorted(RELEASED["python"].keys() - current.keys()) == []


def test_every_function_still_takes_its_arguments(current):
    changed = {}
    for name, old in RELEASED["python"].items():
        new = current.get(name, old)
        # An operator's parameters go by keyword.
        is_operator = name.startswith("octavo.sym.") and "name=None" in old
        if not (set(old) <= set(new) if is_operator else takes_the_calls_of(old, new)):
            changed[name] = (old, new)
    assert changed == {}


def test_every_command_still_has_its_flags():
    flags = command_flags()
    assert len(RELEASED["commands"]) == 8
    for command, old in RELEASED["commands"].items():
        assert set(old) - set(flags[command]) == set(), command
