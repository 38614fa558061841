"""Graphs without weights."""

from __future__ import annotations

import functools
import numbers
import operator
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from octavo import _core
from octavo._arrays import PathLike, ShapeLike, as_path, as_shape

Shapes = list[tuple[int | None, ...] | None]
DTypes = list[np.dtype[Any] | None]

#: MXNet's fluent methods: `x.reshape(shape)` is `sym.reshape(x, shape)`.
_FLUENT = frozenset(
    """abs arccos arccosh arcsin arcsinh arctan arctanh argmax argmax_channel argmin argsort
    broadcast_axes broadcast_like broadcast_to cbrt ceil clip cos cosh degrees depth_to_space exp
    expand_dims expm1 fix flatten flip floor log log10 log1p log2 log_softmax max mean min nanprod
    nansum norm one_hot ones_like pad pick prod radians rcbrt reciprocal relu repeat reshape
    reshape_like rint round rsqrt shape_array sigmoid sign sin sinh size_array slice slice_axis
    slice_like softmax softmin sort space_to_depth split sqrt square squeeze sum swapaxes take tan
    tanh tile topk transpose trunc zeros_like""".split()  # noqa: SIM905
)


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
        return _Comparison(self, "_greater", other, None)

    def __ge__(self, other: Symbol | float) -> Symbol:
        return _Comparison(self, "_greater_equal", other, None)

    def __lt__(self, other: Symbol | float) -> Symbol:
        return _Comparison(self, "_lesser", other, None)

    def __le__(self, other: Symbol | float) -> Symbol:
        return _Comparison(self, "_lesser_equal", other, None)

    def __eq__(self, other: object) -> Symbol:  # type: ignore[override]
        if not isinstance(other, Symbol | numbers.Real):
            return NotImplemented
        return _Comparison(self, "_equal", other, self is other)

    def __ne__(self, other: object) -> Symbol:  # type: ignore[override]
        if not isinstance(other, Symbol | numbers.Real):
            return NotImplemented
        return _Comparison(self, "_not_equal", other, self is not other)

    def __hash__(self) -> int:
        return object.__hash__(self)

    def __rpow__(self, other: float) -> Symbol:
        return self._apply("", "_rpower_scalar", other)

    def __mod__(self, other: Symbol | float) -> Symbol:
        return self._apply("_mod", "_mod_scalar", other)

    def __rmod__(self, other: float) -> Symbol:
        return self._apply("", "_rmod_scalar", other)

    def __abs__(self) -> Symbol:
        return self.abs()

    def astype(self, dtype: DTypeLike) -> Symbol:
        return Symbol(_core.call("Cast", [self._handle], {"dtype": np.dtype(dtype).name}, "", {}))

    def __getattr__(self, name: str) -> Callable[..., Symbol]:
        if name not in _FLUENT:
            raise AttributeError(f"a Symbol has no attribute {name!r}")
        from octavo._operators import function_for  # Its functions make Symbols.

        return functools.partial(function_for(name), self)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_FLUENT]

    def __neg__(self) -> Symbol:
        return self * -1.0

    __radd__ = __add__
    __rmul__ = __mul__


class _Comparison(Symbol):
    """The node of a comparison. In a test, `==` and `!=` say whether two symbols are one object."""

    def __init__(self, left: Symbol, op: str, right: Any, truth: bool | None) -> None:
        self._truth = truth
        self._build = functools.partial(left._apply, op, op + "_scalar", right)
        # Groups have no such node, but may be looked for in a list.
        if truth is None or all(len(x) == 1 for x in (left, right) if isinstance(x, Symbol)):
            self._handle = self._build()._handle

    def __getattr__(self, name: str) -> Any:
        return self._build()._handle if name == "_handle" else super().__getattr__(name)

    def __bool__(self) -> bool:
        if self._truth is None:
            raise _core.Error(
                "a comparison of symbols has no value yet, so it is neither true nor false; "
                "sym.where chooses by one"
            )
        return self._truth


def _from_json(text: str) -> Symbol:
    return Symbol(_core.symbol_from_json(text))


def Variable(
    name: str, shape: Sequence[int | str | None] | None = None, dtype: DTypeLike | None = None
) -> Symbol:
    """An input or a weight. `shape` seeds inference and does not fix what a Session takes.

    An open size is None, or a name such as "batch".
    """
    dims: list[int] | None = None
    names: list[str] = []
    if isinstance(shape, list | tuple) and any(isinstance(size, str) for size in shape):
        names = [size if isinstance(size, str) else "" for size in shape]
        dims = as_shape([None if isinstance(size, str) else size for size in shape])
    elif shape is not None:
        dims = as_shape(shape)  # type: ignore[arg-type]
    return Symbol(
        _core.variable(name, dims, None if dtype is None else np.dtype(dtype).name, names)
    )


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
