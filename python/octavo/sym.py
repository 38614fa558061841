"""A function for each registered operator, with MXNet's names and keywords.

An input that a call leaves out becomes the variable `<node>_<input>`.
"""

from collections.abc import Callable

from octavo._creation import arange, full, ones, zeros
from octavo._mxnet_quantized import as_in_mxnet as _as_in_mxnet
from octavo._operators import Namespace as _Namespace
from octavo._symbol import Group, NameScope, Symbol, Variable

var = Variable
contrib = _Namespace("_contrib_", _as_in_mxnet)
_operators = _Namespace("")
_OWN: list[Callable[..., object]] = [Group, NameScope, Symbol, Variable, arange, full, ones, zeros]


def __getattr__(name: str) -> Callable[..., Symbol]:
    return _operators.__getattr__(name)


def __dir__() -> list[str]:
    return [*dir(_operators), *(own.__name__ for own in _OWN), "contrib", "var"]
