"""Files of the models that the examples and benchmarks name."""

from __future__ import annotations

import hashlib
import http.client
import os
import shutil
import sys
import urllib.request
from pathlib import Path

from tools.environment import CACHE

HUB = "https://huggingface.co"
DOWNLOADS = CACHE / "models"
MINILM = "Xenova/all-MiniLM-L6-v2"
MINILM_SHA256 = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"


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
    partial = path.with_name(f"{path.name}.{os.getpid()}.part")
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


def minilm() -> tuple[Path, Path]:
    """Its ONNX file and its tokenizer."""
    return fetch(MINILM, "onnx/model.onnx", MINILM_SHA256), fetch(MINILM, "tokenizer.json")
