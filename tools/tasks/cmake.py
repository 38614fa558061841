"""./run cmake ARGS: the build environment's CMake, as for --install."""

from tools.build import configure


def main(arguments: list[str]) -> int:
    return configure().call("cmake", *arguments)
