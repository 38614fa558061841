"""Models on the Hugging Face hub, by the name hf://OWNER/NAME[/FILE][@REVISION].

Only data files are fetched, and nothing of a repository is ever run.
"""

from __future__ import annotations

import dataclasses
import json
import posixpath
import re
from pathlib import Path
from typing import Any

from octavo._core import PREPROCESS_KEY, Error
from octavo._hub_settings import preprocess_of, text_settings_of

_NAME = re.compile(r"hf://(?P<repository>[^/@]+/[^/@]+)(?:/(?P<file>[^@]*))?(?:@(?P<revision>.+))?")
_USUAL_FILES = ("onnx/model.onnx", "model.onnx")


def is_hub_name(name: object) -> bool:
    return isinstance(name, str) and name.startswith("hf://")


def _client() -> Any:
    try:
        import huggingface_hub.constants
        import huggingface_hub.errors
    except ImportError:
        raise Error("a hub name needs huggingface_hub: pip install 'octavo[hub]'") from None
    return huggingface_hub


def _status_of(error: BaseException) -> int | None:
    return getattr(getattr(error, "response", None), "status_code", None)


def _one_line(error: BaseException) -> str:
    return " ".join(str(error).split())


@dataclasses.dataclass(frozen=True)
class Repository:
    #: As the user wrote it.
    name: str
    repository: str
    file: str | None
    revision: str | None

    @staticmethod
    def named(name: str) -> Repository:
        parts = _NAME.fullmatch(name)
        if parts is None or ".." in (parts["file"] or "").split("/"):
            raise Error(f"{name}: a hub name is hf://OWNER/NAME[/FILE][@REVISION]")
        return Repository(name, **parts.groupdict())

    def fetch(self, file: str) -> Path | None:
        """None if the repository has no such file, or if the cache has none while offline."""
        hub = _client()
        try:
            return Path(hub.hf_hub_download(self.repository, file, revision=self.revision))
        except (hub.errors.EntryNotFoundError, OSError, ValueError) as error:
            cause = error.__cause__ or error
            # A mirror may say no more than 404.
            is_absent = 404 in (_status_of(error), _status_of(cause))
            if isinstance(error, hub.errors.LocalEntryNotFoundError):
                # Going on without a file that may exist would give other settings in silence.
                known = hub.try_to_load_from_cache(self.repository, file, revision=self.revision)
                is_absent |= known is not None or hub.constants.HF_HUB_OFFLINE
            elif not isinstance(error, hub.errors.EntryNotFoundError):
                is_absent, cause = False, error
            if is_absent:
                return None
            raise Error(f"{self.name}: cannot fetch {file}: {_one_line(cause)}") from None

    def fetch_setting(self, file: str) -> Path | None:
        """From beside the named file, or else from the top."""
        folder = posixpath.dirname(self.file or "")
        return (self.fetch(f"{folder}/{file}") if folder else None) or self.fetch(file)

    def read_setting(self, file: str) -> dict[str, Any]:
        path = self.fetch_setting(file)
        try:
            fields = {} if path is None else json.loads(path.read_bytes())
        except ValueError as error:
            raise Error(f"{self.name}: {file} is not JSON: {error}") from None
        if not isinstance(fields, dict):
            raise Error(f"{self.name}: {file} does not hold a JSON object")
        return fields

    def _only_onnx_file(self) -> str:
        hub = _client()
        if hub.constants.HF_HUB_OFFLINE:
            raise Error(f"{self.name} is not in the cache, and HF_HUB_OFFLINE is set")
        try:
            files = hub.list_repo_files(self.repository, revision=self.revision)
        except (OSError, ValueError) as error:
            raise Error(f"{self.name}: cannot list its files: {_one_line(error)}") from None
        found: list[str] = [file for file in files if file.endswith(".onnx")]
        if not found:
            raise Error(
                f"{self.name} has no ONNX file; load it in PyTorch, and use octavo.from_torch"
            )
        if len(found) > 1:
            raise Error(f"{self.name} has several ONNX files; name one of {', '.join(found[:10])}")
        return found[0]

    def model_path(self) -> Path:
        """The ONNX file, with its weights beside it."""
        for file in [self.file] if self.file else _USUAL_FILES:
            if path := self.fetch(file):
                break
        else:
            file = self.file or self._only_onnx_file()
            if not (path := self.fetch(file)):
                offline = " in the cache" if _client().constants.HF_HUB_OFFLINE else ""
                raise Error(f"{self.name}: there is no file {file}{offline}")
        for suffix in ("_data", ".data"):
            if self.fetch(file + suffix):
                break
        return path

    def metadata(self) -> dict[str, str]:
        """Its preprocessing, or its tokenizer and pooling, as a model saves them."""
        from octavo._tokenizer import TEXT_KEY, TOKENIZER_KEY  # It takes hub names too.

        found = {}
        try:
            if preprocess := preprocess_of(self.read_setting):
                found[PREPROCESS_KEY] = preprocess._native().to_json()
            if tokenizer := self.fetch_setting("tokenizer.json"):
                found[TOKENIZER_KEY] = tokenizer.read_text(encoding="utf-8-sig")
                found[TEXT_KEY] = json.dumps(text_settings_of(self.read_setting))
        except (ArithmeticError, LookupError, TypeError, ValueError) as error:
            raise Error(f"{self.name}: its settings cannot be understood: {error!r}") from None
        return found
