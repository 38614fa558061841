"""python -m benchmark.export_whole NAME FILE: saves a detector or a text recognizer as ONNX.

DETR has its trained weights. The others have seeded ones, with batch norms fitted to pictures and
heads that pick few boxes, so that they do about the work that trained ones do.
"""

import sys
from pathlib import Path

import torch
from torch import nn
from torchvision.models import detection


def pictures(count: int, channels: int, height: int, width: int) -> torch.Tensor:
    """Smooth blotches in [0, 1]."""
    return nn.functional.interpolate(
        torch.rand(count, channels, 12, 12), (height, width), mode="bilinear"
    )


def fit_batch_norms(network: nn.Module, *batch: object) -> None:
    network.eval()
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            # Around 0, each random layer would magnify any error. Trained ones do not.
            module.weight.data.fill_(0.5)
            module.bias.data.fill_(1)
            module.momentum = 1.0
            module.train()
    network(*batch)
    network.eval()


class Crnn(nn.Module):  # type: ignore[misc]
    """Shi, Bai and Yao's: seven convolutions, then two bidirectional LSTMs."""

    def __init__(self) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        widths = [1, 64, 128, 256, 256, 512, 512, 512]
        pools = {0: (2, 2), 1: (2, 2), 3: (2, 1), 5: (2, 1)}
        for i in range(7):
            window = {"kernel_size": 3, "padding": 1} if i < 6 else {"kernel_size": 2}
            layers += [nn.Conv2d(*widths[i : i + 2], **window), nn.BatchNorm2d(widths[i + 1])]
            layers += [nn.ReLU(), *([nn.MaxPool2d(pools[i])] if i in pools else [])]
        self.features = nn.Sequential(*layers)
        self.first = nn.LSTM(512, 256, bidirectional=True)
        self.between = nn.Linear(512, 256)
        self.second = nn.LSTM(256, 256, bidirectional=True)
        self.letters = nn.Linear(512, 37)

    def forward(self, image: torch.Tensor) -> torch.Tensor:
        steps = self.features(image).squeeze(2).permute(2, 0, 1)
        return self.letters(self.second(self.between(self.first(steps)[0]))[0])


class Detr(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        import transformers

        super().__init__()
        self.network = transformers.AutoModelForObjectDetection.from_pretrained(
            "facebook/detr-resnet-50", attn_implementation="eager"
        )

    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.network(pixel_values=image)
        return found.logits, found.pred_boxes


def ssdlite() -> nn.Module:
    network = detection.ssdlite320_mobilenet_v3_large(weights=None, weights_backbone=None)
    for block in network.head.classification_head.module_list:
        block[-1].weight.data *= 2
        block[-1].bias.data[::91] = 10  # Background.
    fit_batch_norms(network, pictures(8, 3, 320, 320))
    return network


def faster_rcnn() -> nn.Module:
    network = detection.fasterrcnn_mobilenet_v3_large_320_fpn(weights=None, weights_backbone=None)
    scores = network.roi_heads.box_predictor.cls_score
    scores.weight.data *= 8
    scores.bias.data[0] = 4
    fit_batch_norms(network, pictures(8, 3, 320, 320))
    return network


def main(name: str, file: str) -> None:
    torch.manual_seed(0)
    torch.set_grad_enabled(False)
    outputs = ["boxes", "scores", "labels"]
    axes = {"image": {1: "height", 2: "width"}}
    if name == "crnn":
        network, example, outputs = Crnn(), pictures(1, 1, 32, 128), ["logits"]
        axes = {"image": {0: "batch", 3: "width"}}
        fit_batch_norms(network, pictures(8, 1, 32, 128))
    elif name == "detr":
        network, example, outputs = Detr(), pictures(1, 3, 320, 320), ["logits", "boxes"]
        axes = {"image": {0: "batch", 2: "height", 3: "width"}}
    else:
        network = ssdlite() if name == "ssdlite" else faster_rcnn()
        example = list(pictures(1, 3, 320, 320))
        outputs = outputs if name == "ssdlite" else ["boxes", "labels", "scores"]
    unfinished = Path(file).with_suffix(".part")
    torch.onnx.export(
        network.eval(),
        (example,),
        str(unfinished),
        input_names=["image"],
        output_names=outputs,
        dynamic_axes=axes,
        opset_version=17,
        dynamo=False,
    )
    unfinished.rename(file)


if __name__ == "__main__":
    main(*sys.argv[1:])
