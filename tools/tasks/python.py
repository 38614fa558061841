"""./run python ARGS: a Python that can import octavo."""

import os

from tools.build import build


def main(arguments: list[str]) -> int:
    built = build(["octavo_python"])
    python = built.prefix / "bin/python"
    os.execve(python, [str(python), *arguments], built.env)
