"""Graphs without weights."""

from __future__ import annotations

import numbers
import operator
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from octavo import _core
from octavo._arrays import PathLike, ShapeLike, as_path, as_shape

Shapes = list[tuple[int | None, ...] | None]
DTypes = list[np.dtype[Any] | None]


def _as_tuples(shapes: list[list[int] | None]) -> Shapes:
    return [s if s is None else tuple(None if dim < 0 else dim for dim in s) for s in shapes]


class Symbol:
    """The outputs of an immutable graph. The functions of octavo.sym make one."""

    # Makes NumPy scalars leave `2 * symbol` to us.
    __array_ufunc__ = None

    def __init__(self, handle: _core.Symbol) -> None:
        self._handle = handle

    @property
    def name(self) -> str | None:
        """The node's name, or None for a group."""
        try:
            return self._handle.name()
        except _core.Error:
            return None

    def list_inputs(self) -> list[str]:
        """Every variable, in depth-first order."""
        return self._handle.list_inputs()

    def list_arguments(self) -> list[str]:
        """The variables that are no auxiliary states: data, weights and labels."""
        return self._handle.list_arguments()

    def list_auxiliary_states(self) -> list[str]:
        """Variables such as a batch norm's statistics."""
        return self._handle.list_auxiliary_states()

    def list_outputs(self) -> list[str]:
        return self._handle.list_outputs()

    def get_internals(self) -> Symbol:
        """A group of every value of the graph. Index it by name, such as "conv0_output"."""
        return Symbol(self._handle.get_internals())

    def infer_shape_partial(
        self, /, *by_position: ShapeLike | None, **by_name: ShapeLike
    ) -> tuple[Shapes, Shapes, Shapes]:
        """The shapes of (arguments, outputs, auxiliary states), with None for what is open."""
        known = self._by_name(by_position, by_name)
        arguments, outputs, states = self._handle.infer_shape(
            {name: as_shape(shape) for name, shape in known.items()}
        )
        return _as_tuples(arguments), _as_tuples(outputs), _as_tuples(states)

    def infer_shape(
        self, /, *by_position: ShapeLike | None, **by_name: ShapeLike
    ) -> tuple[Shapes, Shapes, Shapes] | tuple[None, None, None]:
        """The same, but as in MXNet it warns and gives three Nones if a shape does not follow."""
        shapes = self.infer_shape_partial(*by_position, **by_name)
        names = self.list_arguments() + self.list_outputs()
        found = shapes[0] + shapes[1]
        if unknown := [name for name, shape in zip(names, found, strict=True) if shape is None]:
            warnings.warn(f"cannot infer the shape of {', '.join(unknown[:5])}", stacklevel=2)
            return None, None, None
        return shapes

    def infer_type(
        self, /, *by_position: DTypeLike | None, **by_name: DTypeLike
    ) -> tuple[DTypes, DTypes, DTypes]:
        """The types of (arguments, outputs, auxiliary states). The default is float32."""
        known = self._by_name(by_position, by_name)
        return self._handle.infer_type({name: np.dtype(t).name for name, t in known.items()})

    def _by_name(self, by_position: Iterable[Any], by_name: Mapping[str, Any]) -> dict[str, Any]:
        given = dict(zip(self.list_arguments(), by_position, strict=False)) | dict(by_name)
        return {name: fact for name, fact in given.items() if fact is not None}

    def tojson(self) -> str:
        """The contents of a -symbol.json file."""
        return self._handle.to_json()

    def __len__(self) -> int:
        return self._handle.size()

    def __iter__(self) -> Iterator[Symbol]:
        return (self[index] for index in range(len(self)))

    def __getitem__(self, which: int | str | slice) -> Symbol:
        if isinstance(which, str):
            return Symbol(self._handle.named(which))
        if isinstance(which, slice):
            return Group(self[index] for index in range(len(self))[which])
        return Symbol(self._handle.at(range(len(self))[operator.index(which)]))

    def __repr__(self) -> str:
        return f"<Symbol {self.name or 'group of ' + str(len(self))}>"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (self.tojson(),)

    def _apply(self, with_symbol: str, with_scalar: str, other: Symbol | float) -> Symbol:
        if isinstance(other, Symbol):
            return Symbol(_core.call(with_symbol, [self._handle, other._handle], {}, "", {}))
        if not isinstance(other, numbers.Real):
            raise TypeError(f"a Symbol goes with a Symbol or a number, not {type(other).__name__}")
        return Symbol(
            _core.call(with_scalar, [self._handle], {"scalar": str(float(other))}, "", {})
        )

    def __add__(self, other: Symbol | float) -> Symbol:
        return self._apply("_plus", "_PlusScalar", other)

    def __sub__(self, other: Symbol | float) -> Symbol:
        return self._apply("_minus", "_MinusScalar", other)

    def __rsub__(self, other: float) -> Symbol:
        return self._apply("", "_RMinusScalar", other)

    def __mul__(self, other: Symbol | float) -> Symbol:
        return self._apply("_mul", "_MulScalar", other)

    def __truediv__(self, other: Symbol | float) -> Symbol:
        return self._apply("_div", "_DivScalar", other)

    def __rtruediv__(self, other: float) -> Symbol:
        return self._apply("", "_RDivScalar", other)

    def __pow__(self, other: Symbol | float) -> Symbol:
        return self._apply("_power", "_power_scalar", other)

    def __gt__(self, other: Symbol | float) -> Symbol:
        return self._apply("_greater", "_greater_scalar", other)

    def __ge__(self, other: Symbol | float) -> Symbol:
        return self._apply("_greater_equal", "_greater_equal_scalar", other)

    def __lt__(self, other: Symbol | float) -> Symbol:
        return self._apply("_lesser", "_lesser_scalar", other)

    def __le__(self, other: Symbol | float) -> Symbol:
        return self._apply("_lesser_equal", "_lesser_equal_scalar", other)

    def __neg__(self) -> Symbol:
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__


def _from_json(text: str) -> Symbol:
    return Symbol(_core.symbol_from_json(text))


def Variable(name: str, shape: ShapeLike | None = None, dtype: DTypeLike | None = None) -> Symbol:
    """An input or a weight. `shape` seeds inference and does not fix what a Session takes."""
    dims = None if shape is None else as_shape(shape)
    return Symbol(_core.variable(name, dims, None if dtype is None else np.dtype(dtype).name))


def Group(symbols: Iterable[Symbol]) -> Symbol:
    """One symbol with the outputs of all."""
    return Symbol(_core.group([symbol._handle for symbol in symbols]))


class NameScope:
    """Inside `with NameScope(prefix)`, automatic names start with the prefix and count from 0."""

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix
        self._handle = _core.NameScope()

    def __enter__(self) -> None:
        self._handle.open(self._prefix)

    def __exit__(self, *exception: object) -> None:
        self._handle.close()


def load_symbol(path: PathLike) -> Symbol:
    """Reads a -symbol.json file of any MXNet generation."""
    return Symbol(_core.load_symbol(as_path(path)))
