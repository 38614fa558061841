"""Rebuilds a plain ONNX classifier in the two peers that cannot quantize one as it is."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper


@dataclass(frozen=True)
class Layer:
    op: str
    name: str
    sources: list[str]
    result: str
    constants: list[Any]
    options: dict[str, Any]

    def pair(self, option: str) -> tuple[int, ...]:
        return tuple(self.options.get(option, (1, 1)))

    def padding(self) -> tuple[tuple[int, ...], tuple[int, ...]]:
        """What both sides share, then what is left for the bottom and the right."""
        top, left, bottom, right = self.options.get("pads", (0, 0, 0, 0))
        return (top, left), (bottom - top, right - left)


def read_layers(path: Path) -> list[Layer]:
    graph = onnx.load(str(path)).graph
    stored = {tensor.name: numpy_helper.to_array(tensor).copy() for tensor in graph.initializer}
    return [
        Layer(
            op=node.op_type,
            name=f"layer{index}",
            sources=[name for name in node.input if name not in stored],
            result=node.output[0],
            constants=[stored[name] for name in node.input if name in stored],
            options={each.name: helper.get_attribute_value(each) for each in node.attribute},
        )
        for index, node in enumerate(graph.node)
    ]


def _mxnet_layer(layer: Layer, x: Any, *others: Any) -> Any:
    from mxnet import sym

    shared, (bottom, right) = layer.padding()
    window = {"kernel": layer.pair("kernel_shape"), "stride": layer.pair("strides"), "pad": shared}
    if bottom or right:
        x = sym.pad(x, mode="constant", pad_width=(0, 0, 0, 0, 0, bottom, 0, right))
    match layer.op:
        case "Conv":
            filters, groups = len(layer.constants[0]), layer.options.get("group", 1)
            return sym.Convolution(
                x, name=layer.name, num_filter=filters, num_group=groups, **window
            )
        case "Gemm":
            return sym.FullyConnected(x, name=layer.name, num_hidden=len(layer.constants[0]))
        case "MaxPool":
            convention = "full" if layer.options.get("ceil_mode") else "valid"
            return sym.Pooling(x, pool_type="max", pooling_convention=convention, **window)
        case "GlobalAveragePool":
            return sym.Pooling(x, pool_type="avg", global_pool=True, kernel=(1, 1))
        case "Relu":
            return sym.Activation(x, act_type="relu")
        case "Clip":
            return sym.clip(x, *map(float, layer.constants))
        case "Add":
            return sym.elemwise_add(x, *others)
        case "Concat":
            return sym.Concat(x, *others)
        case "Flatten":
            return sym.Flatten(x)
    raise NotImplementedError(f"no MXNet form of {layer.op}")


def mxnet_network(path: Path) -> tuple[Any, dict[str, Any]]:
    """The symbol and its parameters."""
    import mxnet as mx

    layers = read_layers(path)
    values, params = {"data": mx.sym.Variable("data")}, {}
    for layer in layers:
        values[layer.result] = _mxnet_layer(layer, *(values[name] for name in layer.sources))
        if layer.op in ("Conv", "Gemm"):
            for role, array in zip(("weight", "bias"), layer.constants, strict=True):
                params[f"{layer.name}_{role}"] = mx.nd.array(array)
    return values[layers[-1].result], params


def _torch_module(layer: Layer) -> Any:
    import torch
    from torch import nn

    window = layer.pair("kernel_shape"), layer.pair("strides"), layer.padding()[0]
    match layer.op:
        case "MaxPool":
            return nn.MaxPool2d(*window, ceil_mode=bool(layer.options.get("ceil_mode")))
        case "GlobalAveragePool":
            return nn.AdaptiveAvgPool2d(1)
        case "Relu":
            return nn.ReLU()
        case "Clip":
            return nn.Hardtanh(*map(float, layer.constants))
        case "Conv" | "Gemm":
            weight, bias = map(torch.from_numpy, layer.constants)
            groups = layer.options.get("group", 1)
            sizes = weight.shape[1] * groups, weight.shape[0]
            module = (
                nn.Conv2d(*sizes, *window, groups=groups)
                if layer.op == "Conv"
                else nn.Linear(*sizes)
            )
            module.load_state_dict({"weight": weight, "bias": bias})
            return module
    raise NotImplementedError(f"no PyTorch form of {layer.op}")


def torch_network(path: Path) -> Any:
    """A module that FX quantization can fuse."""
    import torch

    layers = read_layers(path)
    graph, modules = torch.fx.Graph(), {}
    tracer = torch.fx.proxy.GraphAppendingTracer(graph)
    values = {"data": torch.fx.Proxy(graph.placeholder("data"), tracer)}
    for layer in layers:
        x, *others = (values[name] for name in layer.sources)
        bottom, right = layer.padding()[1]
        if bottom or right:
            x = torch.nn.functional.pad(x, (0, right, 0, bottom))
        if layer.op == "Add":
            x = x + others[0]
        elif layer.op == "Concat":
            x = torch.cat([x, *others], 1)
        elif layer.op == "Flatten":
            x = torch.flatten(x, 1)
        else:
            modules[layer.name] = _torch_module(layer)
            x = tracer.create_proxy("call_module", layer.name, (x,), {})
        values[layer.result] = x
    graph.output(values[layers[-1].result].node)
    return torch.fx.GraphModule(modules, graph).eval()
