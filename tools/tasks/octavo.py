"""./run octavo ARGS: the octavo command."""

import os

from tools.build import build


def main(arguments: list[str]) -> int:
    # Only text needs the Python package, which takes a while to build.
    signs = (".txt", ".tsv", ".csv", "--tokenizer", "--max-length", "--pooling")
    reads_text = any(sign in word.lower() for word in arguments for sign in signs)
    built = build(["octavo_cli", "octavo_python"] if reads_text else ["octavo_cli"])
    built.env["OCTAVO_PYTHON"] = str(built.prefix / "bin/python")
    os.execve(built.folder / "bin/octavo", ["octavo", *arguments], built.env)
