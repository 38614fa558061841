"""Turns a float32 network into an INT8 one and runs it on the CPU."""

from octavo import affine, passes, sym, testing
from octavo._calibration import Calibration, calibrate, load_calibration
from octavo._core import Error, Evaluation, Report
from octavo._encoder import Encoder
from octavo._images import ImageSet, Preprocess
from octavo._model import Model, load
from octavo._quantize import evaluate, quantize_model, simulate_quantized
from octavo._session import Session
from octavo._symbol import Symbol, load_symbol
from octavo._text_set import TextSet
from octavo._torch import from_torch

__version__ = "0.1.0"

__all__ = [
    "Calibration",
    "Encoder",
    "Error",
    "Evaluation",
    "ImageSet",
    "Model",
    "Preprocess",
    "Report",
    "Session",
    "Symbol",
    "TextSet",
    "affine",
    "calibrate",
    "evaluate",
    "from_torch",
    "load",
    "load_calibration",
    "load_symbol",
    "passes",
    "quantize_model",
    "simulate_quantized",
    "sym",
    "testing",
]

# Tracebacks and pickles then use the public name.
Error.__module__ = __name__
