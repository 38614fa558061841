"""Lets pip build the wheel from a checkout, by the same steps as ./run wheel."""

from __future__ import annotations

from pathlib import Path

from tools.wheel import make_wheel


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return make_wheel(Path(wheel_directory)).name
