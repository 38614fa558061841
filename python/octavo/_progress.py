"""The progress bar of long work."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

Callback = Callable[[str, int, int], None]
Progress = bool | Callback | None

_QUIET_SECONDS = 0.3
_REDRAW_SECONDS = 0.1
_WIDTH = 30


class _Bar:
    def __init__(self, delay: float) -> None:
        self._next_draw = time.monotonic() + delay
        self._drawn = 0

    def __call__(self, stage: str, done: int, total: int) -> None:
        if time.monotonic() < self._next_draw:
            return
        self._next_draw = time.monotonic() + _REDRAW_SECONDS
        filled = "#" * (_WIDTH * min(done, total) // max(total, 1))
        self._draw(f"{stage} [{filled:{_WIDTH}}] {done}/{total}" if total else f"{stage} {done}")

    def _draw(self, line: str) -> None:
        print(f"\r{line:{self._drawn}}\r", end="", file=sys.stderr, flush=True)
        self._drawn = len(line)

    def clear(self) -> None:
        if self._drawn:
            self._draw("")


def _someone_watches() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


@contextlib.contextmanager
def reporting(progress: Progress) -> Iterator[Callback]:
    """Always a Python function, even a silent one: Ctrl-C takes effect when it is called."""
    if callable(progress):
        tell = progress

        def forward(stage: str, done: int, total: int) -> None:
            tell(stage, done, total)

        yield forward
    elif progress or (progress is None and _someone_watches()):
        bar = _Bar(0 if progress else _QUIET_SECONDS)
        try:
            yield bar
        finally:
            bar.clear()
    else:
        yield lambda stage, done, total: None
