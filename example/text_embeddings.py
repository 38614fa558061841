"""Quantizes a sentence encoder, and searches texts with it in float and in INT8."""

from __future__ import annotations

import argparse
import sys
import textwrap
import time
from pathlib import Path

import octavo

QUESTIONS = [
    "How do I keep bread from going stale?",
    "Why is my laptop so slow?",
    "What should I pack for the mountains?",
    "When will my parcel arrive?",
    "Is it going to rain?",
    "How can I sleep better?",
]


def compare(options: argparse.Namespace) -> None:
    texts = octavo.TextSet(options.texts).texts
    if len(texts) < 2:
        raise octavo.Error(f"{options.texts}: one text is too few to calibrate on and to search")
    seen, unseen = texts[::2], texts[1::2]

    model = octavo.load(options.model)
    calibration = octavo.TextSet(seen, options.tokenizer, pooling=options.pooling)
    int8 = octavo.quantize_model(model, calibration)
    files = int8.save(options.output)

    # The saved model brings its own tokenizer.
    encoders = {
        "float": octavo.Encoder(model, options.tokenizer, pooling=options.pooling),
        "INT8": octavo.Encoder(octavo.load(files[0])),
    }
    matches, rates = {}, {}
    for name, encoder in encoders.items():
        matches[name] = encoder.encode(options.ask or QUESTIONS) @ encoder.encode(unseen).T
        start = time.perf_counter()
        encoder.encode(unseen)
        rates[name] = len(unseen) / (time.perf_counter() - start)

    print(f"The nearest of {len(unseen)} texts that calibration has not seen, with its cosine:")
    for row, question in enumerate(options.ask or QUESTIONS):
        print(f"\n{question}")
        for name, cosines in matches.items():
            nearest = textwrap.shorten(str(unseen[cosines[row].argmax()]), 80, placeholder="...")
            print(f"  {name:6}{cosines[row].max():.3f}  {nearest}")

    print(f"\n{octavo.evaluate(int8, octavo.TextSet(unseen), reference=model)}")
    print(f"{'':16}{'float':>8}{'INT8':>8}")
    print(f"{'Texts a second':16}{rates['float']:8.0f}{rates['INT8']:8.0f}")
    sizes = [sum(Path(f).stat().st_size for f in each) / 2**20 for each in ([options.model], files)]
    print(f"{'Megabytes':16}{sizes[0]:8.1f}{sizes[1]:8.1f}")
    print(f"\nWrote {' and '.join(files)}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./run example --text", description=__doc__)
    parser.add_argument("--model", required=True, help="an ONNX file in place of MiniLM")
    parser.add_argument("--tokenizer", help="its tokenizer.json")
    parser.add_argument("--pooling", choices=["mean", "cls", "last", "max"])
    parser.add_argument(
        "--texts",
        default=Path(__file__).with_name("sentences.txt"),
        help="a .txt, .tsv or .csv file: half of it calibrates, and the other half is searched",
    )
    parser.add_argument("--ask", action="append", metavar="QUESTION", help="repeat for more")
    parser.add_argument("--output", default="int8", help="where the INT8 model is saved")
    try:
        compare(parser.parse_args())
    except octavo.Error as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
