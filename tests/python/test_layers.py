"""Each folder of the library includes only the folders above it."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
LAYERS = [
    *("core", "kernels", "graph", "operator", "passes", "runtime", "formats", "data", "affine"),
    *("calibration", "evaluation", "report", "quantizer", "api", "c_api"),
]
THIRD_PARTY = ("dmlc", "boost", "oneapi", "dnnl", "google", "onnx", "hwy", "nlohmann")


def includes(*folders):
    files = [
        f for folder in folders for f in (ROOT / folder).rglob("*") if f.suffix in (".h", ".cc")
    ]
    assert files
    for file in files:
        for header in re.findall(r'^#include ["<](.+)[">]', file.read_text(), re.MULTILINE):
            yield str(file.relative_to(ROOT)), header


def test_every_folder_has_its_place_among_the_layers():
    assert {folder.name for folder in (ROOT / "src").iterdir()} == {*LAYERS, "cli"}


def test_a_layer_includes_only_those_above_it():
    for depth, layer in enumerate(LAYERS):
        below = tuple(f"{name}/" for name in [*LAYERS[depth + 1 :], "cli"])
        assert [pair for pair in includes(f"src/{layer}") if pair[1].startswith(below)] == []


def test_float_operators_know_nothing_of_quantized_ones():
    found = includes("src/operator/nn", "src/operator/tensor")
    assert [pair for pair in found if pair[1].startswith("operator/quantization/")] == []


def test_public_headers_show_no_other_library():
    hidden = (*THIRD_PARTY, *(f"{name}/" for name in LAYERS))
    assert [pair for pair in includes("include") if pair[1].startswith(hidden)] == []


def test_the_front_ends_use_only_the_public_api():
    found = includes("src/cli", "python", "example", "benchmark")
    assert [pair for pair in found if pair[1].partition("/")[0] in LAYERS] == []


def test_nothing_uses_what_belongs_to_the_whole_process():
    # OCTAVO_DISPATCH and ParallelFor stand in for these.
    banned = re.compile(r"HWY_DYNAMIC_(DISPATCH|POINTER)|DisableTargets|#pragma omp (?!simd)")
    sources = [file for file in (ROOT / "src").rglob("*") if file.suffix in (".h", ".cc")]
    assert [file.name for file in sources if banned.search(file.read_text())] == []


# Ways to pick an operator or a slot by its spelling.
SPELLINGS = re.compile(
    r"""(->|\.)Is\( | \bIsAnyOf\(
    | (op\(\)->name|op->name|op\.name|\.op|reference_op) \s* (==|!=) \s* "
    | (op\(\)->name|op->name|op\.name|\.op|reference_op) \.(starts_with|ends_with|find)\(
    | \b(FindSlot|SlotIndex|Has|input|shape|dtype|constant)\("
    | (slots\(\)\[\w+\]|slot)\.name \s* (==|!=) | &Slot::name
    | params<(?!Params>|CustomParams>)\w+>\(\)""",
    re.VERBOSE,
)


def test_only_operators_passes_and_formats_know_operators_by_name():
    assert SPELLINGS.search('if (node->Is("Convolution"))')
    found = [
        f"{file.relative_to(ROOT)}:{number}: {line.strip()}"
        for file in (ROOT / "src").rglob("*")
        if file.suffix in (".h", ".cc")
        and file.relative_to(ROOT / "src").parts[0] not in ("operator", "passes", "formats")
        for number, line in enumerate(file.read_text().splitlines(), 1)
        # The flag --exclude-first-conv is the user's own naming of an operator.
        if SPELLINGS.search(line) and file.name != "quantize_command.cc"
    ]
    assert found == []
