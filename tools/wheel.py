"""Packs the Python package, the command and every library that they load into one wheel."""

from __future__ import annotations

import json
import re
import shutil
import struct
import subprocess
import tempfile
from pathlib import Path

from tools.build import Build, build
from tools.environment import ROOT, chatter, conda_environment

# The stable ABI serves Python 3.12 and later, and 3.11 gets an extension of its own.
PACKING_PACKAGES = ["python=3.11", "nanobind=2.12", "patchelf", "wheel"]
TAG = "py3-none-manylinux_2_34_x86_64"
# Exceptions cross libraries only if the whole process shares one unwinder.
SYSTEM_LIBRARIES = {"libgcc_s.so.1"}


def _build_older_extension(built: Build, packing: Path, installed: Path) -> Path:
    folder = ROOT / "build/wheel/python3.11"
    settings = [f"-DPython_EXECUTABLE={packing}/bin/python", "-DCMAKE_BUILD_TYPE=Release"]
    settings += [f"-DOctavo_ROOT={installed}", "-GNinja", "--log-level=WARNING"]
    chatter(["cmake", "-S", ROOT / "python", "-B", folder, *settings], built.env)
    chatter(["ninja", "-C", folder, "-j2", "--quiet", "_core"], built.env)
    return next(folder.glob("octavo/_core.cpython-*.so"))


def _libraries(program: Path, folders: list[Path]) -> dict[str, Path]:
    """What the program loads from those folders, by the name that it asks for."""
    listing = subprocess.check_output(["ldd", program], text=True)
    found = {
        name: Path(path).resolve() for name, path in re.findall(r"(\S+) => (/.*) \(0x", listing)
    }
    ours = [folder.resolve() for folder in folders]
    return {
        name: path
        for name, path in found.items()
        if name not in SYSTEM_LIBRARIES and any(path.is_relative_to(folder) for folder in ours)
    }


def _weaken_unique_symbols(library: Path) -> None:
    """Makes the library use its own copy of each STB_GNU_UNIQUE symbol.

    The loader shares those across the process, whatever their libraries are named. Two copies of
    libstdc++ would share some of their locales' tables, and crash when a stream reads a number.
    """
    sht_dynsym, stb_weak, stb_gnu_unique, st_info = 11, 2, 10, 4
    elf = bytearray(library.read_bytes())
    headers, header_size, count = struct.unpack_from("<40xQ10xHH", elf)
    for header in range(headers, headers + count * header_size, header_size):
        kind, start, size, entry_size = struct.unpack_from("<4xI16xQQ16xQ", elf, header)
        if kind != sht_dynsym:
            continue
        for info in range(start + st_info, start + size, entry_size):
            if elf[info] >> 4 == stb_gnu_unique:
                elf[info] = stb_weak << 4 | elf[info] & 0xF
    library.write_bytes(elf)


def _bundle(package: Path, libraries: dict[str, Path], patchelf: Path) -> None:
    """Private names keep these apart from copies that NumPy, PyTorch or the system have loaded."""
    folder = package / "_libraries"
    folder.mkdir()
    renamed = {name: name.replace(".so", "-octavo.so", 1) for name in libraries}
    replacements = [word for pair in renamed.items() for word in ("--replace-needed", *pair)]
    search_paths = {
        file: "$ORIGIN/_libraries" for file in [*package.glob("*.so"), package / "_octavo"]
    }
    for name, source in libraries.items():
        copy = Path(shutil.copyfile(source, folder / renamed[name]))
        _weaken_unique_symbols(copy)
        chatter([patchelf, "--set-soname", copy.name, copy])
        search_paths[copy] = "$ORIGIN"
    for file, search_path in search_paths.items():
        chatter([patchelf, *replacements, file])
        chatter([patchelf, "--set-rpath", search_path, file])


def _write_metadata(stage: Path, python: Path) -> None:
    # The Python that runs this may be too old to read TOML.
    reader = (
        "import json, sys, tomllib; json.dump(tomllib.load(open(sys.argv[1], 'rb')), sys.stdout)"
    )
    project = json.loads(subprocess.check_output([python, "-c", reader, ROOT / "pyproject.toml"]))
    project = project["project"]
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", project["name"]),
        ("Version", project["version"]),
        ("Summary", project["description"]),
        ("License-Expression", project["license"]),
        ("License-File", "LICENSE"),
        ("Requires-Python", project["requires-python"]),
        ("Description-Content-Type", "text/markdown"),
        *(("Requires-Dist", needed) for needed in project["dependencies"]),
    ]
    for extra, needs in project["optional-dependencies"].items():
        fields.append(("Provides-Extra", extra))
        fields += [("Requires-Dist", f'{needed}; extra == "{extra}"') for needed in needs]
    info = stage / f"octavo-{project['version']}.dist-info"
    (info / "licenses").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", info / "licenses")
    header = "".join(f"{key}: {text}\n" for key, text in fields)
    (info / "METADATA").write_bytes(
        f"{header}\n".encode() + (ROOT / project["readme"]).read_bytes()
    )
    (info / "WHEEL").write_text(f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {TAG}\n")
    (info / "entry_points.txt").write_text("[console_scripts]\noctavo = octavo.__main__:main\n")


def make_wheel(destination: Path) -> Path:
    built = build(["octavo_python", "octavo_cli"])
    packing = conda_environment("packing", PACKING_PACKAGES)
    installed = ROOT / "build/wheel/installed"
    chatter(["cmake", "--install", built.folder, "--prefix", installed, "--strip"], built.env)
    with tempfile.TemporaryDirectory() as scratch:
        stage = Path(scratch, "stage")
        package = stage / "octavo"
        skipped = shutil.ignore_patterns("__pycache__")
        shutil.copytree(built.folder / "python/octavo", package, ignore=skipped)
        shutil.copy(_build_older_extension(built, packing, installed), package)
        shutil.copy(installed / "bin/octavo", package / "_octavo")
        libraries = _libraries(installed / "bin/octavo", [installed, built.prefix])
        _bundle(package, libraries, packing / "bin/patchelf")
        _write_metadata(stage, packing / "bin/python")
        chatter([packing / "bin/python", "-m", "wheel", "pack", stage, "-d", scratch])
        (wheel,) = Path(scratch).glob("*.whl")
        destination.mkdir(parents=True, exist_ok=True)
        return Path(shutil.move(wheel, destination / wheel.name))
