"""./run example [resnet18|resnet50|MODEL] [OPTIONS]: quantizes a classifier, and compares."""

from __future__ import annotations

import argparse
import hashlib
import http.client
import json
import os
import shutil
import sys
import urllib.request
from pathlib import Path

from tools.build import build
from tools.environment import CACHE, ROOT

HUB = "https://huggingface.co"
DOWNLOADS = CACHE / "models"
WEIGHTS_SHA256 = {
    "resnet18": "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    "resnet50": "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb",
}


class DownloadError(Exception):
    pass


def fetch(repository: str, name: str, sha256: str | None = None) -> Path:
    """A file of a model on the hub, downloaded once into the user's cache."""
    path = DOWNLOADS / repository / name
    if path.exists():
        return path
    url = f"{HUB}/{repository}/resolve/main/{name}"
    print(f"Downloading {url}", file=sys.stderr)
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f"{name}.{os.getpid()}.part")
    try:
        with urllib.request.urlopen(url, timeout=120) as response, partial.open("wb") as file:
            shutil.copyfileobj(response, file)
        if sha256 and hashlib.sha256(partial.read_bytes()).hexdigest() != sha256:
            raise OSError("its checksum is wrong")
        partial.replace(path)
    except (OSError, http.client.HTTPException) as error:
        advice = f"Download it some other way and save it as\n  {path}"
        raise DownloadError(f"cannot fetch {url}: {error}\n{advice}") from error
    finally:
        partial.unlink(missing_ok=True)
    return path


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


def main(arguments: list[str]) -> int:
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
