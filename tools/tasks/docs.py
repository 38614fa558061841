"""./run docs: writes docs/operators.md again from the operator registry."""

from tools.build import build
from tools.environment import ROOT


def main(arguments: list[str]) -> int:
    script = ROOT / "python/generators/write_operator_reference.py"
    return build(["octavo_python"]).call("python", script, ROOT / "docs/operators.md", *arguments)
