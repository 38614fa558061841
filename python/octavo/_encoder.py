"""From texts to vectors."""

from __future__ import annotations

import functools
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from octavo._arrays import Array
from octavo._core import Error
from octavo._model import Model, handle_of
from octavo._progress import Progress, reporting
from octavo._session import Session
from octavo._text_inputs import TextInputs, fixed_length
from octavo._text_set import WINDOW, as_texts
from octavo._tokenizer import TextSettings, Tokenizer, Tokens, positive

_SCORES_NAME = re.compile("logit|score|prob", re.IGNORECASE)
#: A shorter vector is taken for class scores.
_NARROWEST_EMBEDDING = 8


def _pooled(vectors: Array, pooling: str) -> Array:
    """Of one text's real tokens."""
    if pooling == "none":
        return vectors.copy()
    if len(vectors) == 0:
        return np.zeros(vectors.shape[1:], np.float32)
    if pooling in ("cls", "last"):
        return np.array(vectors[0 if pooling == "cls" else -1])
    return np.asarray(vectors.mean(0) if pooling == "mean" else vectors.max(0))


def _unit(vectors: Array) -> Array:
    lengths = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return np.asarray(vectors / np.where(lengths > 0, lengths, 1), np.float32)


class Encoder:
    """Tokenizes texts, runs a model on them, and gives a vector for each.

    tokenizer, max_length, pooling: as for TextSet, and by default those saved with the model. An
        output with one vector for each text is not pooled. Otherwise the default is "mean".
    normalize: scales each vector to length 1. By default it does, except for class scores: an
        output that is named as logits, scores or probabilities, or has fewer than 8 entries.
    output: the name of the value to take, by default the model's first output.
    threads: 0 takes every core.

    Many threads may use one at once.
    """

    def __init__(
        self,
        model: Model,
        tokenizer: object = None,
        max_length: int | None = None,
        *,
        pooling: str | None = None,
        normalize: bool | None = None,
        output: str | None = None,
        batch_size: int = 32,
        threads: int | None = 0,
    ) -> None:
        saved = handle_of(model).metadata()
        settings = TextSettings.given(tokenizer, max_length, pooling).completed_by(saved)
        self._tokenizer = Tokenizer(settings, fixed_length(model))
        for key, text in self._tokenizer.metadata.items():
            model = model.with_metadata(key, text)
        #: With this encoder's tokenizer, max_length and pooling, which saving it keeps.
        self.model = model
        if output is not None:
            model = model.with_outputs(output)
        self._output = model.outputs[0]
        self._inputs = TextInputs(model, self._tokenizer.pad_id)
        self._session = Session(model, threads)
        self._normalize = normalize
        self._batch_size = positive(batch_size, "batch_size")
        self._options = {
            "normalize": normalize,
            "output": output,
            "batch_size": batch_size,
            "threads": threads,
        }

    def encode(
        self,
        texts: str | Iterable[str | Sequence[str]],
        *,
        batch_size: int | None = None,
        progress: Progress = None,
    ) -> Any:
        """A float32 row for each string or pair, in their order, or one vector for one string.

        Under pooling="none" it is a list, with an array of each text's token vectors.
        """
        if isinstance(texts, str):
            return self.encode([texts], progress=progress)[0]
        size = self._batch_size if batch_size is None else positive(batch_size, "batch_size")
        given = as_texts(texts)
        # Only a run tells for sure how long the vectors are.
        work = given or [""]
        rows: list[Any] = [None] * len(work)
        window, done = size * max(WINDOW // size, 64), 0
        with reporting(progress) as tell:
            for start in range(0, len(work), window):
                tokens = self._tokenizer(work[start : start + window])
                for batch in self._inputs.batches(tokens, self._inputs.rows or size, pad=True):
                    for i, row in zip(batch, self._run([tokens[i] for i in batch]), strict=True):
                        rows[start + i] = row
                    done += len(batch)
                    tell("encoding", min(done, len(given)), len(given))
        is_ragged = rows[0].ndim > 1 and self._tokenizer.pooling == "none"
        return (rows if is_ragged else np.stack(rows))[: len(given)]

    def _run(self, batch: list[Tokens]) -> list[Array]:
        filled = batch + batch[-1:] * ((self._inputs.rows or 0) - len(batch))
        length = self._inputs.length or max(len(batch[0].ids), 1)
        try:
            result = self._session.run(self._inputs.feed(filled))[0].astype(np.float32, copy=False)
        except Error as error:
            raise Error(
                f"the model fails on texts of {length} tokens; check that the tokenizer is its "
                f"own, and that it takes a max_length of {self._tokenizer.max_length}: {error}"
            ) from None
        if result.shape[:1] != (len(filled),):
            raise Error(
                f"the output {self._output.name!r} has the shape {result.shape} for "
                f"{len(filled)} texts; choose one with a row for each as output="
            )
        if self._has_token_axis(result, length):
            result, pooling = np.atleast_3d(result), self._tokenizer.pooling
            rows = [_pooled(y[: len(t.ids)], pooling) for y, t in zip(result, batch, strict=False)]
        else:
            rows = list(result.reshape(len(filled), -1)[: len(batch)].copy())
        normalize = self._normalize
        if normalize is None:
            is_narrow = rows[0].shape[-1] < _NARROWEST_EMBEDDING
            normalize = not is_narrow and not _SCORES_NAME.search(self._output.name)
        return [_unit(row) for row in rows] if normalize else rows

    def _has_token_axis(self, result: Array, length: int) -> bool:
        declared = self._output.shape
        is_open = declared is not None and len(declared) == 2 and (declared[1] or -1) < 0
        return result.shape[1:2] == (length,) and (result.ndim > 2 or is_open)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(Encoder, **self._options), (self.model,)  # type: ignore[arg-type]
