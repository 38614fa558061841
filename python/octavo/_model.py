"""Networks with their weights, and their files."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping
from typing import Any, Protocol

from octavo import _core
from octavo._arrays import Array, PathLike, ShapeLike, as_array, as_names, as_path, as_shape
from octavo._hub import Repository, is_hub_name
from octavo._images import Preprocess
from octavo._symbol import Symbol


def _shapes(shapes: Mapping[str, ShapeLike]) -> dict[str, list[int]]:
    return {name: as_shape(shape) for name, shape in shapes.items()}


class Model:
    """An immutable network with its weights, float or quantized.

    The variables of `symbol` that have no entry in `params` are its inputs. Keys may start with
    "arg:" or "aux:". The arrays are copied.
    """

    def __init__(self, symbol: Symbol, params: Mapping[str, object] | None = None) -> None:
        if not isinstance(symbol, Symbol):
            kind = type(symbol).__name__
            raise _core.Error(f"a Model is made from a Symbol, not {kind}; octavo.load reads files")
        arrays = {
            name: as_array(value, f"the parameter {name!r}").copy()
            for name, value in (params or {}).items()
        }
        self._handle = _core.Model(symbol._handle, arrays)

    @property
    def inputs(self) -> list[_core.ValueSummary]:
        """The name, type and known shape of each input."""
        return self._handle.inputs()

    @property
    def outputs(self) -> list[_core.ValueSummary]:
        return self._handle.outputs()

    @property
    def symbol(self) -> Symbol:
        return Symbol(self._handle.symbol())

    @property
    def params(self) -> dict[str, Array]:
        """The weights by name, read-only."""
        arrays = self._handle.params()
        for array in arrays.values():
            array.flags.writeable = False
        return arrays

    @property
    def is_quantized(self) -> bool:
        return self._handle.is_quantized()

    @property
    def metadata(self) -> dict[str, str]:
        """Free text that is saved with the model."""
        return self._handle.metadata()

    @property
    def report(self) -> _core.Report | None:
        """What quantize_model did, and at what cost. None for a model that it did not make."""
        return _core.report_of(self._handle)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Of each value that is rounded to a fixed range. quantize_model takes them as ranges=."""
        return _core.ranges_of(self._handle)

    @property
    def preprocess(self) -> Preprocess | None:
        """How the images that calibrated the model were prepared."""
        text = self.metadata.get(_core.PREPROCESS_KEY)
        return None if text is None else Preprocess.from_json(text)

    def with_metadata(self, key: str, text: str) -> Model:
        return wrap_model(self._handle.with_metadata(key, text))

    def with_outputs(self, names: str | Iterable[str]) -> Model:
        """Makes outputs of values or nodes, by their original names.

        Quantized values come out as float32.
        """
        return wrap_model(self._handle.with_outputs(as_names(names)))

    def nodes(self, /, **input_shapes: ShapeLike) -> list[_core.NodeSummary]:
        """The operator nodes in running order, with the shapes that follow from the inputs'."""
        return self._handle.nodes(_shapes(input_shapes))

    def to_dot(self, /, **input_shapes: ShapeLike) -> str:
        """The graph in Graphviz's language."""
        return self._handle.to_dot(_shapes(input_shapes))

    def save(
        self, path: PathLike, input_shapes: Mapping[str, ShapeLike] | None = None
    ) -> list[str]:
        """Writes PREFIX-symbol.json and PREFIX-0000.params, or ONNX for a name in .onnx.

        An ONNX file declares `input_shapes`, in which -1 leaves a size open. Returns the files
        written.
        """
        files = _core.save(self._handle, as_path(path), _shapes(input_shapes or {}))
        if files[0].lower().endswith(".onnx") and (report := self.report) and report.needs_vnni:
            warnings.warn(
                f"{files[0]} has weights that are made for VNNI. On a CPU without it, other "
                "runtimes may overflow on it and give wrong results.",
                stacklevel=2,
            )
        return files

    def __reduce__(self) -> tuple[Any, ...]:
        return load, _core.save_bytes(self._handle)

    def __repr__(self) -> str:
        inputs, outputs = ([value.name for value in side] for side in (self.inputs, self.outputs))
        kind = "INT8" if self.is_quantized else "float"
        return f"<{kind} Model from {', '.join(inputs)} to {', '.join(outputs)}>"


def wrap_model(handle: _core.Model) -> Model:
    model = Model.__new__(Model)
    model._handle = handle
    return model


def handle_of(model: Model) -> _core.Model:
    if not isinstance(model, Model):
        raise _core.Error(
            f"expected a Model, not {type(model).__name__}; "
            "make one with octavo.Model(symbol, params) or octavo.load(path)"
        )
    return model._handle


class _Proto(Protocol):
    def SerializeToString(self) -> bytes: ...


def load(
    path: PathLike | bytes | _Proto,
    params: PathLike | bytes | None = None,
    *,
    epoch: int | None = None,
    outputs: str | Iterable[str] | None = None,
) -> Model:
    """Reads an ONNX file, or an MXNet or Octavo checkpoint given its -symbol.json file.

    `params` names the weights if they are not the one PREFIX-NNNN.params beside it, and `epoch`
    chooses among several. `outputs` cuts the model before its operators are checked. Given as
    bytes, `path` and `params` are the files' contents.

    `path` may also be an onnx.ModelProto, or hf://OWNER/NAME[/FILE][@REVISION] for an ONNX file on
    the Hugging Face hub, which comes with its repository's preprocessing, tokenizer and pooling.
    """
    if hasattr(path, "SerializeToString"):
        try:
            path = path.SerializeToString()
        except Exception as error:  # Its type differs between protobuf's versions.
            raise _core.Error(
                f"cannot read the ModelProto: {error}; save one of over 2 GB to a file"
            ) from None
    if isinstance(path, str) and is_hub_name(path):
        repository = Repository.named(path)
        model = load(repository.model_path(), params, epoch=epoch, outputs=outputs)
        for key, text in (repository.metadata() | model.metadata).items():
            model = model.with_metadata(key, text)
        return model
    if not isinstance(path, bytes) and not isinstance(params, bytes):
        return wrap_model(_core.load(as_path(path), as_path(params), epoch, as_names(outputs)))
    if not isinstance(path, bytes) or not isinstance(params, bytes | None):
        raise _core.Error("give the graph and its params both as paths or both as bytes")
    model = wrap_model(_core.load_bytes(path, params or b""))
    return model.with_outputs(outputs) if outputs else model


load.__module__ = "octavo"
