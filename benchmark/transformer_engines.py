"""How each runtime quantizes and runs a transformer, and the process in which it does.

An engine's library is imported only when it is used, since each lives in its own environment.
"""

from __future__ import annotations

import importlib
import json
import os
import pickle
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from benchmark.measure import median_seconds, peak_megabytes

Array = npt.NDArray[Any]
Feed = dict[str, Array]
#: Gives the first output.
Predict = Callable[[Feed], Any]


@dataclass(frozen=True)
class Engine:
    #: Takes the ONNX file, the calibration batches and a folder to save in.
    save: Callable[[Path, list[Feed], Path], None]
    #: Takes that folder, the number of threads (0 for the default), and whether it is to be timed.
    load: Callable[[Path, int, bool], Predict]
    package: str


def _save_octavo(source: Path, feeds: list[Feed], folder: Path) -> None:
    import octavo

    octavo.quantize_model(octavo.load(source), feeds).save(folder / "model-symbol.json")


def _load_octavo(folder: Path, threads: int, timed: bool) -> Predict:
    import octavo

    session = octavo.Session(octavo.load(folder / "model-symbol.json"), threads=threads)
    return lambda feed: session.run(feed)[0]


def _link_float(source: Path, feeds: list[Feed], folder: Path) -> None:
    (folder / "model.onnx").symlink_to(source)


def _save_onnxruntime(source: Path, feeds: list[Feed], folder: Path) -> None:
    """Its own advice for transformers: their optimizer, then dynamic quantization."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic
    from onnxruntime.transformers import optimizer

    saved = str(folder / "model.onnx")
    family = "vit" if "pixel_values" in feeds[0] else "bert"
    optimizer.optimize_model(str(source), family, opt_level=0).save_model_to_file(saved)
    # Without reduce_range its sums saturate on CPUs that lack VNNI.
    quantize_dynamic(
        saved,
        saved,
        op_types_to_quantize=["MatMul", "Attention"],
        per_channel=True,
        reduce_range=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )


def _load_onnxruntime(folder: Path, threads: int, timed: bool) -> Predict:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
    return lambda feed: session.run(None, feed)[0]


def _save_openvino(source: Path, feeds: list[Feed], folder: Path) -> None:
    """NNCF's static recipe for transformers, which includes SmoothQuant."""
    import nncf
    import openvino

    samples = [
        {name: array[row : row + 1] for name, array in feed.items()}
        for feed in feeds
        for row in range(len(next(iter(feed.values()))))
    ]
    model = nncf.quantize(
        openvino.convert_model(source),
        nncf.Dataset(samples),
        subset_size=len(samples),
        model_type=nncf.ModelType.TRANSFORMER,
    )
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)


def _save_openvino_weights(source: Path, feeds: list[Feed], folder: Path) -> None:
    import nncf
    import openvino

    model = nncf.compress_weights(openvino.convert_model(source))
    openvino.save_model(model, folder / "model.xml", compress_to_fp16=False)


def _load_openvino(folder: Path, threads: int, timed: bool) -> Predict:
    import openvino

    settings = {
        "PERFORMANCE_HINT": "LATENCY",
        "INFERENCE_NUM_THREADS": threads,
        "ENABLE_CPU_PINNING": False,
    }
    # It is timed with its default, bfloat16 where the CPU has that, and scored at its best.
    if not timed:
        settings["INFERENCE_PRECISION_HINT"] = "f32"
    compiled = openvino.Core().compile_model(folder / "model.xml", "CPU", settings)
    request = compiled.create_infer_request()
    return lambda feed: request.infer(feed, share_inputs=True)[0]


ENGINES = {
    "octavo": Engine(_save_octavo, _load_octavo, "octavo"),
    "onnxruntime": Engine(_save_onnxruntime, _load_onnxruntime, "onnxruntime"),
    "openvino": Engine(_save_openvino, _load_openvino, "openvino"),
    "openvino-weights": Engine(_save_openvino_weights, _load_openvino, "openvino"),
    "float": Engine(_link_float, _load_onnxruntime, "onnxruntime"),
}


def _kept(output: Array, feed: Feed) -> Array:
    """What a user keeps: logits, the mean of a text's real tokens, or an image's first token."""
    if output.ndim == 2:
        return np.array(output)
    if "attention_mask" not in feed:
        return np.array(output[:, 0])
    return np.array(output.mean(1, where=feed["attention_mask"][..., None] > 0))


def work(engine: Engine, action: str, folder: str, feeds_file: str, argument: str) -> None:
    # Libraries print to stdout too, so the answers get its descriptor to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)

    def answer(value: object) -> None:
        print(json.dumps(value), file=answers, flush=True)

    feeds = pickle.loads(Path(feeds_file).read_bytes())
    if action == "save":
        engine.save(Path(argument), feeds, Path(folder))
        answer(importlib.import_module(engine.package).__version__)
    elif action == "score":
        predict = engine.load(Path(folder), 0, False)
        np.save(argument, np.concatenate([_kept(predict(feed), feed) for feed in feeds]))
        answer(True)
    else:
        predict = engine.load(Path(folder), int(argument), True)
        predict(feeds[0])
        answer(peak_megabytes())
        for seconds in sys.stdin:
            answer(median_seconds(lambda: list(map(predict, feeds)), float(seconds)) / len(feeds))


if __name__ == "__main__":
    work(ENGINES[sys.argv[2]], sys.argv[1], *sys.argv[3:])
