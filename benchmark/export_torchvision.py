"""python -m benchmark.export_torchvision NAME IMAGES FILE: saves an untrained network as ONNX."""

import sys
from pathlib import Path

import numpy as np
import torch
import torchvision


def main(name: str, images: str, file: str) -> None:
    torch.manual_seed(0)
    segments = name.startswith(("deeplab", "lraspp"))
    net = torchvision.models.get_model(name, **({"weights_backbone": None} if segments else {}))
    batch = torch.tensor(np.load(images)[:4])
    # Statistics from real images keep the values of a random network in range.
    for layer in net.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            torch.nn.init.uniform_(layer.weight, 0.4, 0.8)
            torch.nn.init.normal_(layer.bias, 0.2, 0.2)
    with torch.no_grad():
        net.train()(batch)
    unfinished = Path(file).with_suffix(".part")
    torch.onnx.export(
        net.eval(),
        (batch[:1],),
        str(unfinished),
        input_names=["data"],
        output_names=["scores"],
        dynamic_axes={value: {0: "batch"} for value in ("data", "scores")},
        opset_version=17,
        dynamo=False,
    )
    unfinished.rename(file)


if __name__ == "__main__":
    main(*sys.argv[1:])
