"""Quantizing a model, and measuring what that cost."""

from __future__ import annotations

import enum
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from numpy.typing import DTypeLike

from octavo import _core
from octavo._arrays import PathLike, as_names, as_path
from octavo._batches import SampleAxes, open_source, sampling_of
from octavo._calibration import Calibration
from octavo._model import Model, handle_of, wrap_model
from octavo._progress import Progress, reporting
from octavo._torch_names import SOURCE_KEY, with_inner_nodes
from octavo.affine._observer import observers_by_value

Ranges = Mapping[str, Sequence[float]] | None
Names = str | Iterable[str] | None
Choice = TypeVar("Choice", bound=enum.Enum)

_MAKE_A_MODEL = "pass octavo.Model(sym, {**arg_params, **aux_params}) as the first argument"
_MXNET_KEYWORDS = {
    "sym": _MAKE_A_MODEL,
    "arg_params": _MAKE_A_MODEL,
    "aux_params": _MAKE_A_MODEL,
    "data_names": "leave it out, and give calib_data as {name: batch} for several inputs",
    "label_names": "leave it out, as labels need no value; calib_data takes (data, label) pairs",
    "ctx": "Octavo runs on the CPU; threads= sets how many cores it takes",
    "quantize_granularity": "weights always have a scale for each channel; see target=",
    "logger": "print the result's .report, and pass progress= to follow the work",
    "LayerOutputCollector": "use observer=",
    "exclude_layers": "use excluded_sym_names",
    "exclude_layers_match": "use excluded_sym_names, which takes patterns such as '*conv*'",
    "exclude_operators": "use excluded_op_names",
    "calib_quantize_op": "inputs are always calibrated; calib_layer= leaves some to run time",
}


def _refuse_keywords(keywords: Mapping[str, object]) -> None:
    if advice := [f"{k}: {_MXNET_KEYWORDS[k]}" for k in keywords if k in _MXNET_KEYWORDS]:
        raise _core.Error("quantize_model does not take MXNet's " + "; nor ".join(advice))
    for keyword in keywords:
        raise TypeError(f"quantize_model() got an unexpected keyword argument {keyword!r}")


def _member(choices: type[Choice], what: str, name: str) -> Choice:
    if name not in choices.__members__:
        raise _core.Error(f"{what} is one of {', '.join(choices.__members__)}, not {name!r}")
    return choices[name]


def graph_options(
    excluded_sym_names: Names,
    excluded_op_names: Names,
    quantize_mode: str,
    quantized_dtype: DTypeLike,
    target: str,
    ranges: Ranges,
) -> _core.QuantizeOptions:
    """With the settings that need no data."""
    options = _core.QuantizeOptions()
    options.excluded_sym_names = as_names(excluded_sym_names)
    options.excluded_op_names = as_names(excluded_op_names)
    options.quantize_mode = _member(_core.QuantizeMode, "quantize_mode", quantize_mode)
    dtype = quantized_dtype if isinstance(quantized_dtype, str) else np.dtype(quantized_dtype).name
    options.quantized_dtype = _member(_core.QuantizedDType, "quantized_dtype", dtype)
    options.target = _member(_core.Target, "target", target)
    for name, ends in (ranges or {}).items():
        try:
            low, high = map(float, ends)
        except (TypeError, ValueError):
            raise _core.Error(f"the range of {name!r} is (min, max), not {ends!r}") from None
        options.set_range(name, low, high)
    return options


def quantize_model(
    model: Model | None = None,
    calib_data: object = None,
    calib_mode: str = "auto",
    excluded_sym_names: str | Iterable[str] | None = None,
    excluded_op_names: str | Iterable[str] | None = None,
    calib_layer: Callable[[str], object] | None = None,
    quantized_dtype: DTypeLike = "auto",
    *,
    num_calib_examples: int | None = None,
    sample_axes: SampleAxes = None,
    percentile: float | None = None,
    observer: object = None,
    exclude_after: str | Iterable[str] | None = None,
    target: str = "any",
    quantize_mode: str = "smart",
    ranges: Ranges = None,
    min_sqnr: float | None = None,
    min_agreement: float | None = None,
    max_accuracy_drop: float | None = None,
    min_map: float | None = None,
    min_iou: float | None = None,
    max_edit_distance: float | None = None,
    metric: Callable[[Model], float] | None = None,
    threads: int | None = 0,
    progress: Progress = None,
    **mxnet_keywords: object,
) -> Model:
    """Returns the INT8 model. Its `report` says what was done, and at what cost.

    calib_data: an array, an ImageSet, a TextSet, a file of tensors, a Calibration, a Hugging
        Face dataset, or any iterable of batches, each an array, {name: array} or (data, labels).
    calib_mode: "auto", "minmax" (or "naive"), "entropy", "percentile", "mse", or "none" for
        run-time ranges.
    excluded_sym_names, excluded_op_names: nodes, by original name or glob pattern, and operators
        to keep float.
    calib_layer: says by name ("conv0_output") which values get a calibrated range. The others get
        theirs in each run. It is asked about every original value that a fused layer stands for.
    quantized_dtype: of activations: "auto" or "uint8", with a zero point, or the symmetric "int8".
    num_calib_examples: reads no more samples than this.
    sample_axes: overrules the inferred axis along which a batch holds its samples: an axis, or
        {name: axis}, with None for an input that each sample takes whole.
    percentile: for calib_mode="percentile".
    observer: chooses activations' scales in place of calib_mode: an `affine.Observer`, which each
        value gets a copy of; a factory; or a function from a value's name to one or None.
    exclude_after: values from which everything onward stays float.
    target: "vnni" gives weights all 8 bits, which is slower on CPUs without it.
    quantize_mode: "smart", or "full" to quantize every operator that can be, even at a loss.
    ranges: {value name: (min, max)}, as Model.ranges gives them. They win over calibration, and
        with them calib_data may be left out.
    min_sqnr, min_agreement, max_accuracy_drop: the fewest, cheapest layers stay float that meet
        them. The first is in dB, the others are shares from 0 to 1.
    min_map, min_iou, max_edit_distance: the same for a detector's boxes, a segmenter's masks and
        a recognizer's symbols, with the float model's as the truth.
    metric: scores a model for max_accuracy_drop, in place of labels. Higher is better.
    threads: 0 takes every core.
    progress: True, False, or a function of (stage, done, total). By default a terminal gets a bar.
    """
    _refuse_keywords(mxnet_keywords)
    if not isinstance(model, Model):
        raise _core.Error(f"expected a Model, not {type(model).__name__}: {_MAKE_A_MODEL}")
    if excluded_sym_names is not None and SOURCE_KEY in model.metadata:
        nodes = [origin for node in model.nodes() for origin in node.origins]
        excluded_sym_names = with_inner_nodes(as_names(excluded_sym_names), nodes)
    options = graph_options(
        excluded_sym_names, excluded_op_names, quantize_mode, quantized_dtype, target, ranges
    )
    options.set_calib_mode(calib_mode)
    options.exclude_after = as_names(exclude_after)
    options.budget.min_sqnr = min_sqnr
    options.budget.min_agreement = min_agreement
    options.budget.max_accuracy_drop = max_accuracy_drop
    options.budget.min_map = min_map
    options.budget.min_iou = min_iou
    options.budget.max_edit_distance = max_edit_distance
    options.sampling = sampling_of(sample_axes, num_calib_examples)
    options.threads = threads or 0
    if percentile is not None:
        options.percentile = percentile
    if calib_layer is not None:
        options.set_calib_layer(lambda name: bool(calib_layer(name)))
    if observer is not None:
        options.set_observer(observers_by_value(observer))
    if metric is not None:
        options.set_metric(lambda handle: float(metric(wrap_model(handle))))

    with reporting(progress) as callback:
        options.set_progress(callback)
        if calib_data is None:
            handle = _core.quantize_without_data(model._handle, options)
        elif isinstance(calib_data, Calibration):
            handle = _core.quantize(model._handle, calib_data._handle, options)
        else:
            with open_source(calib_data, model, options.sampling, options.threads) as source:
                handle = _core.quantize(model._handle, source, options)
    result = wrap_model(handle)
    report = result.report
    for warning in report.warnings if report else []:
        warnings.warn(warning, stacklevel=2)
    return result


def simulate_quantized(model: Model) -> Model:
    """An INT8 model in float, with a fake_quantize wherever that rounds to 8 bits.

    Values keep their names. Given the same inputs, each layer agrees with the INT8 one to one step.
    """
    return wrap_model(_core.simulate_quantized(handle_of(model)))


def evaluate(
    model: Model,
    data: object,
    reference: Model | None = None,
    *,
    annotations: PathLike | None = None,
    sample_axes: SampleAxes = None,
    threads: int | None = 0,
    progress: Progress = None,
) -> _core.Evaluation:
    """Top-1 and top-5 if the data has labels, and how close the model is to a reference.

    annotations: gives mAP or mIoU on image files. A COCO JSON file, or a folder with a YOLO text
        file or a PNG mask that is named after each image.
    sample_axes: as in quantize_model.
    """
    sampling, marked = sampling_of(sample_axes), as_path(annotations)
    handle, other = handle_of(model), None if reference is None else handle_of(reference)
    with (
        open_source(data, model, sampling, threads or 0, reference) as source,
        reporting(progress) as callback,
    ):
        return _core.evaluate(handle, source, other, threads or 0, callback, sampling, marked)
