"""Python's pictures, texts and arrays as the C API's inputs. Neither Pillow nor torch is ever imported.

A forward pass pushes the interpreter out of the CPU's caches, so each step between two passes runs cold.
NumPy arrays therefore take the shortest way.
"""

import io
import json
import os
import struct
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

TOKENIZER_KEYS = ("input_ids", "attention_mask")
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
    if type(value) is np.ndarray:
        return value
    if hasattr(value, "detach"):  # torch, whose bfloat16 NumPy lacks
        value = (value.float() if value.is_floating_point() else value).detach().numpy()
    return np.asarray(value)


def as_floats(name: str, value: ArrayLike) -> Floats:
    """Copies only what is not yet packed float32."""
    array = as_array(value)
    if array.dtype.kind != "f":
        raise TypeError(f"{name} must hold floats, not {array.dtype}")
    flags = array.flags
    return (
        array
        if array.dtype == np.float32 and flags.c_contiguous and flags.aligned
        else array.astype("f", "C")
    )


def _is_pil(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("PIL.Image"), "Image", ()))


def _column(name: str, column: Column, rank: int) -> Column:
    """One argument, to be indexed by item. An array of numbers must have `rank` axes, the batch's first."""
    if type(column) is list:
        return column
    if name == "tokens" and isinstance(column, Mapping) and "input_ids" in column:  # a tokenizer's result
        keys = [key for key in TOKENIZER_KEYS if key in column]
        rows = zip(*(_column(key, column[key], rank) for key in keys), strict=True)
        return [dict(zip(keys, row, strict=True)) for row in rows]
    if hasattr(column, "__array__") and not isinstance(column, str):
        array = as_array(column)
        if array.ndim != rank and array.dtype.kind in "biuf":
            raise ValueError(
                f"{name} has the shape {array.shape}, but a batch has {rank} axes: "
                f"write {name}=[array] for a single item"
            )
        return array
    if isinstance(column, str | bytes | bytearray | memoryview | os.PathLike) or _is_pil(column):
        raise TypeError(f"{name} is a sequence with one entry an item: write {name}=[...] for a single one")
    if isinstance(column, Mapping | Set):
        raise TypeError(f"{name} must be a sequence, not a {type(column).__name__}")
    return list(column)


def batch_items(images: Column, tokens: Column, texts: Column) -> list[list[Any]]:
    """An [image, tokens, text] for each item, with None for what is not given."""
    items: list[list[Any]] | None = None
    for place, name, given, rank in (
        (0, "images", images, 4),
        (1, "tokens", tokens, 2),
        (2, "texts", texts, 1),
    ):
        if given is None:
            continue
        column = _column(name, given, rank)
        if items is None:
            items = [[None] * 3 for _ in range(len(column))]
        if len(column) != len(items):
            raise ValueError(f"the batch has {len(items)} items, but {name} has {len(column)}")
        for i, item in enumerate(items):
            item[place] = column[i]
    if items is None:
        raise TypeError("give images, tokens or texts")
    return items


def _from_pil(image: Picture, exif: bool) -> NDArray[Any] | bytes:
    """The pixels that the library's own decoder would get from the image's file, or else such a file."""
    image.load()
    orientation = image.getexif().get(EXIF_ORIENTATION) if exif else None
    if turn := UPRIGHT.get(
        orientation[0] if orientation and isinstance(orientation, bytes) else orientation or 0
    ):
        image = image.transpose(sys.modules["PIL.Image"].Transpose[turn])
    if image.mode.startswith("I;16"):  # the library decides how these are scaled
        file = io.BytesIO()
        sys.modules["PIL.Image"].fromarray(np.asarray(image).astype(np.uint16)).save(
            file, "PNG", compress_level=0
        )
        return file.getvalue()
    if image.mode in ("P", "PA", "RGBa") or (
        image.mode in ("1", "L", "RGB") and "transparency" in image.info
    ):
        image = image.convert("RGBA")
    elif image.mode in ("1", "CMYK", "YCbCr", "HSV", "RGBX"):
        image = image.convert("RGB")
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
        if type(image) is np.ndarray:
            return self._pixels(_channels_last(image)) if image.dtype == np.uint8 else self._ready(image)
        if image is None:
            return CImage()
        if isinstance(image, str | os.PathLike):
            return CImage(_c.IMAGE_FILE, c_string(image))
        if isinstance(image, bytes | bytearray | memoryview):
            content = bytes(image)
            return CImage(_c.IMAGE_BYTES, content, len(content))
        if _is_pil(image):
            stored = _from_pil(image, self._exif)
            return self._image(stored) if isinstance(stored, bytes) else self._pixels(stored)
        if not hasattr(image, "__array__"):
            raise TypeError(
                f"a picture is a path, bytes, a PIL image or an array, not {type(image).__name__}"
            )
        return self._image(as_array(image))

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
        if hasattr(tokens, "__fspath__"):
            return CText(_c.TEXT_TOKEN_FILE, c_string(tokens), 0, self._truncate)
        if isinstance(tokens, Mapping):
            printed = json.dumps(
                {key: as_array(tokens[key]).tolist() for key in TOKENIZER_KEYS if key in tokens}
            )
            return CText(_c.TEXT_TOKEN_BYTES, printed.encode(), len(printed), self._truncate)
        given = as_array(tokens)
        if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
            raise TypeError(f"an item's tokens are a sequence of integers or a Path, not {tokens!r:.60}")
        ids = given.tolist()
        try:
            return CText(_c.TEXT_IDS, struct.pack(f"{len(ids)}i", *ids), len(ids), self._truncate)
        except struct.error:
            raise ValueError(f"id {max(ids, key=abs)} is outside the model's vocabulary") from None
