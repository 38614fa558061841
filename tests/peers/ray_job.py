"""Runs in Ray's environment, in a network namespace of its own: SCRATCH_FOLDER."""

import fcntl
import os
import pickle
import signal
import socket
import struct
import sys
from pathlib import Path

import numpy as np
import ray

import octavo
import octavo.ray
from octavo import sym


def raise_loopback():
    set_interface_flags, up_and_running = 0x8914, 0x41
    with socket.socket() as handle:
        fcntl.ioctl(handle, set_interface_flags, struct.pack("16sH22x", b"lo", up_and_running))


def main(scratch):
    raise_loopback()
    ray.init(
        num_cpus=2,
        include_dashboard=False,
        object_store_memory=200 << 20,
        _node_ip_address="127.0.0.1",
    )
    random = np.random.default_rng(0)
    net = sym.Convolution(sym.var("data"), kernel=(3, 3), num_filter=8, no_bias=True, name="conv")
    net = sym.FullyConnected(sym.relu(net), num_hidden=4, no_bias=True, name="fc")
    shapes = {"conv_weight": (8, 3, 3, 3), "fc_weight": (4, 288)}
    model = octavo.Model(net, {name: random.normal(size=shape) for name, shape in shapes.items()})
    images = random.normal(size=(96, 3, 8, 8)).astype(np.float32)
    expected = octavo.quantize_model(model, images)
    dataset = ray.data.from_numpy(np.split(images, 6))
    killed = scratch / "killed"

    def kill_one_worker(batch):
        if np.array_equal(batch["data"][0], images[48]) and not killed.exists():
            killed.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return batch

    for source in (dataset, dataset.map_batches(kill_one_worker, batch_size=16)):
        table = octavo.ray.calibrate(model, source, batch_size=16)
        assert pickle.dumps(octavo.quantize_model(model, table)) == pickle.dumps(expected)
    assert killed.exists()

    rows = ray.data.from_items([{"image": x, "number": i} for i, x in enumerate(images)])
    predicted = rows.map_batches(
        octavo.ray.Predictor,
        fn_constructor_args=(expected, {"data": "image"}),
        compute=ray.data.ActorPoolStrategy(size=1),
        batch_size=10,
    ).take_all()
    logits = octavo.Session(expected).run(images)[0]
    assert len(predicted) == len(images)
    for row in predicted:
        np.testing.assert_array_equal(row["fc_output"], logits[row["number"]])

    any_size = model.with_outputs(["conv_output"])
    mixed = [random.normal(size=(3, 5 + i % 3, 8)).astype(np.float32) for i in range(9)]
    rows = ray.data.from_items([{"data": x, "number": i} for i, x in enumerate(mixed)])
    int8 = octavo.quantize_model(any_size, octavo.ray.calibrate(any_size, rows, batch_size=4))
    predicted = rows.map_batches(
        octavo.ray.Predictor,
        fn_constructor_args=(int8,),
        compute=ray.data.ActorPoolStrategy(size=1),
        batch_size=4,
    ).take_all()
    assert len(predicted) == len(mixed)
    for row in predicted:
        np.testing.assert_array_equal(
            row["conv_output"], octavo.Session(int8).run(mixed[row["number"]][None])[0][0]
        )
    ray.shutdown()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
