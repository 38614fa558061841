"""python -m benchmark.whole_engines ENGINE ACTION ...: a worker of `./run bench whole`."""

from __future__ import annotations

import sys
from pathlib import Path

from benchmark import transformer_engines
from benchmark.transformer_engines import Engine, Feed, work


def _save_octavo_float(source: Path, feeds: list[Feed], folder: Path) -> None:
    import octavo

    octavo.load(source).save(folder / "model-symbol.json")


def _save_static(source: Path, feeds: list[Feed], folder: Path) -> None:
    from onnxruntime import quantization

    remaining = iter(feeds)

    class Feeds(quantization.CalibrationDataReader):  # type: ignore[misc]
        def get_next(self) -> Feed | None:
            return next(remaining, None)

    saved = folder / "model.onnx"
    quantization.quant_pre_process(source, saved, skip_symbolic_shape=True)
    # With every operator it would round box coordinates and masks too. Without reduce_range its
    # sums saturate on CPUs that lack VNNI.
    layers = ["Conv", "Gemm", "MatMul", "Relu", "Clip", "MaxPool", "GlobalAveragePool", "Add"]
    quantization.quantize_static(
        saved,
        saved,
        Feeds(),
        op_types_to_quantize=layers,
        per_channel=True,
        reduce_range=True,
        activation_type=quantization.QuantType.QUInt8,
    )


def _save_dynamic(source: Path, feeds: list[Feed], folder: Path) -> None:
    """Its only way to quantize an LSTM."""
    from onnxruntime import quantization

    quantization.quantize_dynamic(
        source,
        folder / "model.onnx",
        op_types_to_quantize=["MatMul", "Gemm", "LSTM"],
        per_channel=True,
        reduce_range=True,
        extra_options={"EnableSubgraph": True},
    )


_OCTAVO, _FLOAT = (transformer_engines.ENGINES[name] for name in ("octavo", "float"))
ENGINES = {
    "octavo": _OCTAVO,
    "octavo float": Engine(_save_octavo_float, _OCTAVO.load, "octavo"),
    "onnxruntime float": _FLOAT,
    "onnxruntime static": Engine(_save_static, _FLOAT.load, "onnxruntime"),
    "onnxruntime dynamic": Engine(_save_dynamic, _FLOAT.load, "onnxruntime"),
}

if __name__ == "__main__":
    work(ENGINES[sys.argv[1]], *sys.argv[2:])
