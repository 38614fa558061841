"""Writes the stubs of what has no Python source: the extension and the functions of octavo.sym."""

import sys
from pathlib import Path

from nanobind.stubgen import StubGen

from octavo import _core, _operators

TYPES = {
    "int": "int",
    "float": "float",
    "bool": "bool",
    "str": "str | DTypeLike",
    "ints": "int | Sequence[int]",
    "floats": "float | Sequence[float]",
    "optional ints": "int | Sequence[int | None]",
}

HEADER = """\
from collections.abc import Mapping, Sequence

from numpy.typing import DTypeLike

from octavo._creation import arange as arange
from octavo._creation import full as full
from octavo._creation import ones as ones
from octavo._creation import zeros as zeros
from octavo._operators import Namespace
from octavo._symbol import Group as Group
from octavo._symbol import NameScope as NameScope
from octavo._symbol import Symbol as Symbol
from octavo._symbol import Variable as Variable

var = Variable
contrib: Namespace
"""


def function_stub(name: str, info: _core.OperatorInfo) -> str:
    arguments = [f"{slot}: Symbol | None = ..." for slot in info.inputs]
    if info.variadic:
        arguments.append("*inputs: Symbol")
    for parameter in info.parameters:
        if _operators.is_identifier(parameter.name) and parameter.name not in info.inputs:
            arguments.append(f"{parameter.name}: {TYPES[parameter.type.rstrip('?')]} | None = ...")
    arguments += ["name: str | None = ...", "attr: Mapping[str, str] | None = ..."]
    return f"def {name}({', '.join(arguments)}) -> Symbol:\n    {_operators.docstring(info)!r}\n"


def main(package: Path) -> None:
    _core.Error.__module__ = _core.__name__  # Or the stub would import it from the package.
    extension = StubGen(_core)
    extension.put(_core)
    (package / "_core.pyi").write_text(extension.get())
    functions = [
        function_stub(name, info)
        for name, info in sorted(_operators.table().items())
        if _operators.is_identifier(name) and not name.startswith("_")
    ]
    (package / "sym.pyi").write_text("\n".join([HEADER, *functions]))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
