"""Makes a Python function of each operator in the registry."""

from __future__ import annotations

import functools
import inspect
import keyword
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from octavo import _core
from octavo._symbol import Symbol


def is_identifier(name: str) -> bool:
    return name.isidentifier() and not keyword.iskeyword(name)


@functools.cache
def table() -> dict[str, _core.OperatorInfo]:
    """By name and by alias."""
    return {name: info for info in _core.list_operators() for name in [info.name, *info.aliases]}


def describe_parameter(parameter: _core.ParameterInfo) -> str:
    kind = " | ".join(parameter.choices) or parameter.type.replace("?", " or None")
    default = parameter.default_value
    return f"{kind}, required" if default is None else f"{kind}, default {default or repr('')}"


def docstring(info: _core.OperatorInfo) -> str:
    inputs = "any number" if info.variadic else ", ".join(info.inputs) or "none"
    lines = [info.doc, "", f"Inputs: {inputs}.", "", "Parameters", "----------"]
    for parameter in info.parameters:
        lines += [f"{parameter.name} : {describe_parameter(parameter)}", f"    {parameter.doc}"]
    return "\n".join([*lines, "name : str", "    The node's name. By default one is made up."])


def _spell(value: object) -> str:
    """A parameter's value as MXNet's files have it."""
    if isinstance(value, np.dtype | type):
        return np.dtype(value).name
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Iterable) and not isinstance(value, str):
        items = [_spell(item) for item in value]
        return f"({', '.join(items)}{',' if len(items) == 1 else ''})"
    return str(value)


def _call(
    op: str, info: _core.OperatorInfo, args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Symbol:
    name: str = kwargs.pop("name", None) or ""
    annotations: Mapping[str, str] = kwargs.pop("attr", None) or {}
    if info.variadic and len(args) == 1 and isinstance(args[0], list | tuple):
        args = tuple(args[0])
    most = len(args) if info.variadic else len(info.inputs)
    count = next((i for i, a in enumerate(args) if not isinstance(a, Symbol | None)), len(args))
    if count < len(args) and count < min(most, 1):
        raise _core.Error(f"{op} takes a Symbol first, not {type(args[0]).__name__}")
    if len(args) - count > len(info.parameters):
        raise _core.Error(f"{op} takes {len(info.parameters)} parameters after its inputs")
    for parameter, value in zip(info.parameters, args[count:], strict=False):
        kwargs.setdefault(parameter.name, value)

    nullable = {parameter.name for parameter in info.parameters if parameter.type.endswith("?")}
    attributes = {f"__{key.strip('_')}__": text for key, text in annotations.items()}
    named = {}
    for key, value in kwargs.items():
        if isinstance(value, Symbol):
            named[key] = value._handle
        elif value is not None and key in info.inputs and key not in nullable:
            raise _core.Error(
                f"the input '{key}' of {op} takes a Symbol, not {type(value).__name__}"
            )
        elif value is not None or key in nullable:
            attributes[key] = _spell(value)
    inputs = [_core.Symbol() if symbol is None else symbol._handle for symbol in args[:count]]
    return Symbol(_core.call(op, inputs, attributes, name, named))


def _signature(info: _core.OperatorInfo) -> inspect.Signature:
    kinds = inspect.Parameter
    names = dict.fromkeys(
        [*info.inputs, *(parameter.name for parameter in info.parameters), "name"]
    )
    kind = kinds.KEYWORD_ONLY if info.variadic else kinds.POSITIONAL_OR_KEYWORD
    first = [kinds("inputs", kinds.VAR_POSITIONAL)] if info.variadic else []
    return inspect.Signature(
        first + [kinds(n, kind, default=None) for n in names if is_identifier(n)]
    )


@functools.cache
def function_for(op: str) -> Callable[..., Symbol]:
    info = table()[op]

    def function(*args: Any, **kwargs: Any) -> Symbol:
        return _call(op, info, args, kwargs)

    function.__name__ = function.__qualname__ = op
    function.__module__ = "octavo.sym"
    function.__doc__ = docstring(info)
    function.__dict__["__signature__"] = _signature(info)
    return function


class Namespace:
    """The operators whose names start with a prefix, without it. Others answer too.

    `adapted` gives the function for a name that has one of its own.
    """

    def __init__(
        self, prefix: str, adapted: Callable[[str], Callable[..., Symbol] | None] | None = None
    ) -> None:
        self._prefix = prefix
        self._adapted = adapted

    def __getattr__(self, name: str) -> Callable[..., Symbol]:
        if self._adapted and (function := self._adapted(name)):
            return function
        if not name.startswith("__"):
            for op in (self._prefix + name, name):
                if op in table():
                    return function_for(op)
        raise AttributeError(f"Octavo has no operator {name!r}")

    def __dir__(self) -> list[str]:
        return [op.removeprefix(self._prefix) for op in table() if op.startswith(self._prefix)]
