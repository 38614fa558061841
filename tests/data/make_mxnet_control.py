"""Writes mxnet_control/ with MXNet 1.9.1: graphs with control flow, and their results."""

import json
from pathlib import Path

import mxnet as mx
import numpy as np

FOLDER = Path(__file__).parent / "mxnet_control"
sym = mx.sym


def dense(data: sym.Symbol) -> sym.Symbol:
    return sym.FullyConnected(data, sym.var("w"), num_hidden=4, no_bias=True, name="fc")


def networks() -> dict:
    x, h, z = sym.var("x"), sym.var("h"), sym.var("z")
    rows, states = sym.contrib.foreach(
        lambda data, held: ([dense(data[0]) + held[1] + data[1]], [held[0] * 2, held[1] - data[0]]),
        [x, x * x],
        [h, h * 3],
    )
    steps, finals = sym.contrib.while_loop(
        lambda i, _: i < z,
        lambda i, held: ([held * 2], [i + 1, dense(held)]),
        [sym.zeros((1,)), h],
        max_iterations=3,
    )
    either = sym.contrib.cond(z > 2, lambda: [dense(h), x], lambda: [h + 1, -x])
    return {"foreach": rows + states, "while_loop": steps + finals, "cond": either}


def main() -> None:
    generator = np.random.RandomState(0)
    shapes = {"x": (5, 2, 4), "h": (2, 4), "w": (4, 4)}
    values = {name: generator.randint(-4, 5, shape) / 4 for name, shape in shapes.items()}
    cases = []
    for name, outputs in networks().items():
        network = sym.Group(outputs)
        (FOLDER / f"{name}-symbol.json").write_text(json.dumps(json.loads(network.tojson())) + "\n")
        for limit in (2, 9):
            given = {**values, "z": np.array([limit])}
            inputs = {key: given[key].tolist() for key in network.list_arguments()}
            results = network.eval(**{key: mx.nd.array(value) for key, value in inputs.items()})
            cases.append(
                {"name": name, "inputs": inputs, "outputs": [r.asnumpy().tolist() for r in results]}
            )
    (FOLDER / "cases.json").write_text(json.dumps(cases) + "\n")


if __name__ == "__main__":
    main()
