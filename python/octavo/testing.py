"""Regression tests of graphs and passes, for pytest or any other runner."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from octavo import _core
from octavo._arrays import as_names
from octavo._model import Model, handle_of
from octavo._session import as_feed
from octavo._symbol import Symbol
from octavo.passes import _native

__all__ = ["assert_models_agree", "assert_same_graph", "first_difference", "graph_text"]

_Names = str | Iterable[str] | None


def graph_text(subject: Model | Symbol, ignored: _Names = None) -> str:
    """A line for each node, such as `%1 = Convolution(%0, w0, w1) kernel=(3, 3) num_filter=8`.

    Inputs go by name and weights by number. It does not depend on the names of nodes or weights, on
    how an attribute is spelled, or on whether a default is given. `ignored` names attributes to
    leave out, such as the calibrated "min_calib_range" and "max_calib_range".
    """
    return _core.graph_text(_native(subject), as_names(ignored))


def first_difference(
    actual: Model | Symbol, expected: Model | Symbol, ignored: _Names = None
) -> str | None:
    """Names the first nodes whose lines differ. The values of weights are not compared."""
    pair: list[Any] = [actual, expected]
    if isinstance(actual, Model) != isinstance(expected, Model):
        pair = [each.symbol if isinstance(each, Model) else each for each in pair]
    return _core.first_difference(_native(pair[0]), _native(pair[1]), as_names(ignored)) or None


def assert_same_graph(
    actual: Model | Symbol, expected: Model | Symbol, ignored: _Names = None
) -> None:
    __tracebackhide__ = True
    if difference := first_difference(actual, expected, ignored):
        raise AssertionError(difference)


def assert_models_agree(actual: Model, expected: Model, inputs: object, min_sqnr: float) -> None:
    """Runs both, and fails at the first output with another shape or a lower SQNR, in dB."""
    __tracebackhide__ = True
    if fault := _core.disagreement(
        handle_of(actual), handle_of(expected), as_feed(inputs), min_sqnr
    ):
        raise AssertionError(fault)
