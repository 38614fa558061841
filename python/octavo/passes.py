"""Walking, matching and rewriting graphs, and the built-in passes one by one.

Each function takes a Model, or a Symbol without weights. Neither is ever changed.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

from octavo import _core
from octavo._arrays import Array, ShapeLike, as_array, as_shape
from octavo._model import Model, wrap_model
from octavo._quantize import Ranges, graph_options
from octavo._symbol import Symbol

__all__ = [
    "Match",
    "Pattern",
    "View",
    "constant",
    "find",
    "fold",
    "fuse",
    "quantize",
    "rewrite",
    "walk",
]

_Subject = TypeVar("_Subject", Model, Symbol)
_Shapes = Mapping[str, ShapeLike] | None


def _as_value(text: str) -> Any:
    try:
        return ast.literal_eval(text)
    except (SyntaxError, ValueError):
        return float(text) if text in ("inf", "-inf") else text


class View:
    """One value of a graph, with the node that gives it and what inference found."""

    def __init__(self, handle: _core.View) -> None:
        self._handle = handle

    @property
    def name(self) -> str:
        """The node's."""
        return self._handle.name()

    @property
    def op(self) -> str | None:
        """The operator's registered name, or None for a variable or a constant."""
        return self._handle.op() or None

    @property
    def attributes(self) -> dict[str, Any]:
        """Every parameter, defaults too, as a number, a tuple, a bool, a string or None."""
        return {key: _as_value(text) for key, text in self._handle.attributes().items()}

    @property
    def inputs(self) -> list[View]:
        return list(map(View, self._handle.inputs()))

    def input(self, slot: str) -> View | None:
        """By slot name, such as "weight". None if the node has none."""
        handle = self._handle.input(slot)
        return None if handle is None else View(handle)

    @property
    def outputs(self) -> list[View]:
        """All of the node's."""
        return list(map(View, self._handle.outputs()))

    @property
    def readers(self) -> list[View]:
        """The first output of each node that reads this value."""
        return list(map(View, self._handle.readers()))

    @property
    def is_output(self) -> bool:
        return self._handle.is_output()

    @property
    def dtype(self) -> np.dtype[Any]:
        return self._handle.dtype()

    @property
    def shape(self) -> tuple[int | None, ...] | None:
        """None stands for an open size, or an open rank."""
        shape = self._handle.shape()
        return None if shape is None else tuple(None if size < 0 else size for size in shape)

    @property
    def constant(self) -> Array | None:
        """Of a weight, or of a small value that follows from constants and shapes. Read-only."""
        array = self._handle.constant()
        if array is not None:
            array.flags.writeable = False
        return array

    @property
    def symbol(self) -> Symbol:
        """To build a replacement on."""
        return Symbol(self._handle.symbol())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and self._handle.is_same(other._handle)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"<View {self.name}: {self.op or 'leaf'}>"


class Pattern:
    """A tree of operators to look for. A node inside it must have no reader outside it.

    op: a registered name or alias. None matches any value.
    inputs: patterns for the node's first inputs. A string is any value, with that label.
    label: names the value in a Match. Two patterns of one label must match one value.
    where: a further condition.
    commutes: two inputs may come in either order.
    """

    def __init__(
        self,
        op: str | None = None,
        *inputs: Pattern | str,
        label: str = "",
        where: Callable[[View], object] | None = None,
        commutes: bool = False,
    ) -> None:
        parts = [Pattern(label=each) if isinstance(each, str) else each for each in inputs]
        accepts = None if where is None else lambda view: bool(where(View(view)))
        self._handle: _core.Pattern = _core.Pattern(
            op or "", [part._handle for part in parts], label, accepts, commutes
        )


class Match(dict[str, View]):
    """The labelled values. `root` is what the whole pattern matched."""

    def __init__(self, handle: _core.Match) -> None:
        super().__init__({label: View(view) for label, view in handle.labelled().items()})
        self.root = View(handle.root())


def _native(subject: Model | Symbol) -> Any:
    if not isinstance(subject, Model | Symbol):
        raise _core.Error(f"expected a Model or a Symbol, not {type(subject).__name__}")
    return subject._handle


def _like(subject: _Subject, handle: Any) -> _Subject:
    return wrap_model(handle) if isinstance(subject, Model) else Symbol(handle)


def _native_shapes(shapes: _Shapes) -> dict[str, list[int]]:
    return {name: as_shape(shape) for name, shape in (shapes or {}).items()}


def walk(subject: Model | Symbol, input_shapes: _Shapes = None) -> list[View]:
    """The first output of every node, variables and constants too, each after its inputs."""
    return list(map(View, _core.walk(_native(subject), _native_shapes(input_shapes))))


def find(subject: Model | Symbol, pattern: Pattern, input_shapes: _Shapes = None) -> list[Match]:
    return list(
        map(Match, _core.find(_native(subject), pattern._handle, _native_shapes(input_shapes)))
    )


def constant(name: str, value: object) -> Symbol:
    """A weight for a replacement. The array is copied, and floats become float32."""
    array = as_array(value, f"the constant {name!r}")
    return Symbol(
        _core.constant(name, array.astype(np.float32) if array.dtype.kind == "f" else array)
    )


def rewrite(
    subject: _Subject,
    pattern: Pattern,
    replace: Callable[[Match], Symbol | None],
    input_shapes: _Shapes = None,
) -> _Subject:
    """Replaces each match's root by what `replace` builds on the symbols of earlier values.

    None leaves a match as it is. The new node takes the root's value name, and stands for the
    matched nodes in exclusions and reports. It is an error unless the result infers without
    conflict, each replaced value keeps its type and shape, and the inputs and outputs are what they
    were. A Symbol may gain variables.
    """

    def build(match: _core.Match) -> _core.Symbol:
        built = replace(Match(match))
        if not isinstance(built, Symbol | None):
            raise _core.Error(f"a replacement is a Symbol or None, not {type(built).__name__}")
        return _core.Symbol() if built is None else built._handle

    return _like(
        subject,
        _core.rewrite(_native(subject), pattern._handle, build, _native_shapes(input_shapes)),
    )


def fold(subject: _Subject) -> _Subject:
    """Without weights it leaves what needs their values, such as a batch norm after a layer."""
    return _like(subject, _core.fold(_native(subject)))


def fuse(subject: _Subject) -> _Subject:
    """Moves activations and adds into the layers before them."""
    return _like(subject, _core.fuse(_native(subject)))


def quantize(
    subject: _Subject,
    input_shapes: _Shapes = None,
    *,
    ranges: Ranges = None,
    excluded_sym_names: str | Iterable[str] | None = None,
    excluded_op_names: str | Iterable[str] | None = None,
    quantize_mode: str = "smart",
    quantized_dtype: str = "auto",
    target: str = "any",
) -> _Subject:
    """The quantize-graph pass alone, with no calibration. The options are quantize_model's.

    A value that `ranges` leaves out gets its range in each run. A Symbol needs the input shapes
    that its weights' shapes follow from, and a layer's weight W becomes the variables W_quantize,
    W_quantize_min and W_quantize_max.
    """
    options = graph_options(
        excluded_sym_names, excluded_op_names, quantize_mode, quantized_dtype, target, ranges
    )
    return _like(
        subject, _core.quantize_graph(_native(subject), options, _native_shapes(input_shapes))
    )
