"""Gives the nodes of an exported graph the names of the modules that they came from."""

from __future__ import annotations

import collections
import re
from collections.abc import Collection, Iterable
from typing import Any

#: Marks a model whose node names are module paths.
SOURCE_KEY = "octavo.module_names"

_LAYERS = ("Conv", "ConvTranspose", "Gemm", "MatMul", "LSTM", "GRU", "RNN")
_HELPERS = ("Constant", "Identity")


def _module_of(scopes: list[str], modules: Collection[str]) -> str:
    """The exporter names a scope by the end of its module's path, and numbers repeated calls."""
    path = ""
    for scope in scopes:
        for name in (scope, re.sub(r"_\d+$", "", scope)):
            found = [each for each in modules if f".{each}".endswith(f".{name}")]
            inside = [each for each in found if not path or each.startswith(path + ".")]
            if found:
                path = min(inside or found, key=len)
                break
    return path


def name_after_modules(graph: Any, modules: Collection[str]) -> None:
    """A module's layer, or else its last node, gets its path, and the others `path/Operator`.

    A node's value becomes `<node>_output`, as in a graph that was built by hand.
    """
    paths: dict[str, str] = {}
    members = collections.defaultdict(list)
    for node in graph.node:
        scope = node.name.rpartition("/")[0]
        if scope not in paths:
            # The first scope is the wrapper's name for the whole module.
            paths[scope] = _module_of(scope.split("/")[2:], modules)
        members[paths[scope]].append(node)
    parents = {path.rpartition(".")[0] for path in modules}
    for path, nodes in members.items():
        working = [node for node in nodes if node.op_type not in _HELPERS] or nodes
        main = next((node for node in working if node.op_type in _LAYERS), working[-1])
        counts: collections.Counter[str] = collections.Counter()
        for node in nodes:
            if node is main and path and path not in parents:
                node.name = path
                continue
            number = f"_{counts[node.op_type]}" if counts[node.op_type] else ""
            node.name = f"{path}/{node.op_type}{number}".lstrip("/")
            counts[node.op_type] += 1
    # A branch or a loop may read any value by its name.
    if any(attribute.HasField("g") for node in graph.node for attribute in node.attribute):
        return
    outputs = {value.name for value in graph.output}
    renamed = {
        node.output[0]: f"{node.name}_output"
        for node in graph.node
        if node.output[0] not in outputs
    }
    for node in graph.node:
        for names in (node.input, node.output):
            names[:] = [renamed.get(name, name) for name in names]
    del graph.value_info[:]


def with_inner_nodes(names: Iterable[str], nodes: Collection[str]) -> list[str]:
    """The name of a module stands for every node of it and of the modules in it."""
    expanded = []
    for name in names:
        inside = [
            node for node in nodes if node == name or node.startswith((name + ".", name + "/"))
        ]
        expanded += inside or [name]
    return expanded
