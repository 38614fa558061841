"""A tokenizer with the settings that are saved beside it in a model."""

from __future__ import annotations

import dataclasses
import functools
import json
import operator
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from octavo._core import Error
from octavo._hub import Repository, is_hub_name
from octavo._text_files import Text

# src/data/text_settings.h has the same keys.
TOKENIZER_KEY = "octavo.tokenizer"
TEXT_KEY = "octavo.text"

POOLINGS = ("mean", "cls", "last", "max", "none")
#: What BERT and most of its heirs have positions for.
_USUAL_MAX_LENGTH = 512


@dataclasses.dataclass(frozen=True)
class Tokens:
    """Of one text or pair, without padding."""

    ids: list[int]
    types: list[int]


def _parse(definition: str, origin: str) -> Any:
    try:
        import tokenizers
    except ImportError:
        raise Error(
            "text needs Hugging Face's tokenizers package: pip install 'octavo[text]', "
            "or pip install tokenizers"
        ) from None
    try:
        return tokenizers.Tokenizer.from_str(definition)
    except Exception as error:  # The library has no narrower type.
        raise Error(f"{origin} is not a tokenizer.json: {error}") from None


def _read(tokenizer: Any) -> Any:
    """A copy, so that the caller's own keeps its padding and truncation."""
    if is_hub_name(tokenizer):
        repository = Repository.named(tokenizer)
        if not (tokenizer := repository.fetch(repository.file or "tokenizer.json")):
            raise Error(f"{repository.name}: there is no {repository.file or 'tokenizer.json'}")
    if isinstance(tokenizer, str | os.PathLike):
        path = Path(tokenizer)
        path = path / "tokenizer.json" if path.is_dir() else path
        try:
            return _parse(path.read_text(encoding="utf-8-sig"), str(path))
        except OSError as error:
            raise Error(f"cannot read the tokenizer {path}: {error.strerror}") from None
        except UnicodeDecodeError:
            raise Error(f"{path} is not a tokenizer.json: it is not UTF-8 text") from None
    backend = getattr(tokenizer, "backend_tokenizer", tokenizer)
    if not hasattr(backend, "to_str"):
        kind = type(tokenizer).__name__
        raise Error(f"a tokenizer is a tokenizer.json or a tokenizers.Tokenizer, not {kind}")
    return _parse(backend.to_str(), "the tokenizer")


def positive(number: Any, what: str) -> int:
    if not hasattr(number, "__index__") or number <= 0:
        raise Error(f"{what} must be a positive integer, not {number!r}")
    return operator.index(number)


@dataclasses.dataclass(frozen=True)
class TextSettings:
    """None leaves a setting to the model, or else to the default."""

    #: The contents of a tokenizer.json.
    tokenizer: str | None = None
    max_length: int | None = None
    pooling: str | None = None

    def __post_init__(self) -> None:
        if self.max_length is not None:
            object.__setattr__(self, "max_length", positive(self.max_length, "max_length"))
        if self.pooling not in (None, *POOLINGS):
            raise Error(f"pooling is one of {', '.join(POOLINGS)}, not {self.pooling!r}")

    @staticmethod
    def given(tokenizer: object, max_length: int | None, pooling: str | None) -> TextSettings:
        definition = None if tokenizer is None else _read(tokenizer).to_str()
        return TextSettings(definition, max_length, pooling)

    def completed_by(self, metadata: Mapping[str, str]) -> TextSettings:
        try:
            fields = json.loads(metadata.get(TEXT_KEY, "{}"))
            max_length, pooling = fields.get("max_length"), fields.get("pooling")
        except (ValueError, AttributeError) as error:
            raise Error(f"the model's text settings are damaged: {error}") from None
        return TextSettings(
            self.tokenizer or metadata.get(TOKENIZER_KEY),
            self.max_length or max_length,
            self.pooling or pooling,
        )


class Tokenizer:
    """Truncates, and leaves padding to whoever makes the batches."""

    def __init__(self, settings: TextSettings, fixed_length: int | None = None) -> None:
        if settings.tokenizer is None:
            raise Error(
                "no tokenizer is saved with the model; give its tokenizer.json as tokenizer= "
                "or --tokenizer"
            )
        self._definition = settings.tokenizer
        self._backend = backend = _parse(settings.tokenizer, "the model's tokenizer")
        truncation = backend.truncation or {}
        own_length = fixed_length or truncation.get("max_length", _USUAL_MAX_LENGTH)
        self.max_length: int = settings.max_length or own_length
        self.max_length = min(self.max_length, fixed_length or self.max_length)
        self.pooling = settings.pooling or POOLINGS[0]
        self.pad_id = self._find_pad_id()
        backend.no_padding()
        self._require_room(is_pair=False)
        backend.enable_truncation(self.max_length, direction=truncation.get("direction", "right"))

    def _find_pad_id(self) -> int:
        ids = [self._backend.token_to_id(token) for token in ("[PAD]", "<pad>")]
        ids.append((self._backend.padding or {}).get("pad_id", 0))
        return int(next(each for each in ids if each is not None))

    def _require_room(self, is_pair: bool) -> None:
        special = self._backend.num_special_tokens_to_add(is_pair)
        if self.max_length <= special:
            raise Error(
                f"a max_length of {self.max_length} leaves no room beside the tokenizer's "
                f"{special} special tokens"
            )

    @functools.cached_property
    def metadata(self) -> dict[str, str]:
        settings = {"max_length": self.max_length, "pooling": self.pooling}
        return {TOKENIZER_KEY: self._definition, TEXT_KEY: json.dumps(settings)}

    def __call__(self, texts: Sequence[Text]) -> list[Tokens]:
        if any(isinstance(text, tuple) for text in texts):
            self._require_room(is_pair=True)
        try:
            encodings = self._backend.encode_batch(texts)
        except Exception as error:  # The library has no narrower type.
            raise Error(f"the tokenizer failed: {error}") from None
        return [Tokens(encoding.ids, encoding.type_ids) for encoding in encodings]
