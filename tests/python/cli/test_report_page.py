"""The HTML report, in a real browser."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
HOSTILE = "<img src=x onerror='document.title=1'></table>"

# Runs after the page's own script, and leaves what it saw in the document.
PROBE = """<script>
const column = index => [...table.tBodies[0].rows].map(row => row.cells[index].textContent);
const own = [...table.tHead.rows[0].cells].find(cell => cell.textContent === "own dB");
const seen = {names: column(1), title: document.title, images: document.images.length,
              histograms: document.querySelectorAll(".histogram .range").length,
              bars: document.querySelectorAll("#depth rect").length,
              fetched: performance.getEntriesByType("resource").length};
own.querySelector("button").click();
seen.rising = column(own.cellIndex);
own.querySelector("button").click();
seen.falling = column(own.cellIndex);
document.body.textContent = `SEEN${JSON.stringify(seen)}SEEN`;
</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
def test_the_page_sorts_and_keeps_names_as_text(octavo, write_model, tmp_path):
    rng = np.random.default_rng(0)
    names = ["first", HOSTILE, "third", "last"]
    dense = {"num_hidden": "8", "no_bias": "True"}
    layers = [
        (name, "FullyConnected", [source, f"weight{i}"], dense)
        for i, (name, source) in enumerate(zip(names, ["data", *names], strict=False))
    ]
    weights = {f"weight{i}": rng.normal(size=(8, 8)).astype(np.float32) for i in range(4)}
    model = write_model("net", layers, weights)
    np.save(tmp_path / "data.npy", rng.normal(size=(12, 8)).astype(np.float32))
    octavo("quantize", model, "--calib-dataset data.npy -o int8-symbol.json --report page.html")
    page = tmp_path / "page.html"
    page.write_text(page.read_text() + PROBE)

    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    flags = ["--headless", "--no-sandbox", f"--user-data-dir={tmp_path / 'profile'}", *offline]
    dom = subprocess.check_output(
        [CHROMIUM, *flags, "--dump-dom", page.as_uri()], text=True, timeout=120
    )
    seen = json.loads(html.unescape(re.search("SEEN(.*)SEEN", dom)[1]))

    assert seen["names"] == ["data", *names]
    assert (seen["title"], seen["images"], seen["fetched"]) == ("Octavo quantization report", 0, 0)
    assert (seen["histograms"], seen["bars"]) == (4, 4)
    *rising, blank = seen["rising"]
    assert rising == sorted(rising, key=float)
    assert seen["falling"] == [*sorted(rising, key=float, reverse=True), blank]
    assert blank == ""
