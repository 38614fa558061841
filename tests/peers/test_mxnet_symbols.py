"""Shape inference and sym.contrib beside a live MXNet 1.9.1."""

import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
from symbol_cases import QUANTIZED_CALLS, quantized_feed, random_graph

import octavo
from octavo import sym
from tools.peers import mxnet_python, peer_variables


def ask_mxnet(function, cases):
    command = [mxnet_python(), Path(__file__).with_name("mxnet_symbols.py"), function]
    return pickle.loads(
        subprocess.check_output(command, input=pickle.dumps(cases), env=peer_variables())
    )


def infer(seed, spoilt):
    net, given, truth = random_graph(sym, seed, None, spoilt)
    return dict(zip(net.list_arguments(), net.infer_shape_partial(**given)[0], strict=True)), truth


def test_every_size_that_mxnet_finds_is_found_and_none_is_wrong():
    cases = [(seed, False) for seed in range(2000)]
    for case, theirs in zip(cases, ask_mxnet("shapes", cases), strict=True):
        ours, truth = infer(*case)
        for name, shape in truth.items():
            for axis, size in enumerate(shape):
                # MXNet takes an open input of a Concat to be empty, and then finds wrong sizes.
                is_found = theirs and (theirs[name] or ())[axis : axis + 1] == (size,)
                assert (ours[name] and ours[name][axis]) in (
                    (size,) if is_found else (size, None)
                ), (case, name)


def test_every_contradiction_that_mxnet_finds_is_found():
    seeds = range(2000)
    whole, spoilt = (
        ask_mxnet("shapes", [(seed, each) for seed in seeds]) for each in (False, True)
    )
    found = [
        seed
        for seed in seeds
        if spoilt[seed] is None and whole[seed] == random_graph(sym, seed, None)[2]
    ]
    assert len(found) > 200
    for seed in found:
        with pytest.raises(octavo.Error):
            infer(seed, True)


def test_calls_written_for_mxnet_give_its_results():
    names, feed = list(QUANTIZED_CALLS), quantized_feed()
    steps = {}
    for name, expected in zip(names, ask_mxnet("result", names), strict=True):
        net = QUANTIZED_CALLS[name](sym)
        inputs = {key: feed[key] for key in net.list_inputs() if key in ("x", "y")}
        model = octavo.Model(
            net, {key: feed[key] for key in net.list_inputs() if key not in inputs}
        )
        (actual,) = octavo.Session(model).run(inputs)
        assert actual.shape == expected.shape, name
        steps[name] = np.abs(actual - expected).max() / np.abs(expected).max() * 127
    # A case rounds up to three times, and MXNet's steps are 1/127.5 of a range, not 1/127.
    assert {name: count for name, count in steps.items() if not count <= 3} == {}
