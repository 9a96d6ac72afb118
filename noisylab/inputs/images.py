"""Image files, which are decoded only when a batch asks for them."""

import hashlib
import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image, ImageOps

from noisylab.errors import InputError
from noisylab.inputs.notes import some

MAX_PIXELS = 120_000_000  # above the largest cameras'
MAX_SIDE = 224  # of a network's input, unless data.image_size asks for more
SUFFIXES: tuple[str, ...] = (
    ".jpg",
    ".jpeg",
    ".jfif",
    ".png",
    ".bmp",
    ".gif",
    ".tif",
    ".tiff",
    ".webp",
    ".avif",
    ".ppm",
    ".pgm",
)
SUFFIXES += (".heic", ".heif")  # Pillow cannot read these, and saying so is better than passing them over
SKETCH = 8, 8, 3  # enough to know a picture again after it was scaled or compressed
Shape = tuple[int, ...]  # height, width, channels


@dataclass(frozen=True)
class ImageFiles:
    """Stands in for an array [N, H, W, channels]."""

    paths: np.ndarray  # of bytes, which Ray shares between workers without a copy
    each: Shape = (MAX_SIDE, MAX_SIDE, 3)
    margin: int = 0  # pixels on each edge beyond the network's input, for random crops

    @classmethod
    def at(cls, paths: Iterable[str | Path]) -> ImageFiles:
        return cls(np.array([os.fsencode(path) for path in paths], dtype=bytes))

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, ids: Any) -> ImageFiles:
        return replace(self, paths=self.paths[np.asarray(ids.cpu()) if torch.is_tensor(ids) else ids])

    @property
    def shape(self) -> Shape:
        return len(self), *self.each

    def for_side(self, side: int) -> ImageFiles:
        """Large inputs are cropped from a larger picture, 224 from 256. Small ones are padded, as CIFAR's are."""
        margin = side // 14 if side > 64 else 0
        return replace(self, each=(side + 2 * margin, side + 2 * margin, 3), margin=margin)


Images = np.ndarray | ImageFiles


def pixels(images: Images, shape: Shape | None = None) -> np.ndarray:
    """The images as bytes in memory, scaled and cropped to `shape` (default: their own)."""
    shape = shape or images.shape[1:]
    if isinstance(images, np.ndarray) and images.shape[1:] == shape:
        return images
    out = np.empty((len(images), *shape), np.uint8)

    def fill(place: int) -> None:
        if isinstance(images, np.ndarray):
            out[place] = _fitted(_from_array(images[place]), shape)
            return
        with _opened(images.paths[place]) as image:
            image.draft(None, (max(shape),) * 2)  # JPEG can skip the detail that scaling would discard
            out[place] = _fitted(ImageOps.exif_transpose(image), shape)

    _each(fill, range(len(images)))
    return out


def survey(files: ImageFiles) -> tuple[int, np.ndarray]:
    """Decode every file, and refuse those that are no whole images. Returns the typical shorter side, and sketches."""

    def look(path: bytes) -> tuple[int, np.ndarray] | InputError:
        try:
            with _opened(path) as image:
                side = min(image.size)
                image.draft(None, (64, 64))
                return side, _fitted(ImageOps.exif_transpose(image), SKETCH)
        except InputError as error:
            return error

    found = _each(look, files.paths)
    if unread := [place for place, result in enumerate(found) if isinstance(result, InputError)]:
        others = some((os.fsdecode(files.paths[place]) for place in unread[1:]), 20)
        raise InputError(f"{found[unread[0]]}" + (f" These cannot be read either: {others}." if others else ""))
    sides, sketches = zip(*found, strict=True)  # type: ignore[misc]
    return int(np.median(sides)), np.stack(sketches)


def thumbnails(images: Images, side: int) -> list[bytes]:
    """Each whole image as a JPEG file, no larger than that."""

    def shrunk(image: Image.Image) -> bytes:
        image = _opaque(image).convert("RGB")
        image.thumbnail((side, side))
        image.save(content := io.BytesIO(), "jpeg", quality=85)
        return content.getvalue()

    def thumbnail(place: int) -> bytes:
        if isinstance(images, np.ndarray):
            return shrunk(_from_array(images[place]))
        with _opened(images.paths[place]) as image:
            image.draft(None, (side, side))
            return shrunk(ImageOps.exif_transpose(image))

    return _each(thumbnail, range(len(images)))


def fingerprints(images: Images) -> list[bytes]:
    """A hash of each image's content."""
    if isinstance(images, np.ndarray):
        return [hashlib.sha256(repr(image.shape).encode() + image.tobytes()).digest() for image in images]
    return _each(lambda path: hashlib.sha256(Path(os.fsdecode(path)).read_bytes()).digest(), images.paths)


def _each[Found](work: Callable[[Any], Found], items: Sequence | np.ndarray) -> list[Found]:
    """Pillow and hashlib release the GIL, so threads use as many cores as torch may."""
    threads = torch.get_num_threads()
    size = min(len(items) // threads + 1, 256)
    with (
        warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),  # we have our own limit
        ThreadPoolExecutor(threads) as pool,
    ):
        parts = pool.map(lambda start: [*map(work, items[start : start + size])], range(0, len(items), size))
        return [found for part in parts for found in part]


@contextmanager
def _opened(path: bytes) -> Iterator[Image.Image]:
    name = os.fsdecode(path)
    try:
        with Image.open(name) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise InputError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels. Scale it down.") from None
    except (OSError, SyntaxError, ValueError) as error:
        cause = "its format is not known" if isinstance(error, Image.UnidentifiedImageError) else error
        raise InputError(f"Cannot read the image {name}: {cause}. Save it as JPEG or PNG, or remove it.") from None


def _from_array(image: np.ndarray) -> Image.Image:
    return Image.fromarray(image[..., 0 if image.shape[2] == 1 else slice(3)])


def _opaque(image: Image.Image) -> Image.Image:
    """With eight bits per channel, and on white."""
    if image.mode.startswith(("I", "F")):  # Pillow would clip these at 255
        values = np.asarray(image, np.float32)
        white = 65535 if image.mode.startswith("I;16") or values.max() > 255 else 255 if values.max() > 1 else 1
        image = Image.fromarray(np.rint(values.clip(0, white) * (255 / white)).astype(np.uint8))
    if image.has_transparency_data:  # what lies under a transparent pixel is arbitrary
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image


def _fitted(image: Image.Image, shape: Shape) -> np.ndarray:
    image = _opaque(image).convert("L" if shape[2] == 1 else "RGB")
    return np.asarray(ImageOps.fit(image, (shape[1], shape[0]), Image.Resampling.BICUBIC)).reshape(shape)
