"""Lists what a program can call, in the same way for the release and for today's Octavo."""

import inspect
import re
import subprocess

import octavo
from octavo import _core

# What public functions return.
RESULTS = ["ValueSummary", "NodeSummary", "Profile", "LayerProfile", "LayerReport", "StepReport"]
RESULTS += ["Fidelity", "Accuracy", "OutputScore"]
PROTOCOLS = ["__init__", "__call__", "__iter__", "__len__", "__getitem__", "__neg__"]
PROTOCOLS += [f"__{r}{op}__" for op in ("add", "sub", "mul", "truediv", "pow") for r in ("", "r")]


def parameters(member):
    """Each as "name", "name=default", "*name", and so on. Those by keyword only start with "."."""
    if not inspect.isfunction(member) and not inspect.ismethod(member):
        return []
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": "."}
    found = []
    for each in inspect.signature(member).parameters.values():
        default = getattr(each.default, "__name__", repr(each.default))
        text = marks.get(each.kind.name, "") + each.name
        found.append(text if each.default is each.empty else f"{text}={default}")
    return found


def python_names():
    found = {}

    def add(name, member):
        found[name] = parameters(member)
        if inspect.isclass(member) and not issubclass(member, Exception):
            for inner in dir(member):
                if not inner.startswith("_") or inner in PROTOCOLS:
                    found[f"{name}.{inner}"] = parameters(getattr(member, inner))

    for module in (octavo, octavo.affine):
        for name in module.__all__:
            add(f"{module.__name__}.{name}", getattr(module, name))
    for prefix, space in (("sym", octavo.sym), ("sym.contrib", octavo.sym.contrib)):
        for name in dir(space):
            if not name.startswith("__"):
                add(f"octavo.{prefix}.{name}", getattr(space, name))
    for name in RESULTS:
        add(name, getattr(_core, name))
    return found


def command_flags():
    def usage(*words):
        return subprocess.check_output(["octavo", *words, "--help"], text=True)

    commands = re.findall(r"^  ([a-z]+)  ", usage().partition("SUBCOMMANDS:")[2], re.MULTILINE)
    flag = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
    return {name: sorted(set(flag.findall(usage(*name.split())))) for name in ["", *commands]}
