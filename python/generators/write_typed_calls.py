"""Writes include/octavo/op.h from the operator registry."""

import collections
import sys
import textwrap
from pathlib import Path

from octavo import _core

HEADER = """\
#pragma once

// Generated from the operator registry by `./run docs`.
//
// A typed call for every operator, under its registered name less leading underscores and
// `contrib_`. Data inputs and their ranges are arguments. The struct that follows them holds the
// parameters, then the weights and optional inputs, then the node's name, and designated
// initializers must keep that order. A weight that is left out becomes the variable
// `<node>_<input>`.

#include "octavo/op_support.h"

// clang-format off
// NOLINTBEGIN
namespace octavo::op {
"""
FOOTER = "}  // namespace octavo::op\n// NOLINTEND\n"
RESERVED = {"and", "auto", "bool", "default", "float", "if", "int", "not", "or", "while", "xor"}
TYPES = {
    "int": "int64_t",
    "float": "double",
    "bool": "bool",
    "str": "std::string",
    "ints": "Shape",
    "floats": "std::vector<float>",
    "optional ints": "OptionalInts",
}
SAMPLES = {"int": "1", "float": "1", "bool": "False", "str": "float32"}

Choices = tuple[str, tuple[str, ...]]


def camel(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.split("_"))


def unreserved(name: str) -> str:
    return name + "_" if name in RESERVED else name


def function_name(op: _core.OperatorInfo) -> str:
    return unreserved(op.name.lstrip("_").removeprefix("contrib_"))


def comment(text: str, indent: str = "") -> list[str]:
    lines = [part for line in text.splitlines() for part in textwrap.wrap(line, 92) or [""]]
    return [f"{indent}/// {line}".rstrip() for line in lines]


def enum_names(ops: list[_core.OperatorInfo]) -> dict[Choices, str]:
    """A parameter's name, behind its operator's if the name has several lists of choices."""
    users = collections.defaultdict(list)
    for op in ops:
        for parameter in op.parameters:
            if parameter.choices:
                users[parameter.name, tuple(parameter.choices)].append(op)
    lists = collections.Counter(name for name, _ in users)
    names = {}
    for key, some in users.items():
        # The quantized operators share one list of output types.
        is_shared = lists[key[0]] == 1 or len(some) > 4
        names[key] = ("" if is_shared else camel(function_name(some[0]))) + camel(key[0])
    return names


def default_node(op: _core.OperatorInfo) -> _core.Symbol | None:
    """Shows which inputs and outputs the operator has unless its parameters say otherwise."""
    for ints in ("(1, 1)", "(0, 0, 0, 0, 0, 0, 0, 0)"):
        attributes = {
            each.name: each.choices[0] if each.choices else SAMPLES.get(each.type, ints)
            for each in op.parameters
            if each.default_value is None or each.name == "kernel"
        }
        try:
            return _core.call(op.name, [], attributes, "node", {})
        except _core.Error:
            continue
    return None


def member(parameter: _core.ParameterInfo, enums: dict[Choices, str]) -> str:
    kind, default = parameter.type.rstrip("?"), parameter.default_value
    cpp = "DType" if parameter.name == "dtype" and kind == "str" else TYPES[kind]
    if parameter.choices:
        cpp = enums[parameter.name, tuple(parameter.choices)]
    name, is_list = unreserved(parameter.name), kind.endswith("s")
    if default is None:
        return f"Required<{cpp}> {name};"
    if parameter.type.endswith("?") and not is_list:
        cpp = f"std::optional<{cpp}>"
    if default in ("None", "", "()"):
        return f"{cpp} {name} = {{}};"
    if parameter.choices or "DType" in cpp:
        default = f"{cpp}::k{camel(default)}"
    elif is_list:
        default = "{" + default.strip("(),") + "}"
    elif kind == "str":
        default = f'"{default}"'
    return f"{cpp} {name} = {default.lower() if kind == 'bool' else default};"


def outputs_struct(outputs: tuple[str, ...], name: str) -> list[str]:
    members = [f"  Symbol {output};" for output in outputs]
    doc = "/// An output that the node's parameters leave out is empty."
    return [doc, f"struct {name} {{", *members, "};", ""]


def typed_call(
    op: _core.OperatorInfo, enums: dict[Choices, str], structs: dict[tuple[str, ...], str]
) -> list[str]:
    name, node, lines = function_name(op), default_node(op), []
    usual = [each.removeprefix("node_") for each in node.list_inputs()] if node else op.inputs
    leading = [slot for slot in op.inputs if slot in usual and slot not in op.weights]
    others = [slot for slot in op.inputs if slot not in leading]
    parameters = [p for p in op.parameters if not (op.variadic and p.name == "num_args")]
    outputs = tuple(each.removeprefix("node_") for each in node.list_outputs()) if node else ()
    if len(outputs) > 1 and outputs not in structs:
        structs[outputs] = ("Quantized" if "min_output" in outputs else camel(name)) + "Outputs"
        lines += outputs_struct(outputs, structs[outputs])

    struct = "NodeName"
    if parameters or others:
        struct = camel(name) + "Params"
        lines.append(f"struct {struct} {{")
        for parameter in parameters:
            lines += [*comment(parameter.doc, "  "), f"  {member(parameter, enums)}"]
        lines += [
            *(f"  Symbol {slot} = {{}};" for slot in others),
            "  std::string name = {};",
            "};",
        ]

    arguments = [f"const Symbol& {slot}" for slot in leading]
    arguments += ["const std::vector<Symbol>& inputs"] if op.variadic else []
    needs_struct = any(parameter.default_value is None for parameter in parameters)
    arguments.append(f"const {struct}& params" + ("" if needs_struct else " = {}"))
    given = [f'{{"{slot}", {"" if slot in leading else "params."}{slot}}}' for slot in op.inputs]
    for each in parameters:
        suffix = ".value" if each.default_value is None else ""
        given.append(f'{{"{each.name}", params.{unreserved(each.name)}{suffix}}}')
    inputs = "inputs" if op.variadic else "{}"
    call = f'detail::Apply("{op.name}", params.name, {inputs}, {{{", ".join(given)}}})'
    body = [f"return {call};"]
    if len(outputs) > 1:
        picked = ", ".join(f"detail::OutputOf(all, {index})" for index in range(len(outputs)))
        body = [f"const Symbol all = {call};", f"return {{{picked}}};"]
    opening = f"inline {structs.get(outputs, 'Symbol')} {name}({', '.join(arguments)}) {{"
    lines += [*comment(op.doc), *textwrap.wrap(opening, 100, subsequent_indent="    ")]
    for statement in body:
        lines += textwrap.wrap(statement, 100, initial_indent="  ", subsequent_indent="      ")
    return [*lines, "}", ""]


def main(path: Path) -> None:
    ops = _core.list_operators()
    if len({function_name(op) for op in ops}) < len(ops):
        raise SystemExit("two operators would get one name")
    enums = enum_names(ops)
    lines = [HEADER]
    for (_, choices), name in enums.items():
        members = ", ".join("k" + camel(choice).replace("Uint", "UInt") for choice in choices)
        declaration = f"enum class {name} : uint8_t {{ {members} }};"
        lines += textwrap.wrap(declaration, 100, subsequent_indent="    ")
    lines += ["", "struct NodeName {", "  std::string name = {};", "};", ""]
    structs: dict[tuple[str, ...], str] = {}
    for op in ops:
        lines += typed_call(op, enums, structs)
    path.write_text("\n".join([*lines, FOOTER]).replace("::kUint", "::kUInt"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
