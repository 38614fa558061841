"""Which of a model's inputs takes the ids, the mask and the rest, and batches in that form."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from octavo._arrays import Array
from octavo._core import Error, ValueSummary
from octavo._model import Model
from octavo._session import Session
from octavo._tokenizer import Tokens

Feed = dict[str, Array]

#: Names that leave no doubt. "padding_mask" is not one: libraries differ on what its 1 means.
_ROLES_BY_NAME = {
    "types": re.compile("type|segment"),
    "positions": re.compile("position"),
    "mask": re.compile("(attention|input)_?mask"),
    "length": re.compile("length"),
    "ids": re.compile("(input|token|word)_?ids"),
}
_MASK_ROLES = ("mask", "inverted mask", "added mask", "length")
_USUAL_INPUTS = {"input_ids": "ids", "attention_mask": "mask", "token_type_ids": "types"}
_MOST_INPUTS = 4


def arrange(
    batch: Sequence[Tokens],
    pad_id: int,
    roles: Mapping[str, str] = _USUAL_INPUTS,
    length: int | None = None,
) -> Feed:
    """Pads on the right, where padding moves no token's position."""
    counts = np.array([len(tokens.ids) for tokens in batch], np.int64)
    places = np.arange(length or max(int(counts.max()), 1), dtype=np.int64)
    real = places < counts[:, None]
    ids, types = np.full(real.shape, pad_id, np.int64), np.zeros(real.shape, np.int64)
    ids[real] = [each for tokens in batch for each in tokens.ids]
    types[real] = [each for tokens in batch for each in tokens.types]
    arrays: Feed = {
        "ids": ids,
        "types": types,
        "positions": np.tile(places, (len(batch), 1)),
        "mask": real.astype(np.int64),
        "inverted mask": (~real).astype(np.int64),
        "added mask": np.where(real, 0, -1e4).astype(np.float32),
        "length": counts,
    }
    return {name: arrays[role] for name, role in roles.items()}


def _fixed(inputs: Sequence[ValueSummary], axis: int) -> int | None:
    shapes = (value.shape for value in inputs if value.shape and len(value.shape) == 2)
    return next((size for shape in shapes if (size := shape[axis] or 0) > 0), None)


def fixed_length(model: Model) -> int | None:
    return _fixed(model.inputs, 1)


class TextInputs:
    """Goes by the inputs' names where they are the usual ones, and otherwise tries the model."""

    def __init__(self, model: Model, pad_id: int) -> None:
        inputs = model.inputs
        self._pad_id = pad_id
        self._types = {value.name: value.dtype for value in inputs}
        self.rows, self.length = _fixed(inputs, 0), _fixed(inputs, 1)
        self._roles = self._find_roles(model)

    def _find_roles(self, model: Model) -> dict[str, str]:
        names = list(self._types)
        named = {}
        for name in names:
            matches = (role for role, form in _ROLES_BY_NAME.items() if form.search(name.lower()))
            if role := next(matches, None):
                named[name] = role
        unknown = [name for name in names if name not in named]
        free = [role for role in ("ids", *_MASK_ROLES, "types") if role not in named.values()]
        takes_ids = any(value.shape is None or len(value.shape) == 2 for value in model.inputs)
        if takes_ids and len(names) <= _MOST_INPUTS and len(set(named.values())) == len(named):
            if len(unknown) == ("ids" in free):
                return named | dict.fromkeys(unknown, "ids")
            session = Session(model, threads=1)
            for guess in itertools.permutations(free, len(unknown)):
                roles = named | dict(zip(unknown, guess, strict=True))
                masks = sum(role in _MASK_ROLES for role in roles.values())
                if "ids" in roles.values() and masks == 1 and self._ignores_padding(session, roles):
                    return roles
        raise Error(
            f"cannot feed text to a model that takes {', '.join(map(repr, names))}; expected token "
            "ids of shape (batch, tokens), and perhaps a mask, token types and positions"
        )

    def _ignores_padding(self, session: Session, roles: Mapping[str, str]) -> bool:
        length, real = self.length or 7, 3

        def outputs(ids: list[int], pad_id: int) -> Array:
            batch = [Tokens(ids, [0] * real)] * (self.rows or 1)
            results = session.run(self._typed(arrange(batch, pad_id, roles, length)))
            kept = (y[:, :real] if y.shape[1:2] == (length,) else y for y in results)
            return np.concatenate([y.ravel() for y in kept]).astype(np.float64)

        try:
            plain = outputs([2, 3, 4], self._pad_id)
            leak = np.linalg.norm(outputs([2, 3, 4], 5) - plain)
            return bool(leak < 0.03 * np.linalg.norm(outputs([2, 5, 4], self._pad_id) - plain))
        except (Error, ValueError):
            return False

    def _typed(self, feed: Feed) -> Feed:
        return {name: array.astype(self._types[name], copy=False) for name, array in feed.items()}

    def feed(self, batch: Sequence[Tokens]) -> Feed:
        return self._typed(arrange(batch, self._pad_id, self._roles, self.length))

    def batches(self, texts: Sequence[Tokens], size: int, pad: bool) -> Iterator[list[int]]:
        """The numbers of the texts, longest first. A model without a mask gets no padding."""
        pad = bool(self.length) or (pad and any(r in _MASK_ROLES for r in self._roles.values()))
        order = sorted(range(len(texts)), key=lambda i: -len(texts[i].ids))
        for _, group in itertools.groupby(order, lambda i: pad or len(texts[i].ids)):
            while batch := list(itertools.islice(group, size)):  # noqa: B031
                yield batch
