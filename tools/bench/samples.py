"""Pictures and texts to work on, the same in every run."""

import random
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import numpy as np
import pillow_heif
import skimage.data
from cache import once
from numpy.typing import NDArray
from PIL import Image

SOURCES = ["astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png"]
USUAL = (640, 480)
QUESTION = "What colour is the suit that she is wearing?"
CAPTIONS = [
    f"a photo of a {colour} {thing}"
    for colour in ("red", "blue", "grey", "pink")
    for thing in ("cat", "dog", "car", "boat", "bird", "cup", "shoe", "door")
]
PROSE = " ".join(topics.values()).split()


def photograph(index: int, size: tuple[int, int] = USUAL) -> Image.Image:
    """Tiles of scikit-image's photographs, not an enlargement: every size is as hard to compress.

    Each column of tiles starts higher than the last. PNG would otherwise store a row of tiles only once.
    """
    tile = Image.open(Path(skimage.data.data_dir) / SOURCES[index % len(SOURCES)]).convert("RGB")
    shift_y, shift_x = divmod(index // len(SOURCES), 32)
    picture = Image.new("RGB", size)
    for column, left in enumerate(range(-shift_x, size[0], tile.width)):
        for top in range(-shift_y - 23 * column, size[1], tile.height):
            picture.paste(tile, (left, top))
    return picture


def save(picture: Image.Image, path: Path) -> None:
    pillow_heif.register_heif_opener()
    options: dict[str, dict[str, Any]] = {
        ".tif": {"compression": "tiff_lzw"},
        ".heic": {"quality": 50, "enc_params": {"preset": "ultrafast"}},
        ".avif": {"quality": 60, "speed": 10},
    }
    picture.save(path, **options.get(path.suffix, {"quality": 90}))


def to_pixels(picture: Image.Image, size: tuple[int, int] = (224, 224)) -> NDArray[np.float32]:
    """What an `mmt` model reads, [3, height, width], by the quickest exact way that Pillow has."""
    rgb = picture if picture.mode == "RGB" else picture.convert("RGB")
    planes = np.asarray(rgb.resize(size, Image.Resampling.BILINEAR)).transpose(2, 0, 1)
    pixels = np.ascontiguousarray(planes, np.float32)
    pixels /= 255
    return pixels


def picture_file(cache: Path, suffix: str = "jpg", size: tuple[int, int] = USUAL) -> Path:
    name = f"photo.{suffix}"
    folder = cache / f"pictures/{size[0]}x{size[1]}-{suffix}"
    return once(folder, lambda part: save(photograph(0, size), part / name)) / name


def sentences(count: int, words: int) -> list[str]:
    """Runs of words from Python's own manual."""
    starts = random.Random(0).choices(range(len(PROSE) - words), k=count)
    return [" ".join(PROSE[start : start + words]) for start in starts]
