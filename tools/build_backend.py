"""Lets pip build from a checkout or a source distribution, by the same steps as ./run wheel."""

from __future__ import annotations

from pathlib import Path

from tools.distributions import make_sdist, make_wheel


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return make_wheel(Path(wheel_directory)).name


def build_editable(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    return make_wheel(Path(wheel_directory), editable=True).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    return make_sdist(Path(sdist_directory)).name
