"""python -m octavo._fetch_model NAME: fetches a model of the hub for the octavo command.

It writes a .npz file of UTF-8 arrays: "path" and "metadata KEY", or "error" alone.
"""

import sys

from octavo._hub import Repository
from octavo._tokenize_files import answer, as_bytes


def main(name: str) -> None:
    def fetch() -> dict[str, str]:
        repository = Repository.named(name)
        path = repository.model_path()
        return {"path": str(path)} | {f"metadata {k}": v for k, v in repository.metadata().items()}

    answer(lambda: {key: as_bytes(text) for key, text in fetch().items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
