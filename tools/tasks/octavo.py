"""./run octavo ARGS: the octavo command."""

import os

from tools.build import build


def main(arguments: list[str]) -> int:
    built = build(["octavo_cli"])
    os.execve(built.folder / "bin/octavo", ["octavo", *arguments], built.env)
