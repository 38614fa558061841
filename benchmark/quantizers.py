"""Quantizes an ONNX file with one runtime, in a process of its own, and runs the result."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.engines import ENGINES, Batch
from benchmark.measure import peak_megabytes
from tools.environment import ROOT
from tools.peers import peer_variables, runtimes_python

#: Gives every output for a batch.
Run = Callable[[Batch], list[Any]]
_BATCH = 10


@dataclass(frozen=True)
class Job:
    #: "octavo:MODE", "openvino", "onnxruntime:7bit", ":8bit" or ":percentile", or "float".
    quantizer: str
    model: str
    #: .npy files. Without `test`, the model is only quantized.
    calibration: str
    test: str | None
    folder: str
    #: For Octavo: goes through the images this often, shifted sideways each time.
    passes: int = 1


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    megabytes: float


def perform(job: Job) -> Cost:
    """Leaves the outputs on the test images in outputs.npz of the job's folder."""
    folder = Path(job.folder)
    folder.mkdir(parents=True, exist_ok=True)
    is_ours = job.quantizer.startswith("octavo")
    python = sys.executable if is_ours else str(runtimes_python())
    print(f"Running {job.quantizer} on {Path(job.model).stem}", file=sys.stderr)
    with (folder / "log").open("w") as log:
        status = subprocess.call(
            [python, "-m", "benchmark.quantizers", json.dumps(asdict(job))],
            cwd=ROOT,
            env=os.environ if is_ours else peer_variables(),
            stdout=log,
            stderr=log,
        )
    if status:
        raise SystemExit(f"{job.quantizer} failed; {folder / 'log'} has its messages")
    return Cost(**json.loads((folder / "cost.json").read_text()))


def _octavo(job: Job, mode: str, images: Batch) -> Callable[[], Run]:
    import octavo

    def batches() -> Iterator[Batch]:
        for shift in range(job.passes):
            for start in range(0, len(images), _BATCH):
                yield np.roll(images[start : start + _BATCH], shift, axis=-1)

    saved = Path(job.folder, "model-symbol.json")
    octavo.quantize_model(octavo.load(job.model), batches(), mode).save(saved)
    return lambda: octavo.Session(octavo.load(saved)).run


def _openvino(job: Job, _: str, images: Batch) -> Callable[[], Run]:
    """For models with one output."""
    ENGINES["openvino"].save(Path(job.model), images, Path(job.folder))

    def load() -> Run:
        predict = ENGINES["openvino"].load(Path(job.folder), images[:1].shape, 0)
        return lambda batch: [np.array(predict(batch))]

    return load


def _onnxruntime_session(path: str) -> Run:
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    return lambda batch: session.run(None, {session.get_inputs()[0].name: batch})


def _onnxruntime(job: Job, setting: str, images: Batch) -> Callable[[], Run]:
    import onnx
    from onnxruntime import quantization

    saved = str(Path(job.folder, "model.onnx"))
    # Weights with a scale for each channel need opset 13.
    source = onnx.load(job.model)
    if max(opset.version for opset in source.opset_import if not opset.domain) < 13:
        source = onnx.version_converter.convert_version(source, 13)
    onnx.save(source, saved)
    quantization.quant_pre_process(saved, saved, skip_symbolic_shape=True)
    graph = onnx.load(saved).graph
    (name,) = {value.name for value in graph.input} - {value.name for value in graph.initializer}

    class Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
        """Read in strides, or its histograms would hold every activation at once."""

        def __len__(self) -> int:
            return len(images)

        def set_range(self, start_index: int, end_index: int) -> None:
            self.feeds = ({name: image[None]} for image in images[start_index:end_index])

        def get_next(self) -> dict[str, Batch] | None:
            return next(self.feeds, None)

    methods = quantization.CalibrationMethod
    quantization.quantize_static(
        saved,
        saved,
        Feeds(),
        per_channel=True,
        reduce_range=setting != "8bit",
        activation_type=quantization.QuantType.QUInt8,
        calibrate_method=methods.Percentile if setting == "percentile" else methods.MinMax,
        extra_options={"CalibStridedMinMax": _BATCH if len(images) % _BATCH == 0 else 8},
    )
    return lambda: _onnxruntime_session(saved)


def _float(job: Job, _: str, __: Batch) -> Callable[[], Run]:
    return lambda: _onnxruntime_session(job.model)


def _work(job: Job) -> None:
    name, _, setting = job.quantizer.partition(":")
    quantizers = {f.__name__[1:]: f for f in (_octavo, _openvino, _onnxruntime, _float)}
    images = np.load(job.calibration)
    start, cpu_start = time.perf_counter(), time.process_time()
    load = quantizers[name](job, setting, images)
    cost = Cost(time.perf_counter() - start, time.process_time() - cpu_start, peak_megabytes())
    Path(job.folder, "cost.json").write_text(json.dumps(asdict(cost)))
    if job.test:
        run = load()
        results = [run(np.array(image[None])) for image in np.load(job.test, mmap_mode="r")]
        outputs = (np.concatenate(output) for output in zip(*results, strict=True))
        np.savez(Path(job.folder, "outputs.npz"), *outputs)


if __name__ == "__main__":
    _work(Job(**json.loads(sys.argv[1])))
