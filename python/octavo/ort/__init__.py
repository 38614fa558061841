"""What programs use of ONNX Runtime's Python API, on Octavo: `import octavo.ort as ort`."""

from __future__ import annotations

import sys

from octavo.ort._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
)
from octavo.ort._recording import record, recorded
from octavo.ort._session import CPU_PROVIDER as _CPU_PROVIDER
from octavo.ort._session import InferenceSession, ModelMetadata, NodeArg

#: The release whose API this follows, for programs that check it.
__version__ = "1.23.0"

__all__ = [
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferenceSession",
    "ModelMetadata",
    "NodeArg",
    "RunOptions",
    "SessionOptions",
    "disable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "install",
    "record",
    "recorded",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
]


def get_device() -> str:
    return "CPU"


def get_available_providers() -> list[str]:
    return [_CPU_PROVIDER]


def get_all_providers() -> list[str]:
    return [_CPU_PROVIDER]


def set_default_logger_severity(severity: int) -> None:
    """Octavo logs nothing."""


def set_default_logger_verbosity(verbosity: int) -> None:
    """Octavo logs nothing."""


def disable_telemetry_events() -> None:
    """Octavo sends nothing."""


def install() -> None:
    """Makes every later `import onnxruntime` in this process give this module."""
    for inner in ("", ".capi", ".capi.onnxruntime_pybind11_state"):
        sys.modules["onnxruntime" + inner] = sys.modules[__name__ + inner]
