"""Writes the operator reference from the registry: PAGE."""

import sys
from pathlib import Path

from octavo import _core, _operators

INTRODUCTION = """\
# Operators

`./run docs` writes this page from the registry. In C++, `octavo::Call` applies an operator by any
of its names. In Python, each is a function of `octavo.sym`. An operator with an INT8 form can be in
a quantized region; the others stay float. [onnx.md](onnx.md) lists the ONNX operators that are
mapped onto these, and the cases that are not supported.
"""


def cell(text: str) -> str:
    return text.replace("|", "\\|").replace("\n", " ")


def section(info: _core.OperatorInfo) -> str:
    inputs = ", ".join(f"`{name}`" for name in info.inputs)
    facts = [f"Inputs: {'any number' if info.variadic else inputs or 'none'}."]
    if info.aliases:
        facts.append(f"Also called {', '.join(f'`{alias}`' for alias in info.aliases)}.")
    if info.has_int8_form:
        facts.append("Has an INT8 form.")
    lines = [f"## `{info.name}`", "", info.doc, "", " ".join(facts)]
    if info.parameters:
        lines += ["", "| Parameter | Values | Meaning |", "|---|---|---|"]
    for parameter in info.parameters:
        values = _operators.describe_parameter(parameter)
        lines.append(f"| `{parameter.name}` | {cell(values)} | {cell(parameter.doc)} |")
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    operators = sorted(_core.list_operators(), key=lambda info: info.name.lstrip("_").lower())
    Path(sys.argv[1]).write_text("\n".join([INTRODUCTION, *map(section, operators)]))
