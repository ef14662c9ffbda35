"""Python's pictures, texts and arrays as the C API's inputs. Neither Pillow nor torch is ever imported."""

import os
import sys
from collections.abc import Mapping, Set
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _c
from ._c import CImage, CInput, CText, c_string

Floats: TypeAlias = NDArray[np.float32]
ArrayLike: TypeAlias = Any  # a NumPy array, a CPU torch tensor or nested lists
Picture: TypeAlias = Any  # a path, a file's bytes, a PIL image, or an array of uint8 or of floats
Column: TypeAlias = Any  # a sequence or an array, with one entry an item

MAX_CHANNELS = 4
EXIF_ORIENTATION = 0x0112
UPRIGHT = {
    2: "FLIP_LEFT_RIGHT",
    3: "ROTATE_180",
    4: "FLIP_TOP_BOTTOM",
    5: "TRANSPOSE",
    6: "ROTATE_270",
    7: "TRANSVERSE",
    8: "ROTATE_90",
}


def as_array(value: ArrayLike) -> NDArray[Any]:
    if hasattr(value, "detach"):  # torch, whose bfloat16 NumPy lacks
        value = (value.float() if value.is_floating_point() else value).detach().numpy()
    return np.asarray(value)


def as_floats(name: str, value: ArrayLike) -> Floats:
    """Copies only what is not yet packed float32."""
    array = as_array(value)
    if array.dtype.kind != "f":
        raise TypeError(f"{name} must hold floats, not {array.dtype}")
    return np.require(array, np.float32, ["C", "A"])


def _is_pil(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def _column(name: str, column: Column, rank: int) -> list[Any]:
    """The items of one argument. An array of numbers must have `rank` axes, the first being the batch."""
    if isinstance(column, str | bytes | bytearray | memoryview | os.PathLike) or _is_pil(column):
        raise TypeError(f"{name} is a sequence with one entry an item: write {name}=[...] for a single one")
    if isinstance(column, Mapping | Set):
        raise TypeError(f"{name} must be a sequence, not a {type(column).__name__}")
    if hasattr(column, "__array__"):
        column = as_array(column)
        if column.dtype.kind in "biuf" and column.ndim != rank:
            raise ValueError(
                f"{name} has the shape {column.shape}, but a batch has {rank} axes: "
                f"write {name}=[array] for a single item"
            )
    return list(column)


def batch_items(images: Column, tokens: Column, texts: Column) -> list[tuple[Any, ...]]:
    """An (image, tokens, text) for each item, with None for what is not given."""
    arguments = {"images": (images, 4), "tokens": (tokens, 2), "texts": (texts, 1)}
    given = {name: _column(name, *each) for name, each in arguments.items() if each[0] is not None}
    if not given:
        raise TypeError("give images, tokens or texts")
    count = max(map(len, given.values()))
    if any(len(column) != count for column in given.values()):
        lengths = " and ".join(f"{len(column)} {name}" for name, column in given.items())
        raise ValueError(f"the batch has {lengths}")
    return list(zip(*(given.get(name, [None] * count) for name in arguments), strict=True))


def _pil_pixels(image: Picture, exif: bool) -> NDArray[Any]:
    """The pixels that the library's own decoder would get from the image's file."""
    image.load()
    if exif and (turn := UPRIGHT.get(image.getexif().get(EXIF_ORIENTATION))):
        image = image.transpose(sys.modules["PIL.Image"].Transpose[turn])
    if image.mode.startswith("I;16"):
        high_bytes: NDArray[np.uint8] = (np.asarray(image) >> 8).astype(np.uint8)
        return high_bytes[:, :, None]
    if image.mode in ("1", "P", "PA", "CMYK", "YCbCr", "HSV", "RGBX"):
        image = image.convert("RGBA" if image.mode == "P" else "RGB")
    if image.mode not in ("L", "LA", "RGB", "RGBA"):
        raise ValueError(f"a PIL image in mode {image.mode} has no agreed 8-bit colours: convert it to RGB")
    return np.atleast_3d(np.asarray(image))


def _channels_last(pixels: NDArray[Any]) -> NDArray[Any]:
    if pixels.ndim == 2 and min(pixels.shape) > MAX_CHANNELS:
        return pixels[:, :, None]
    if pixels.ndim == 3 and pixels.shape[2] <= MAX_CHANNELS < pixels.shape[0]:
        return pixels
    if pixels.ndim == 3 and pixels.shape[0] <= MAX_CHANNELS < pixels.shape[2]:
        return pixels.transpose(1, 2, 0)
    raise ValueError(
        f"can't tell the channels of uint8 pixels of shape {pixels.shape}: expected (H, W), (H, W, C) or "
        f"(C, H, W), with C up to {MAX_CHANNELS} and longer sides; give a thinner picture as a PIL image"
    )


class Inputs:
    """Makes mmt_inputs, and keeps alive the arrays that they point into."""

    def __init__(self, exif: bool, truncate: bool) -> None:
        self._exif, self._truncate = exif, truncate
        self._arrays: list[NDArray[Any]] = []

    def make(self, image: Picture, tokens: ArrayLike, text: str | None) -> CInput:
        if tokens is not None and text is not None:
            raise ValueError("give tokens or a text, not both")
        return CInput(self._image(image), self._text(text) if tokens is None else self._tokens(tokens))

    def _address(self, array: NDArray[Any]) -> int:
        self._arrays.append(array)
        return array.ctypes.data

    def _image(self, image: Picture) -> CImage:
        if image is None:
            return CImage()
        if isinstance(image, str | os.PathLike):
            return CImage(_c.IMAGE_FILE, c_string(image))
        if isinstance(image, bytes | bytearray | memoryview):
            content = bytes(image)
            return CImage(_c.IMAGE_BYTES, content, len(content))
        if _is_pil(image):
            return self._pixels(_pil_pixels(image, self._exif))
        if not hasattr(image, "__array__"):
            raise TypeError(
                f"a picture is a path, bytes, a PIL image or an array, not {type(image).__name__}"
            )
        array = as_array(image)
        return self._pixels(_channels_last(array)) if array.dtype == np.uint8 else self._ready(array)

    def _pixels(self, pixels: NDArray[Any]) -> CImage:
        height, width, channels = pixels.shape
        stride = pixels.strides[0]
        if stride < width * channels or not pixels[:1].flags.c_contiguous:
            pixels, stride = np.ascontiguousarray(pixels), width * channels
        return CImage(_c.IMAGE_PIXELS, self._address(pixels), 0, width, height, channels, stride)

    def _ready(self, array: NDArray[Any]) -> CImage:
        values = as_floats("a picture that is not uint8", array)
        if values.ndim != 3 and (values.ndim != 4 or len(values) != 1):
            raise ValueError(f"ready pixels have the shape (C, H, W) or (1, C, H, W), not {values.shape}")
        channels, height, width = values.shape[-3:]
        return CImage(_c.IMAGE_FLOATS, self._address(values), 0, width, height, channels)

    def _text(self, text: str | None) -> CText:
        if text is None:
            return CText()
        if not isinstance(text, str):
            raise TypeError(f"a text is a str, not {type(text).__name__}; ids go in tokens")
        utf8 = text.encode()
        return CText(_c.TEXT_UTF8, utf8, len(utf8), self._truncate)

    def _tokens(self, tokens: ArrayLike) -> CText:
        if isinstance(tokens, os.PathLike):
            return CText(_c.TEXT_TOKEN_FILE, c_string(tokens), 0, self._truncate)
        given = as_array(tokens)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise TypeError(f"an item's tokens are a sequence of integers or a Path, not {tokens!r:.60}")
        ids = np.require(given, np.int32, ["C", "A"])
        if ids is not given and (wrapped := given[ids != given]).size:
            raise ValueError(f"id {wrapped[0]} is outside the model's vocabulary")
        return CText(_c.TEXT_IDS, self._address(ids), len(ids), self._truncate)
