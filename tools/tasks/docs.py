"""./run docs: writes docs/operators.md and include/octavo/op.h again from the operator registry."""

from tools.build import build
from tools.environment import ROOT


def main(arguments: list[str]) -> int:
    built, generators = build(["octavo_python"]), ROOT / "python/generators"
    pages = {
        "write_operator_reference.py": "docs/operators.md",
        "write_typed_calls.py": "include/octavo/op.h",
    }
    return max(
        built.call("python", generators / script, ROOT / page, *arguments)
        for script, page in pages.items()
    )
