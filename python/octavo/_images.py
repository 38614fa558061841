"""Photos on disk, and how they become tensors."""

from __future__ import annotations

import dataclasses
import json
import operator
import os
import warnings
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import numpy as np

from octavo import _core
from octavo._arrays import Array, PathLike, as_array, as_path


def is_pil_image(value: object) -> bool:
    return hasattr(value, "getexif") and hasattr(value, "convert")


def _pixels_of(image: Any, upright: bool) -> Array:
    from PIL import ImageOps

    image = ImageOps.exif_transpose(image) if upright else image
    if image.mode.startswith("I;16"):
        # As from a file. Pillow would clip at 255.
        return (np.asarray(image) >> 8).astype(np.uint8)
    return np.asarray(image if image.mode in ("L", "RGB") else image.convert("RGB"))


@dataclasses.dataclass(frozen=True)
class Preprocess:
    """Decodes an image, turns it upright, resizes it, then gives (pixel - mean) / std.

    shape: (channels, height, width), with 1 channel for grey and 3 for colour.
    resize: the length that the shorter side is scaled to before a crop; 0 just covers `shape`.
    resize_mode: "crop" takes the centre, "stretch" scales each side on its own, "letterbox" fits
        the image inside, and "none" leaves it at its own size.
    mean, std: one value, or one each for red, green and blue, for pixels from 0 to 255.
    bgr: puts blue first.
    channels_last: gives (height, width, channels).
    exif: applies the rotation that a camera recorded.
    interpolation: "bilinear" or "bicubic", which give the pixels that Pillow's filters do.
    fill: the grey level round a letterbox. YOLO uses 114.
    """

    shape: Sequence[int] = (3, 224, 224)
    resize: int = 0
    resize_mode: Literal["crop", "stretch", "letterbox", "none"] = "crop"
    mean: float | Sequence[float] = 0
    std: float | Sequence[float] = 1
    bgr: bool = False
    channels_last: bool = False
    exif: bool = True
    interpolation: Literal["bilinear", "bicubic"] = "bilinear"
    fill: int = 0

    def __post_init__(self) -> None:
        # Equal settings then compare equal, however they were spelled or stored.
        object.__setattr__(self, "shape", tuple(int(dim) for dim in self.shape))
        object.__setattr__(self, "resize", int(self.resize or 0))
        object.__setattr__(self, "fill", operator.index(self.fill))
        for name in ("mean", "std"):
            values = np.asarray(getattr(self, name), np.float32).ravel()
            object.__setattr__(self, name, tuple(float(str(value)) for value in values))
        if warning := self._native().scale_warning():
            warnings.warn(warning, stacklevel=3)

    @staticmethod
    def from_json(text: str) -> Preprocess:
        return Preprocess(**json.loads(_core.preprocess_from_json(text).to_json()))

    def _native(self) -> _core.Preprocess:
        return _core.preprocess_from_json(json.dumps(dataclasses.asdict(self)))

    def __call__(self, image: object) -> Array:
        """A batch of one, from an image file, its contents, a PIL image or an array.

        An array is uint8, of shape (height, width) or (height, width, channels), with red first.
        """
        if isinstance(image, bytes | bytearray | memoryview):
            return _core.decode_image(bytes(image), self._native())
        if isinstance(image, str | os.PathLike):
            return _core.read_image(as_path(image), self._native())
        if is_pil_image(image):
            image = _pixels_of(image, self.exif)
        return _core.preprocess_pixels(as_array(image, "the image"), self._native())

    def __str__(self) -> str:
        return self._native().describe()


class ImageSet:
    """Images on disk, decoded in parallel. Iterating gives batches; len() counts images.

    `path` is a folder of images, a folder with a folder for each class, a .lst file or a .rec file.
    `root` is where a list's paths start, by default its own folder. `class_names` is a file that
    gives each class folder the number of its line. `skip_bad` leaves out, with a warning, an image
    that cannot be read.
    """

    def __init__(
        self,
        path: PathLike,
        preprocess: Preprocess | None = None,
        *,
        batch_size: int = 16,
        root: PathLike | None = None,
        class_names: PathLike | None = None,
        skip_bad: bool = False,
    ) -> None:
        self.preprocess = preprocess or Preprocess()
        self._batch_size = batch_size
        self._paths = [as_path(given) for given in (path, root, class_names)]
        self._skip_bad = skip_bad
        self._handle = self._index()

    def _index(self) -> _core.ImageSet:
        path, root, class_names = self._paths
        return _core.ImageSet(path, self.preprocess._native(), root, class_names, self._skip_bad)

    @property
    def classes(self) -> list[str]:
        """The names of the class folders, sorted. Empty for other kinds of set."""
        return self._handle.classes()

    def _open(self, options: _core.ReadOptions) -> _core.ImageSource:
        options.batch_size = self._batch_size
        return self._handle.open(options)

    def labelled(self) -> Iterator[tuple[Array, Array | None]]:
        """Batches with their labels, or with None if the set has none."""
        source = self._open(_core.ReadOptions())
        while batch := source.next():
            inputs, labels = batch
            yield next(iter(inputs.values())), labels
        warn_of_skipped(source)

    def __iter__(self) -> Iterator[Array]:
        return (images for images, _ in self.labelled())

    def __len__(self) -> int:
        return self._handle.size()

    def __getstate__(self) -> dict[str, Any]:
        paths = [path and os.path.abspath(path) for path in self._paths]
        return {**self.__dict__, "_paths": paths, "_handle": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._handle = self._index()


def warn_of_skipped(source: _core.DataSource) -> None:
    if isinstance(source, _core.ImageSource) and (skipped := source.skipped()):
        warnings.warn(f"skipped {len(skipped)} images, the first: {skipped[0]}", stacklevel=3)
