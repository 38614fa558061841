"""Lays repositories out as huggingface_hub's cache holds them, for use in its offline mode."""

import json

import huggingface_hub.constants

COMMIT = "0" * 40


def go_offline(monkeypatch, cache):
    """For this process, and for those that it starts."""
    for name, value in {"HF_HUB_CACHE": str(cache), "HF_HUB_OFFLINE": True}.items():
        monkeypatch.setattr(huggingface_hub.constants, name, value)
        monkeypatch.setenv(name, str(value))


def add_repository(cache, name, files, revision="main", commit=COMMIT):
    """Each file is JSON fields, or anything with a `save`."""
    folder = cache / f"models--{name.replace('/', '--')}"
    (folder / "refs").mkdir(parents=True, exist_ok=True)
    (folder / "refs" / revision).write_text(commit)
    for file, contents in files.items():
        path = folder / "snapshots" / commit / file
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(contents, dict):
            path.write_text(json.dumps(contents))
        else:
            contents.save(str(path))
