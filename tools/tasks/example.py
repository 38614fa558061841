"""./run example [resnet18|resnet50|MODEL|--text] [OPTIONS]: quantizes a model, and compares."""

from __future__ import annotations

import argparse
import json
import sys
from pathlib import Path

from tools.build import build
from tools.environment import ROOT
from tools.hub import DOWNLOADS, DownloadError, fetch, minilm

WEIGHTS_SHA256 = {
    "resnet18": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    "resnet50": "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
}


def resnet_weights(name: str) -> Path:
    return fetch(f"timm/{name}.a1_in1k", "model.safetensors", WEIGHTS_SHA256[name])


def imagenet_labels() -> Path:
    """timm's repositories do not name the classes, so the names come from another model's."""
    path = DOWNLOADS / "imagenet-classes.txt"
    if not path.exists():
        config = fetch("microsoft/resnet-50", "config.json")
        try:
            names = json.loads(config.read_text(encoding="utf-8"))["id2label"]
        except (ValueError, KeyError) as error:
            config.unlink()
            raise DownloadError(f"{config} held no class names; try again") from error
        path.write_text("".join(f"{names[str(i)]}\n" for i in range(len(names))), encoding="utf-8")
    return path


def text_example(arguments: list[str]) -> int:
    defaults: list[object] = ["--output", ROOT / "build/minilm-int8"]
    if not any(word.partition("=")[0] in ("-h", "--help", "--model") for word in arguments):
        try:
            model, tokenizer = minilm()
        except DownloadError as error:
            print(f"run: {error}", file=sys.stderr)
            return 1
        defaults += ["--model", model, "--tokenizer", tokenizer]
    script = ROOT / "example/text_embeddings.py"
    return build(["octavo_python"]).call("python", script, *defaults, *arguments)


def main(arguments: list[str]) -> int:
    if "--text" in arguments:
        return text_example([word for word in arguments if word != "--text"])
    parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-h", "--help", action="store_true")
    for flag in ("--model", "--param-file", "--labels"):
        parser.add_argument(flag)
    given = parser.parse_known_args(arguments)[0]
    # Every option of the program takes a value, so any other word is the model.
    bare = [
        word
        for before, word in zip(["", *arguments], arguments)  # noqa: B905
        if not word.startswith("-") and (not before.startswith("-") or "=" in before)
    ]
    model = given.model or (bare[-1] if bare else "resnet18")

    defaults: list[object] = []
    try:
        if model in WEIGHTS_SHA256 and not given.param_file and not given.help:
            defaults += ["--param-file", resnet_weights(model)]
    except DownloadError as error:
        print(f"run: {error}", file=sys.stderr)
        return 1
    try:
        if not given.labels and not given.help:
            defaults += ["--labels", imagenet_labels()]
    except DownloadError as error:
        print(f"run: classes are shown by number: {error}", file=sys.stderr)

    built = build(["imagenet_quantization"])
    name = Path(model).stem.removesuffix("-symbol")
    defaults += ["--output", ROOT / "build" / f"{name}-int8"]
    defaults += ["--photos", next(built.prefix.glob("lib/python3*/site-packages/skimage/data"))]
    status = built.call("imagenet_quantization", *defaults, *arguments)
    return 0 if given.help else status
