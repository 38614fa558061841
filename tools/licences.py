"""Gathers the licences of the other projects whose code a wheel carries."""

from __future__ import annotations

import json
import shutil
from collections.abc import Iterable
from pathlib import Path

#: These are compiled in, so no shared library shows them.
COMPILED_IN = {
    "cli11",
    "dmlc",
    "indicators",
    "libboost-headers",
    "nanobind",
    "nlohmann_json",
    "onnx",
}


def copy_licences(prefix: Path, libraries: Iterable[Path], folder: Path) -> None:
    """Writes FOLDER/PACKAGE/ for each conda package that has a part in the wheel, and an index."""
    bundled = {
        str(path.relative_to(prefix.resolve()))
        for path in libraries
        if path.is_relative_to(prefix.resolve())
    }
    lines = ["Octavo's wheel carries these projects, as conda-forge builds them from source.\n"]
    for record in sorted((prefix / "conda-meta").glob("*.json")):
        package = json.loads(record.read_bytes())
        if package["name"] not in COMPILED_IN and bundled.isdisjoint(package["files"]):
            continue
        unpacked = Path(package["extracted_package_dir"], "info/licenses")
        texts = {path.relative_to(unpacked): path for path in unpacked.rglob("*") if path.is_file()}
        for file in package["files"]:
            if file.startswith("share/licenses/"):
                texts[Path(Path(file).name)] = prefix / file
        if not texts:
            raise SystemExit(
                f"conda's cache no longer has the licence of {package['name']}; "
                f"remove {prefix}, and build again"
            )
        for name, source in texts.items():
            copy = folder / package["name"] / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        lines.append(f"{package['name']} {package['version']}: {package['license']}")
    (folder / "INDEX").write_text("\n".join(lines) + "\n")
