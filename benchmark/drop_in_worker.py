"""PROGRAM ENGINE MODELS INPUTS THREADS: RapidOCR or fastembed, unchanged, in a process of its own.

It answers with the program's results, and then with its seconds for each line that it reads.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

OCR_MODELS = {
    "det": "ch_PP-OCRv4_det_infer",
    "cls": "ch_ppocr_mobile_v2.0_cls_infer",
    "rec": "ch_PP-OCRv4_rec_infer",
}
Job = Callable[[], object]


def rapidocr(models: Path, inputs: Path, threads: int) -> Job:
    import rapidocr_onnxruntime

    if not models.exists():
        shutil.copytree(Path(rapidocr_onnxruntime.__file__).with_name("models"), models)
    paths = {
        f"{part}_model_path": str(models / f"{name}.onnx") for part, name in OCR_MODELS.items()
    }
    read = rapidocr_onnxruntime.RapidOCR(intra_op_num_threads=threads, **paths)
    pages = sorted(inputs.iterdir())
    return lambda: [[text for _, text, _ in read(page)[0] or ()] for page in pages]


def fastembed(models: Path, inputs: Path, threads: int) -> Job:
    from fastembed import TextEmbedding

    name = "sentence-transformers/all-MiniLM-L6-v2"
    model = TextEmbedding(
        name, specific_model_path=str(models), threads=threads, local_files_only=True
    )
    texts = inputs.read_text().splitlines()
    return lambda: [vector.tolist() for vector in model.embed(texts, batch_size=32)]


def main(
    program: str, engine: str, models: str, inputs: str, threads: str, feeds: str = ""
) -> None:
    # Libraries print to stdout too, so the answers get its descriptor to themselves.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    with contextlib.ExitStack() as stack:
        if engine == "octavo":
            from octavo import ort

            ort.install()
            if feeds:
                stack.enter_context(ort.record(feeds))
        job = {"rapidocr": rapidocr, "fastembed": fastembed}[program](
            Path(models), Path(inputs), int(threads)
        )
        print(json.dumps(job()), file=answers, flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        job()
        print(time.perf_counter() - start, file=answers, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
