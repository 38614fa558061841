"""Runs in MXNet's environment, for test_mxnet_symbols.py, and pickles its answers to stdout."""

import pickle
import sys

import mxnet as mx
import numpy as np
from symbol_cases import QUANTIZED_CALLS, quantized_feed, random_graph


def shapes(case):
    seed, spoilt = case
    net, given, _ = random_graph(mx.sym, seed, 0, spoilt)
    try:
        return dict(zip(net.list_arguments(), net.infer_shape_partial(**given)[0], strict=True))
    except mx.MXNetError:
        return None


def result(name):
    net, feed = QUANTIZED_CALLS[name](mx.sym), quantized_feed()
    arrays = {key: mx.nd.array(feed[key], dtype=feed[key].dtype) for key in net.list_inputs()}
    states = {key: arrays.pop(key) for key in net.list_auxiliary_states()}
    return np.array(
        net.bind(mx.cpu(), arrays, aux_states=states, grad_req="null").forward()[0].asnumpy()
    )


if __name__ == "__main__":
    function = globals()[sys.argv[1]]
    pickle.dump([function(each) for each in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
