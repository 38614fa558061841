"""The environments of the programs that Octavo is compared with. Each is made on first use."""

from __future__ import annotations

import os
from pathlib import Path

from tools.environment import ROOT, conda_environment


def _python(name: str, packages: list[str], *pip_installs: list[str]) -> Path:
    return conda_environment(name, packages, pip_installs) / "bin/python"


def pytorch_oracle_python() -> Path:
    """PyTorch 2.5.1, whose rounding `octavo.affine` follows. Later releases differ at ties."""
    return _python("pytorch-oracle", ["python=3.12", "pytorch-cpu=2.5.1", "numpy=2.1"])


def runtimes_python() -> Path:
    """Today's PyTorch with timm and transformers, ONNX Runtime, and OpenVINO with its quantizer."""
    return _python(
        "runtimes",
        ["python=3.12", "pytorch-cpu=2.13", "torchvision=0.28", "pip"],
        ["onnx==1.24.*", "onnxruntime==1.32.*", "openvino==2026.5.*", "nncf==3.4.*"],
        [
            "safetensors==0.8.*",
            "huggingface_hub==2.8.*",
            "datasets==5.2.*",
            "pillow",
            "pyyaml",
            "transformers==5.27.*",
        ],
        # With its dependencies, pip could replace PyTorch by the much larger CUDA build.
        ["--no-deps", "timm==1.0.32"],
    )


def mxnet_python() -> Path:
    """MXNet's last release, which needs an old NumPy."""
    return _python(
        "mxnet",
        ["python=3.11", "pip"],
        ["mxnet==1.9.1", "numpy<1.24", "onnx==1.14.1", "pillow", "scipy"],
    )


def programs_python() -> Path:
    """RapidOCR and fastembed, two programs that are written for ONNX Runtime."""
    return _python(
        "programs",
        ["python=3.12", "pip", "libstdcxx"],
        [
            "onnxruntime==1.32.*",
            "fastembed",
            "opencv-python-headless",
            "pyclipper",
            "shapely",
            "six",
        ],
        # Its own choice of OpenCV needs a display's libraries.
        ["--no-deps", "rapidocr_onnxruntime==1.4.4"],
    )


def coco_python() -> Path:
    return _python("coco", ["python=3.12", "pycocotools=2.0"])


def peer_variables() -> dict[str, str]:
    """The variables under which a peer runs: its own packages only, and usage reporting off."""
    inherited = {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "PYTHONHOME")}
    return {
        **inherited,
        "PYTHONNOUSERSITE": "1",
        "CI": "true",
        "NNCF_CI": "1",
        "ORT_DISABLE_TELEMETRY": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
    }


def octavo_beside_peers() -> dict[str, str]:
    """The same, for a peer's Python that imports the checkout's Octavo too."""
    return peer_variables() | {"PYTHONPATH": str(ROOT / "build/release/python")}
