"""./run bench [--peers | NAME [ARGS]]: INT8 against float, or Octavo against other runtimes."""

from __future__ import annotations

import argparse
import os
from dataclasses import dataclass

from tools.build import build
from tools.environment import ROOT


@dataclass(frozen=True)
class Benchmark:
    summary: str
    #: A Python module, or a CMake target.
    program: str
    #: What it takes to compare with the peers as well.
    peer_arguments: tuple[str, ...] = ()

    def run(self, arguments: list[str]) -> int:
        is_module = "." in self.program
        built = build(["octavo_python" if is_module else self.program])
        if corpus := built.env.get("OCTAVO_CORPUS"):
            built.env["OCTAVO_CORPUS"] = os.path.abspath(corpus)
        command = ["python", "-m", self.program] if is_module else [self.program]
        return built.call(*command, *arguments, cwd=ROOT)


BENCHMARKS = {
    "gain": Benchmark("INT8 against float, on five networks", "benchmark.int8_gain"),
    "layers": Benchmark("single convolutions against oneDNN's", "benchmark_layers"),
    "speed": Benchmark("time, start-up and memory against the peers", "benchmark.peer_speed"),
    "zoo": Benchmark("detectors, segmenters and OCR against the peers", "benchmark.zoo_speed"),
    "serving": Benchmark("busy neighbours, two workers and many callers", "benchmark.serving"),
    "scaling": Benchmark("growth with batch, pixels and shapes", "benchmark.scaling"),
    "affine": Benchmark("batch norm, conversions and observers", "benchmark.affine", ("--peers",)),
    "fidelity": Benchmark("closeness to float against other quantizers", "benchmark.fidelity"),
    "quantize": Benchmark("time and memory of quantizing", "benchmark.quantizer_cost"),
    "whole": Benchmark("detectors, OCR and speech against ONNX Runtime", "benchmark.whole_contest"),
    "drop-in": Benchmark("RapidOCR and fastembed against ONNX Runtime", "benchmark.drop_in"),
    "transformers": Benchmark(
        "four transformers against the peers", "benchmark.transformer_contest"
    ),
}
WITHOUT_PEERS = ["gain", "layers", "serving", "affine"]
WITH_PEERS = ["speed", "zoo", "scaling", "affine", "transformers"]


def main(arguments: list[str]) -> int:
    if arguments and arguments[0] in BENCHMARKS:
        return BENCHMARKS[arguments[0]].run(arguments[1:])
    parser = argparse.ArgumentParser(
        prog="./run bench",
        description=f"{__doc__}\nWith no arguments it runs {', '.join(WITHOUT_PEERS)}.",
        epilog="\n".join(f"  {name:14}{each.summary}" for name, each in BENCHMARKS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "--peers", action="store_true", help=f"install the peers and run {', '.join(WITH_PEERS)}"
    )
    if parser.parse_args(arguments).peers:
        statuses = [BENCHMARKS[name].run([*BENCHMARKS[name].peer_arguments]) for name in WITH_PEERS]
    else:
        statuses = [BENCHMARKS[name].run([]) for name in WITHOUT_PEERS]
    return int(any(statuses))
