import io
import json
import tracemalloc

import mmt
import numpy as np
import pytest
from known import DATA, GOLDEN, IDS, PICTURE, VECTORS, assert_close
from PIL import Image

PHOTO = Image.open(PICTURE).convert("RGB")
PIXELS = np.asarray(PHOTO)
FILES = sorted(  # without the flawed ones, most of which Pillow refuses
    path
    for path in (DATA / "image").iterdir()
    if path.suffix in (".jpg", ".png", ".webp", ".gif", ".bmp", ".tif")
    and not path.name.startswith(("no-end", "more-and-no-end", "bad-unused", "unknown-filter", "floats"))
)


def ready(model):
    height, width = model.info.image_size
    resized = PHOTO.resize((width, height), Image.Resampling.BILINEAR)
    return np.asarray(resized, np.float32).transpose(2, 0, 1) / 255


def test_every_form_of_a_picture(fused):
    wider = np.pad(PIXELS, ((1, 1), (2, 3), (0, 0)))
    floats = ready(fused)
    forms = [
        *(PICTURE, str(PICTURE), PICTURE.read_bytes(), bytearray(PICTURE.read_bytes())),
        *(PHOTO, PHOTO.convert("RGBA"), PHOTO.convert("RGBX"), PHOTO.convert("CMYK")),
        *(PIXELS, np.asfortranarray(PIXELS), wider[1:-1, 2:-3], PIXELS.transpose(2, 0, 1).copy()),
        *(PIXELS[::-1].copy()[::-1], PIXELS[:, :, ::-1].copy()[:, :, ::-1]),
        *(floats, floats.copy(), floats[None], floats.astype(np.float64), floats.astype(">f4")),
    ]
    for vector in fused.embed(forms, [IDS[1]] * len(forms)):
        assert_close(vector, VECTORS[1])
    for batch in (np.stack([floats] * 2), np.stack([PIXELS] * 2), np.array([str(PICTURE)] * 2)):
        assert_close(fused.embed(batch, np.array([IDS[1]] * 2)), [VECTORS[1]] * 2)


@pytest.mark.parametrize("settings", [{}, {"exif": False}, {"channels": 1}, {"background": (250, 10, 99)}])
def test_a_pil_image_gives_its_files_vector(settings):
    model = mmt.random(1, heads=2, dim=16, depth=1, image_size=32, **settings)
    assert len(FILES) > 70
    for path in FILES:
        with Image.open(path) as image:
            if path.name == "12-bit.png":
                with pytest.raises(mmt.Error, match="rescale it"):
                    model.embed([image], [[]])
                continue
            vectors = model.embed([path, image], [[], []])
        assert vectors[0].tobytes() == vectors[1].tobytes(), path.name


def test_every_form_of_tokens(fused, tmp_path):
    ids = IDS[2]
    (tmp_path / "ids.txt").write_text(json.dumps(ids))
    forms = [ids, tuple(ids), np.array(ids, np.uint8), np.repeat(np.int32(ids), 2)[::2], tmp_path / "ids.txt"]
    assert_close(fused.embed([PICTURE] * len(forms), forms), [VECTORS[2]] * len(forms))


def test_torch_tensors(fused):
    torch = pytest.importorskip("torch")
    pixels = torch.tensor(ready(fused), requires_grad=True)
    assert_close(fused.embed(pixels[None], torch.tensor([IDS[1]])), [VECTORS[1]])
    assert_close(fused.embed([pixels.bfloat16()], [torch.tensor(IDS[1])]), [VECTORS[1]], 2e-2)


def test_ready_arrays_are_not_copied():
    model = mmt.random(1, heads=2, dim=16, depth=1)
    floats, pixels = np.zeros((2, 3, 224, 224), np.float32), np.zeros((2, 500, 500, 3), np.uint8)
    tracemalloc.start()
    for images in (floats, pixels, pixels[:, 9:, 9:]):
        model.embed(images, [[], []])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < floats[0].nbytes / 4


@pytest.mark.parametrize(
    ("image", "tokens", "message"),
    [
        (PIXELS.astype(np.int64), [1], "not int64"),
        (PIXELS.astype(np.uint16), [1], "not uint16"),
        (PIXELS.astype(np.float32), [1], "ready pixels"),
        (PIXELS[:3, :3], [1], "can't tell the channels"),
        (PIXELS[0], [1], "can't tell the channels"),
        (PHOTO.convert("F"), [1], "mode F"),
        (PHOTO.convert("I"), [1], "mode I"),
        (Image.open(io.BytesIO(PICTURE.read_bytes()[:200])), [1], "truncated"),
        (f"{PICTURE}\0.png", [1], "NUL"),
        (PICTURE, [1.5], "integers"),
        (PICTURE, [True], "integers"),
        (PICTURE, "1 2", "integers"),
        (PICTURE, 1, "integers"),
        (PICTURE, [2**32 + 1], "id 4294967297"),
        (PICTURE, [-1], "-1"),
    ],
    ids=lambda value: value[-20:] if isinstance(value, str) else "",
)
def test_a_doubtful_item_is_refused(fused, image, tokens, message):
    with pytest.raises(mmt.Error, match=message):
        fused.embed([image], [tokens])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"images": PIXELS}, r"images=\[array\]"),
        ({"images": PHOTO}, r"images=\[\.\.\.\]"),
        ({"texts": "a cat"}, r"texts=\[\.\.\.\]"),
        ({"texts": {"a", "b"}}, "not a set"),
        ({"images": [GOLDEN] * 2, "texts": ["a"]}, "2 items, but texts has 1"),
        ({}, "give images"),
    ],
)
def test_what_is_not_a_batch_is_refused(fused, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        fused.embed(**arguments)
