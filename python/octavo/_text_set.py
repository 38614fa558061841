"""Texts as a data set."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from octavo._arrays import Array, PathLike
from octavo._core import Error
from octavo._model import Model
from octavo._text_files import Column, Text, as_number, read_texts
from octavo._text_inputs import Feed, TextInputs, arrange, fixed_length
from octavo._tokenizer import TextSettings, Tokenizer, positive

#: How many texts are tokenized, and sorted by length, at a time.
WINDOW = 1000


def as_texts(texts: Any) -> list[Text]:
    if isinstance(texts, TextSet):
        return texts.texts
    if not isinstance(texts, Iterable) or isinstance(texts, bytes | Mapping):
        raise Error(f"expected strings or pairs of strings, not {type(texts).__name__}")
    checked: list[Text] = []
    for number, text in enumerate(texts):
        is_pair = isinstance(text, tuple | list | np.ndarray) and len(text) == 2
        parts = list(text) if is_pair else [text]
        if not all(isinstance(part, str) for part in parts):
            raise Error(f"text {number} is neither a string nor a pair of strings: {text!r:.60}")
        checked.append((str(parts[0]), str(parts[1])) if is_pair else str(text))
    return checked


def _number_labels(cells: list[str], classes: Sequence[str]) -> tuple[Array, list[str]]:
    """Also the names of the classes, if the labels are names."""
    numbers = [as_number(cell) if cell else np.nan for cell in cells]
    if None not in numbers and not set(cells) & set(classes):
        values = np.array(numbers, np.float64)
        known = values[~np.isnan(values)]
        if (known != np.round(known)).any() or (np.abs(known) > 2**53).any():
            return values, []
        if set(known) == {-1, 1}:
            values[values == -1] = 0
        return np.nan_to_num(values, nan=-1).astype(np.int64), []
    names = list(classes) or sorted({cell.casefold() for cell in cells if cell})
    places = {"": -1} | {name.casefold(): place for place, name in enumerate(names)}
    for cell in cells:
        if cell.casefold() not in places:
            raise Error(f"the label {cell!r} is not among the classes {', '.join(names):.200}")
    return np.array([places[cell.casefold()] for cell in cells], np.int64), names


class TextSet:
    """Texts, or pairs of them, to calibrate or evaluate on. len() counts them.

    source: a .txt, .tsv or .csv file, or strings, or pairs of strings.
    tokenizer: a tokenizer.json, its folder, a hub name, or a tokenizer of Hugging Face's libraries.
    max_length: the tokens that a text is cut to. By default the tokenizer's own limit, or 512.
    pooling: how an Encoder makes one vector of a text's: "mean", "cls", "last", "max" or "none".
    columns: the one or two that hold the texts, by name or counted from 1, where that is unclear.
    labels: one for each text, or the file's column that holds them.
    classes: the names of the model's classes in its order, for labels that are names. By default
        they are numbered in alphabetical order.

    The tokenizer, max_length and pooling default to those saved with the model, and are saved with
    a model that the set calibrates. Iterating gives padded batches of input_ids, attention_mask
    and token_type_ids.
    """

    def __init__(
        self,
        source: PathLike | Iterable[str | Sequence[str]],
        tokenizer: object = None,
        max_length: int | None = None,
        *,
        pooling: str | None = None,
        columns: Column | Sequence[Column] = (),
        labels: Column | Iterable[object] | None = None,
        classes: Sequence[str] = (),
        batch_size: int = 32,
    ) -> None:
        self._settings = TextSettings.given(tokenizer, max_length, pooling)
        self._batch_size = positive(batch_size, "batch_size")
        if isinstance(source, str | os.PathLike):
            wanted = [columns] if isinstance(columns, str | int) else list(columns)
            label_column = labels if isinstance(labels, str | int) else None
            self.texts, cells = read_texts(os.fsdecode(source), wanted, label_column)
        elif columns or isinstance(labels, str | int):
            raise Error("only a file has columns; give labels as one for each text")
        else:
            self.texts, cells = as_texts(source), None
        if labels is not None and not isinstance(labels, str | int):
            cells = ["" if label is None else str(label) for label in labels]
            if len(cells) != len(self.texts):
                raise Error(f"there are {len(self.texts)} texts, but {len(cells)} labels")
        #: Class numbers, with -1 for none; or floats, such as similarities; or None.
        self.labels: Array | None = None
        self.classes = list(classes)
        if cells is not None:
            self.labels, self.classes = _number_labels(cells, classes)

    def __len__(self) -> int:
        return len(self.texts)

    def __iter__(self) -> Iterator[Feed]:
        tokenizer = Tokenizer(self._settings)
        for start in range(0, len(self), self._batch_size):
            yield arrange(tokenizer(self.texts[start : start + self._batch_size]), tokenizer.pad_id)

    def __repr__(self) -> str:
        return f"<TextSet of {len(self)} texts{'' if self.labels is None else ' with labels'}>"


class TextReader:
    """A TextSet in the form that one model takes. A reference may lend its saved settings."""

    def __init__(self, texts: TextSet, model: Model, reference: Model | None = None) -> None:
        settings = texts._settings.completed_by(model.metadata)
        settings = settings.completed_by(reference.metadata if reference else {})
        self._set = texts
        self.tokenizer = Tokenizer(settings, fixed_length(model))
        self._inputs = TextInputs(model, self.tokenizer.pad_id)

    def batches(self, chosen: Sequence[int]) -> Iterator[tuple[Feed, Array | None]]:
        """Each holds texts of one length, so that a sample does not depend on its batch."""
        labels = self._set.labels
        for start in range(0, len(chosen), WINDOW):
            window = chosen[start : start + WINDOW]
            tokens = self.tokenizer([self._set.texts[i] for i in window])
            for batch in self._inputs.batches(tokens, self._set._batch_size, pad=False):
                feed = self._inputs.feed([tokens[i] for i in batch])
                if labels is None or labels.dtype.kind == "f":
                    yield feed, None
                else:
                    yield feed, labels[[window[i] for i in batch]]
