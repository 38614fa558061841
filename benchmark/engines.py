"""How each runtime quantizes an ONNX image model and runs the result, in its fastest usual way.

An engine's library is imported only when it is used, since each lives in its own environment.
"""

from __future__ import annotations

import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Batch = npt.NDArray[np.float32]
Predict = Callable[[Batch], Any]


@dataclass(frozen=True)
class Engine:
    #: Takes the ONNX file, the calibration images (None to stay float) and a folder to save in.
    save: Callable[[Path, Batch | None, Path], None]
    #: Takes that folder, the input's shape and the number of threads (0 for the default).
    load: Callable[[Path, tuple[int, ...], int], Predict]
    package: str


def _save_octavo(source: Path, images: Batch | None, folder: Path) -> None:
    import octavo

    model = octavo.load(source)
    if images is not None:
        model = octavo.quantize_model(model, images)
    model.save(folder / "model-symbol.json")


def _load_octavo(folder: Path, shape: tuple[int, ...], threads: int) -> Predict:
    import octavo

    session = octavo.Session(octavo.load(folder / "model-symbol.json"), threads=threads)
    return lambda batch: session.run(batch)[0]


def _save_openvino(source: Path, images: Batch | None, folder: Path) -> None:
    import nncf
    import openvino

    model = openvino.Core().read_model(source)
    if images is not None:
        samples = nncf.Dataset([image[None] for image in images])
        model = nncf.quantize(model, samples, subset_size=len(images))
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)


def _load_openvino(folder: Path, shape: tuple[int, ...], threads: int) -> Predict:
    import openvino

    core = openvino.Core()
    model = core.read_model(folder / "model.xml")
    model.reshape(list(shape))
    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,
    }
    if all(node.get_type_name() != "FakeQuantize" for node in model.get_ops()):
        # Where the CPU has bfloat16, the float model would otherwise not be float32.
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    request = core.compile_model(model, "CPU", settings).create_infer_request()
    return lambda batch: request.infer([batch], share_inputs=True)[0]


def _save_onnxruntime(source: Path, images: Batch | None, folder: Path) -> None:
    import onnx
    from onnxruntime import quantization

    saved = folder / "model.onnx"
    if images is None:
        shutil.copy(source, saved)
        return
    model = onnx.load(source)
    (name,) = {each.name for each in model.graph.input} - {
        each.name for each in model.graph.initializer
    }
    feeds = ({name: image[None]} for image in images)
    # Older opsets have no scale for each channel.
    if max(opset.version for opset in model.opset_import if not opset.domain) < 13:
        model = onnx.version_converter.convert_version(model, 13)
    onnx.save(model, saved)

    class Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> dict[str, Batch] | None:
            return next(feeds, None)

    quantization.quant_pre_process(saved, saved, skip_symbolic_shape=True)
    # Without reduce_range its sums saturate on CPUs that lack VNNI.
    quantization.quantize_static(
        saved,
        saved,
        Feeds(),
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def _load_onnxruntime(folder: Path, shape: tuple[int, ...], threads: int) -> Predict:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_free_dimension_override_by_name("batch", shape[0])
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
    name = session.get_inputs()[0].name
    return lambda batch: session.run(None, {name: batch})[0]


def _save_pytorch(source: Path, images: Batch | None, folder: Path) -> None:
    import torch
    from torch.ao.quantization import get_default_qconfig_mapping
    from torch.ao.quantization.quantize_fx import convert_fx, prepare_fx

    from benchmark.rebuild import torch_network

    torch.set_grad_enabled(False)
    network, example = torch_network(source), torch.zeros(1, 3, 224, 224)
    if images is not None:
        network = prepare_fx(network, get_default_qconfig_mapping("x86"), (example,))
        for part in torch.from_numpy(images).split(8):
            network(part)
        network = convert_fx(network)
    torch.jit.freeze(torch.jit.trace(network, example).eval()).save(str(folder / "model.pt"))


def _load_pytorch(folder: Path, shape: tuple[int, ...], threads: int) -> Predict:
    import torch

    torch.set_grad_enabled(False)
    if threads:
        torch.set_num_threads(threads)
    network = torch.jit.load(str(folder / "model.pt"))
    layout = torch.channels_last
    return lambda batch: network(torch.from_numpy(batch).contiguous(memory_format=layout)).numpy()


def _save_mxnet(source: Path, images: Batch | None, folder: Path) -> None:
    import mxnet as mx
    from mxnet.contrib import quantization

    from benchmark.rebuild import mxnet_network

    checkpoint = *mxnet_network(source), dict[str, Any]()
    if images is not None:
        checkpoint = quantization.quantize_model_mkldnn(
            *checkpoint,
            label_names=None,
            calib_mode="naive",
            calib_data=mx.io.NDArrayIter(images, batch_size=8),
            quantized_dtype="auto",
        )
    mx.model.save_checkpoint(str(folder / "model"), 0, *checkpoint)


def _load_mxnet(folder: Path, shape: tuple[int, ...], threads: int) -> Predict:
    """MXNet takes its threads from OMP_NUM_THREADS."""
    import mxnet as mx

    symbol, params, states = mx.model.load_checkpoint(str(folder / "model"), 0)
    params["data"] = mx.nd.zeros(shape)
    bound = symbol.bind(mx.cpu(), params, aux_states=states, grad_req="null")
    return lambda batch: bound.forward(data=batch)[0].asnumpy()


ENGINES = {
    "octavo": Engine(_save_octavo, _load_octavo, "octavo"),
    "openvino": Engine(_save_openvino, _load_openvino, "openvino"),
    "onnxruntime": Engine(_save_onnxruntime, _load_onnxruntime, "onnxruntime"),
    "pytorch": Engine(_save_pytorch, _load_pytorch, "torch"),
    "mxnet": Engine(_save_mxnet, _load_mxnet, "mxnet"),
}
