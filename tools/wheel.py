"""Makes the Python package self-contained, with the command and every library that they load."""

from __future__ import annotations

import re
import shutil
import struct
import subprocess
from pathlib import Path

from tools.build import Build, build
from tools.environment import ROOT, chatter, conda_environment
from tools.licences import copy_licences

UNWINDER = "libgcc_s.so.1"


def packing_environment() -> Path:
    # The stable ABI serves Python 3.12 and later, and 3.11 gets an extension of its own.
    return conda_environment("packing", ["python=3.11", "nanobind=2.12", "patchelf=0.19", "wheel"])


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
        if any(path.is_relative_to(folder) for folder in ours)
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


def _make_runtime_versions_private(file: Path) -> None:
    """Spells the symbol versions of the bundled C++ runtime in lower case, so no system has them.

    Those of libgcc's unwinder stay, as it is shared.
    """
    version = rb"(?<=\0)(GLIBCXX_\d|CXXABI_\d|GCC_1\d\.)"
    file.write_bytes(re.sub(version, lambda found: found[0].lower(), file.read_bytes()))


def _private_symbols(libraries: dict[str, Path], nm: Path) -> str:
    """A map for patchelf, from each symbol of a bundled library to a name of our own.

    The loader prefers whatever a process has loaded globally, as conda's PyTorch does with other
    builds of oneDNN and protobuf.
    """
    ours: set[str] = set()
    shared = {"_init", "_fini", "_end", "_edata", "__bss_start"}
    for name, path in libraries.items():
        listing = subprocess.check_output([nm, "-D", "--defined-only", path], text=True)
        rows = (line.split() for line in listing.splitlines())
        # "A" marks the name of a version.
        symbols = {symbol.partition("@")[0] for _, kind, symbol in rows if kind != "A"}
        (shared if name.startswith(("libgcc_s", "libstdc++", "liboctavo")) else ours).update(
            symbols
        )
    return "".join(f"{symbol} octavo.{symbol}\n" for symbol in sorted(ours - shared))


def _bundle(package: Path, libraries: dict[str, Path], patchelf: Path, nm: Path) -> None:
    """Private names keep these apart from copies that NumPy, PyTorch or the system have loaded."""
    folder = package / "_libraries"
    folder.mkdir()
    renamed = {name: name.replace(".so", "-octavo.so", 1) for name in libraries}
    replacements = [word for pair in renamed.items() for word in ("--replace-needed", *pair)]
    entry_points = [*package.glob("*.so"), package / "_octavo"]
    search_paths = dict.fromkeys(entry_points, "$ORIGIN/_libraries")
    for name, source in libraries.items():
        copy = Path(shutil.copyfile(source, folder / renamed[name]))
        _weaken_unique_symbols(copy)
        chatter([patchelf, "--set-soname", copy.name, copy])
        search_paths[copy] = "$ORIGIN"
    symbols = folder / "symbols"
    symbols.write_text(_private_symbols(libraries, nm))
    for file, search_path in search_paths.items():
        _make_runtime_versions_private(file)
        chatter([patchelf, "--rename-dynamic-symbols", symbols, file])
        chatter([patchelf, *replacements, file])
        chatter([patchelf, "--set-rpath", search_path, file])
    symbols.unlink()
    # Exceptions cross libraries only if the whole process shares one unwinder, so the system's
    # libgcc comes first. The bundled one has the float16 routines that an older system lacks.
    for file in entry_points:
        chatter([patchelf, "--add-needed", UNWINDER, file])


def stage_package(package: Path, licences: Path) -> None:
    """Builds, and fills those two new folders."""
    built = build(["octavo_python", "octavo_cli"])
    packing = packing_environment()
    installed = ROOT / "build/wheel/installed"
    chatter(["cmake", "--install", built.folder, "--prefix", installed, "--strip"], built.env)
    skipped = shutil.ignore_patterns("__pycache__")
    shutil.copytree(built.folder / "python/octavo", package, ignore=skipped)
    shutil.copy(_build_older_extension(built, packing, installed), package)
    shutil.copy(installed / "bin/octavo", package / "_octavo")
    libraries = _libraries(installed / "bin/octavo", [installed, built.prefix])
    _bundle(
        package, libraries, packing / "bin/patchelf", built.prefix / "bin/x86_64-conda-linux-gnu-nm"
    )
    copy_licences(built.prefix, libraries.values(), licences)
