"""Our floats against those of Pillow, torchvision and transformers, bit for bit, on photographs."""

import itertools
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import skimage.data
from PIL import Image

ROOT = Path(__file__).parents[2]
sys.path.insert(0, str(ROOT / "tests" / "fixtures"))

from make_image import KEEP_PROPORTIONS, SHORT_SIDE, STRETCH, Recipe, exif, forms, png, saved, stretch  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Palette images with Transparency")

PHOTOGRAPHS = ["astronaut", "chelsea", "coffee", "rocket", "camera"]
RECIPES = [
    stretch(224, 224, mean=(0, 0, 0), std=(1, 1, 1)),
    stretch(96, 64, channels=1, exif=0),
    Recipe(3, 224, 224, SHORT_SIDE, short_side=256),
    Recipe(3, 224, 224, SHORT_SIDE, short_side=224, bicubic=1, floor=1),
    Recipe(fit=KEEP_PROPORTIONS, short_side=384, divisor=32, least_side=32, bicubic=1),
]


def photograph(name):
    return Image.fromarray(getattr(skimage.data, name)()).convert("RGB")


@pytest.fixture
def check(tmp_path):
    program = ROOT / os.environ.get("MMT_BUILD", "build") / "tests" / "print_pixels"
    path = tmp_path / "picture"
    with subprocess.Popen([program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def compare(content, recipe, label):
            path.write_bytes(content)
            *numbers, mean, std = vars(recipe).values()
            process.stdin.write(" ".join(map(str, [*numbers, *mean, *std, path])).encode() + b"\n")
            process.stdin.flush()
            answer = process.stdout.readline().decode()
            assert answer[:1].isdigit(), (label, answer)
            shape = [int(size) for size in answer.split()]
            ours = np.frombuffer(process.stdout.read(4 * np.prod(shape)), np.float32).reshape(shape)
            np.testing.assert_array_equal(ours, recipe.apply(content), f"{label}: {recipe}", strict=True)

        yield compare


@pytest.mark.parametrize(("name", "box"), [("chelsea", None), ("astronaut", (90, 0, 351, 499))])
def test_every_form(check, name, box):
    for label, content in forms(photograph(name).crop(box)).items():
        for recipe in RECIPES:
            check(content, recipe, label)


@pytest.mark.parametrize("name", PHOTOGRAPHS)
@pytest.mark.parametrize("size", [(640, 480), (640, 384), (333, 1001), (224, 224), (97, 61)])
def test_shapes_and_orientations(check, name, size):
    image = photograph(name).resize(size)
    for orientation in range(1, 9):
        content = saved(image, "JPEG", quality=90, exif=exif(orientation))
        for recipe in RECIPES:
            check(content, recipe, orientation)


@pytest.mark.parametrize("orientation", [1, 6])
def test_twelve_megapixels(check, orientation):
    image = Image.fromarray(np.tile(skimage.data.coffee(), (8, 7, 1))[:3024, :4032])
    content = saved(image, "JPEG", quality=90, exif=exif(orientation))
    for recipe in RECIPES:
        check(content, recipe, orientation)


@pytest.mark.parametrize(
    ("colour", "channels", "depths"),
    [(0, 1, [1, 2, 4, 8]), (3, 1, [1, 2, 4, 8]), (4, 2, [8, 16]), (2, 3, [8, 16]), (6, 4, [8, 16])],
)
def test_png_filters(check, colour, channels, depths):
    """Small differences make the Paeth filter meet ties."""
    noise = np.random.default_rng(colour)
    for depth, width, interlaced in itertools.product(depths, [*range(1, 20), 333], [False, True]):
        changes = noise.integers(0, min(2**depth, noise.choice([3, 2**16])), (40, width, channels))
        palette = noise.bytes(768) if colour == 3 else None
        content = png(changes, colour, depth, interlaced, palette, filters=noise.integers(0, 5, 37))
        check(content, stretch(40, width), (depth, width, interlaced))


def random_recipe(pick, proportion):
    def side():
        return pick.randint(1, pick.choice([8, 64, 300]))

    bicubic, floor = pick.randint(0, 1), pick.randint(0, 1)
    fit = pick.choice([STRETCH, SHORT_SIDE, KEEP_PROPORTIONS]) if proportion < 6 else STRETCH
    if fit == KEEP_PROPORTIONS:
        return Recipe(fit=fit, short_side=pick.randint(40, 400), divisor=pick.randint(1, 8), bicubic=bicubic)
    channels = 3 if floor else pick.choice([1, 3])
    return Recipe(channels, side(), side(), fit, side(), side(), side(), bicubic=bicubic, floor=floor)


@pytest.mark.parametrize("seed", range(10))
def test_random_sizes(check, seed):
    """On noise, where any change of a weight or of the passes' order shows."""
    pick, noise = random.Random(seed), np.random.default_rng(seed)
    for _ in range(200):
        width, height = (pick.randint(1, pick.choice([20, 200, 700])) for _ in range(2))
        image = Image.fromarray(noise.integers(0, 256, (height, width, 3), np.uint8))
        orientation = pick.randint(1, 8)
        content = saved(image, "PNG", compress_level=0, exif=exif(orientation))
        check(content, random_recipe(pick, max(width / height, height / width)), (width, height, orientation))
