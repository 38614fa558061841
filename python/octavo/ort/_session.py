"""ONNX Runtime's InferenceSession."""

from __future__ import annotations

import dataclasses
import hashlib
import os
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from octavo import _core
from octavo._arrays import Array, PathLike, as_path
from octavo._model import Model, load
from octavo._session import Session, as_feed
from octavo.ort._options import RunOptions, SessionOptions, check_options
from octavo.ort._recording import note_feed
from octavo.ort.capi.onnxruntime_pybind11_state import InvalidArgument, InvalidGraph, NoSuchFile

CPU_PROVIDER = "CPUExecutionProvider"

_TYPE_NAMES = {"float32": "float", "float64": "double"}
#: Programs that change their input's size on every call keep more of them compiled.
_PROGRAMS = 32


@dataclasses.dataclass(frozen=True)
class NodeArg:
    name: str
    #: Such as "tensor(float)".
    type: str
    #: An open size is its name, or None.
    shape: list[int | str | None]


@dataclasses.dataclass(frozen=True)
class ModelMetadata:
    custom_metadata_map: dict[str, str]
    description: str
    domain: str
    version: int
    producer_name: str = ""
    graph_name: str = ""
    graph_description: str = ""


def _node_arg(value: _core.ValueSummary) -> NodeArg:
    sizes = zip(value.shape or (), value.dim_names, strict=True)
    shape = [size if size is not None else name or None for size, name in sizes]
    return NodeArg(
        value.name, f"tensor({_TYPE_NAMES.get(value.dtype.name, value.dtype.name)})", shape
    )


def _check_providers(providers: Sequence[Any] | None) -> None:
    names = [each if isinstance(each, str) else each[0] for each in providers or ()]
    if others := [name for name in names if name != CPU_PROVIDER]:
        warnings.warn(f"Octavo runs on the CPU, and has no {', '.join(others)}", stacklevel=3)


def _load(source: PathLike | bytes) -> Model:
    try:
        return load(source)
    except _core.Error as error:
        is_there = isinstance(source, bytes) or os.path.exists(source)
        raise (InvalidGraph if is_there else NoSuchFile)(str(error)) from None


class InferenceSession:
    """Runs an ONNX file or its contents, a checkpoint, or an octavo.Model."""

    def __init__(
        self,
        path_or_bytes: PathLike | bytes | Model,
        sess_options: SessionOptions | None = None,
        providers: Sequence[Any] | None = None,
        provider_options: Sequence[Any] | None = None,
        *,
        disabled_optimizers: object = None,
        enable_fallback: object = None,
        read_config_from_model: object = None,
    ) -> None:
        self._options = sess_options or SessionOptions()
        check_options(self._options)
        _check_providers(providers)
        model = path_or_bytes if isinstance(path_or_bytes, Model) else _load(path_or_bytes)
        if isinstance(path_or_bytes, bytes):
            self._source = "model-" + hashlib.sha256(path_or_bytes).hexdigest()[:8]
        else:
            self._source = (
                f"{id(model)}/model"
                if isinstance(path_or_bytes, Model)
                else os.path.abspath(as_path(path_or_bytes))
            )
        self._session = Session(
            model, max(self._options.intra_op_num_threads, 0), max_programs=_PROGRAMS
        )
        self._inputs = list(map(_node_arg, model.inputs))
        self._outputs = list(map(_node_arg, model.outputs))
        self._places = {output.name: place for place, output in enumerate(self._outputs)}

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, object],
        run_options: RunOptions | None = None,
    ) -> list[Array]:
        """The named outputs, or with None all of them."""
        if run_options is not None and run_options.terminate:
            raise _core.Error("the run options ask to terminate")
        if missing := [each.name for each in self._inputs if each.name not in input_feed]:
            raise InvalidArgument(f"the feed lacks the inputs {missing}; it has {list(input_feed)}")
        if unknown := [name for name in output_names or () if name not in self._places]:
            raise InvalidArgument(
                f"the model has no outputs {unknown}; it has {list(self._places)}"
            )
        try:
            feed = as_feed(input_feed)
            outputs = self._session.run(feed)
        except _core.Error as error:
            raise InvalidArgument(str(error)) from None
        note_feed(self._source, feed)
        return [outputs[self._places[name]] for name in output_names] if output_names else outputs

    def get_inputs(self) -> list[NodeArg]:
        return list(self._inputs)

    def get_outputs(self) -> list[NodeArg]:
        return list(self._outputs)

    def get_overridable_initializers(self) -> list[NodeArg]:
        return []

    def get_modelmeta(self) -> ModelMetadata:
        fields = self._session.model.metadata
        return ModelMetadata(
            {key: text for key, text in fields.items() if not key.startswith(("octavo.", "onnx."))},
            fields.get("onnx.doc_string", ""),
            fields.get("onnx.domain", ""),
            int(fields.get("onnx.model_version", 0)),
        )

    def get_session_options(self) -> SessionOptions:
        return self._options

    def get_providers(self) -> list[str]:
        return [CPU_PROVIDER]

    def get_provider_options(self) -> dict[str, dict[str, str]]:
        return {CPU_PROVIDER: {}}

    def set_providers(
        self, providers: Sequence[Any] | None = None, provider_options: Sequence[Any] | None = None
    ) -> None:
        _check_providers(providers)

    def disable_fallback(self) -> None:
        """There is one provider, so nothing to fall back on."""

    def enable_fallback(self) -> None:
        """There is one provider, so nothing to fall back on."""

    def io_binding(self) -> None:
        raise _core.Error(
            "Octavo has no IOBinding; octavo.Session.run takes out= for the same purpose"
        )
