"""The wheel, the editable wheel and the source distribution."""

from __future__ import annotations

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from tools.environment import ROOT, chatter
from tools.wheel import packing_environment, stage_package

# Free-threaded builds of Python do not take abi3. The sysroot in environment.yml sets the glibc.
TAG = "cp311-abi3-manylinux_2_28_x86_64"
SOURCE_FOLDERS = [
    "benchmark",
    "cmake",
    "docs",
    "example",
    "include",
    "python",
    "src",
    "tests",
    "tools",
]
SOURCE_FILES = [
    "CMakeLists.txt",
    "CMakePresets.json",
    "LICENSE",
    "README.md",
    "environment.yml",
    "pyproject.toml",
    "run",
]


def _project() -> dict[str, Any]:
    # The Python that runs this may be too old to read TOML.
    reader = (
        "import json, sys, tomllib; json.dump(tomllib.load(open(sys.argv[1], 'rb')), sys.stdout)"
    )
    command = [packing_environment() / "bin/python", "-c", reader, ROOT / "pyproject.toml"]
    return dict(json.loads(subprocess.check_output(list(map(str, command))))["project"])


def _metadata(project: dict[str, Any], licence_fields: list[tuple[str, str]]) -> bytes:
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", project["name"]),
        ("Version", project["version"]),
        ("Summary", project["description"]),
        ("License-Expression", project["license"]),
        *licence_fields,
        ("Requires-Python", project["requires-python"]),
        ("Description-Content-Type", "text/markdown"),
        *(("Requires-Dist", needed) for needed in project["dependencies"]),
    ]
    for extra, needs in project["optional-dependencies"].items():
        fields.append(("Provides-Extra", extra))
        fields += [("Requires-Dist", f'{needed}; extra == "{extra}"') for needed in needs]
    header = "".join(f"{key}: {text}\n" for key, text in fields)
    return f"{header}\n".encode() + (ROOT / str(project["readme"])).read_bytes()


def _link_to_sources(package: Path) -> None:
    sources = ROOT / "python/octavo"
    for source in sources.rglob("*.py"):
        link = package / source.relative_to(sources)
        link.unlink()
        link.symlink_to(source)


def make_wheel(destination: Path, editable: bool = False) -> Path:
    """An editable one points to build/editable, whose Python files are links to the checkout's."""
    project = _project()
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, "stage")
        info = stage / f"octavo-{project['version']}.dist-info"
        licences = info / "licenses"
        licences.mkdir(parents=True)
        package = (ROOT / "build/editable" if editable else stage) / "octavo"
        shutil.rmtree(package, ignore_errors=True)
        stage_package(package, licences / "bundled")
        if editable:
            _link_to_sources(package)
            (stage / "octavo.pth").write_text(f"{package.parent}\n")
        shutil.copy(ROOT / "LICENSE", licences)
        files = sorted(path.relative_to(licences) for path in licences.rglob("*") if path.is_file())
        (info / "METADATA").write_bytes(
            _metadata(project, [("License-File", str(file)) for file in files])
        )
        (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n")
        (info / "entry_points.txt").write_text("[console_scripts]\noctavo = octavo.__main__:main\n")
        chatter([packing_environment() / "bin/python", "-m", "wheel", "pack", stage, "-d", scratch])
        (wheel,) = Path(scratch).glob("*.whl")
        destination.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(wheel, destination / wheel.name))


def make_sdist(destination: Path) -> Path:
    project = _project()
    name = f"octavo-{project['version']}"
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, name)
        for folder in SOURCE_FOLDERS:
            shutil.copytree(
                ROOT / folder, stage / folder, ignore=shutil.ignore_patterns("__pycache__", ".*")
            )
        for file in SOURCE_FILES:
            shutil.copy(ROOT / file, stage)
        # A wheel adds the licences of what it bundles.
        licence_fields = [("License-File", "LICENSE"), ("Dynamic", "License-File")]
        (stage / "PKG-INFO").write_bytes(_metadata(project, licence_fields))
        return Path(shutil.make_archive(str(destination / name), "gztar", scratch, name))
