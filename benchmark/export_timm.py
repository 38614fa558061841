"""python -m benchmark.export_timm NAME FILE: saves one of timm's trained networks as ONNX."""

import sys
from pathlib import Path

import timm
import torch


def main(name: str, file: str) -> None:
    unfinished = Path(file).with_suffix(".part")
    torch.onnx.export(
        timm.create_model(name, pretrained=True).eval(),
        (torch.zeros(1, 3, 224, 224),),
        str(unfinished),
        input_names=["data"],
        output_names=["logits"],
        dynamic_axes={value: {0: "batch"} for value in ("data", "logits")},
        opset_version=13,
        dynamo=False,
    )
    unfinished.rename(file)


if __name__ == "__main__":
    main(*sys.argv[1:])
