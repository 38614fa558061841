"""octavo.from_torch on the real libraries' models, with random weights."""

import subprocess
from pathlib import Path

import pytest

from tests.python.test_docs import PAGES, blocks
from tools.peers import peer_variables, runtimes_python
from tools.wheel import stage_package


@pytest.fixture(scope="module")
def beside_pytorch(tmp_path_factory):
    """Runs Octavo as a wheel holds it, since conda's PyTorch has its own oneDNN and protobuf."""
    folder = tmp_path_factory.mktemp("site")
    stage_package(folder / "octavo", folder / "licences")
    variables = peer_variables() | {"PYTHONPATH": str(folder), "HF_HUB_OFFLINE": "1"}
    return lambda *words: subprocess.run([runtimes_python(), *words], env=variables, check=True)


@pytest.mark.parametrize(
    "job", ["torchvision_resnet", "timm_mobilenet", "transformers_bert", "faults"]
)
def test_modules(beside_pytorch, job):
    beside_pytorch(Path(__file__).with_name("torch_job.py"), job)


@pytest.mark.parametrize(
    "code", [code for page in PAGES for _, code in blocks(page, with_pytorch=True)]
)
def test_the_manuals_snippets(beside_pytorch, code):
    beside_pytorch("-c", code + "assert int8.is_quantized")
