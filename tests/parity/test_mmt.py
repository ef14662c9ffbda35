"""The `mmt` family, from files to vectors, against PyTorch in float64."""

import copy
import json
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from conftest import (
    BUILD,
    ROOT,
    f32_bound,
    lowest_cosine,
    onnx_int8,
    read_vocabulary,
    relative_error,
    train,
    write_manifest,
)
from originals import randomise
from PIL import Image
from safetensors.torch import load_file, save_file
from torchvision import transforms
from torchvision.transforms.functional import to_tensor

from models import FusedEncoder
from text import encode

DEMO = ROOT / "tools/demo"
DTYPES = [torch.float32, torch.float16, torch.bfloat16, torch.float64]
QUESTIONS = ["what is on the left", "Which garment is on the right?", "top", "", "What's at the very bottom?"]


def default_pixels(path, model):
    mode = "L" if model.patch_embed.proj.in_channels == 1 else "RGB"
    return to_tensor(Image.open(path).convert(mode).resize(model.image_size[::-1], Image.Resampling.BILINEAR))


@torch.no_grad()
def reference(model, pairs):
    """The float64 vectors of (pixels, ids) pairs, and the bound on a float32 result's error."""

    def vectors(dtype):
        cast = copy.deepcopy(model).to(dtype).eval()
        rows = [cast(pixels[None].to(dtype), torch.tensor([ids], dtype=torch.long)) for pixels, ids in pairs]
        return torch.cat(rows).numpy()

    expected = vectors(torch.float64)
    return expected, f32_bound(vectors(torch.float32), expected)


def write_ids(folder, ids):
    (folder / "tokens.txt").write_text(" ".join(map(str, ids)) + "\n")
    return folder / "tokens.txt"


def load_demo():
    model = FusedEncoder()
    model.load_state_dict(load_file(DEMO / "model.safetensors"))
    return model.eval()


@pytest.fixture(scope="module")
def demo(photos, tmp_path_factory):
    """The demo's own picture under every question, and each photograph under one."""
    model, vocabulary = load_demo(), read_vocabulary(DEMO)
    rows = [{"image": DEMO / "picture.png", "text": text} for text in QUESTIONS]
    rows += [{"image": photo, "text": QUESTIONS[i % len(QUESTIONS)]} for i, photo in enumerate(photos)]
    pairs = [(default_pixels(row["image"], model), encode(row["text"], vocabulary)) for row in rows]
    return (
        write_manifest(tmp_path_factory.mktemp("demo") / "pairs.jsonl", rows),
        pairs,
        *reference(model, pairs),
    )


@pytest.fixture(scope="module")
def onnx_int8_vectors(demo, tmp_path_factory):
    """What ONNX Runtime's dynamic int8 gives for the demo's pairs."""
    folder, (_, pairs, _, _) = tmp_path_factory.mktemp("onnx"), demo
    by_length, vectors = {}, []
    for pixels, ids in pairs:
        inputs = pixels[None], torch.tensor([ids], dtype=torch.long)
        if len(ids) not in by_length:
            by_length[len(ids)] = onnx_int8(load_demo(), inputs, folder)
        vectors.append(by_length[len(ids)](*inputs))
    return np.concatenate(vectors)


def require(backend, precision):
    if backend in ("blas", "generic") and precision != "f32":
        pytest.skip(f"{backend} has only f32")


def test_demo_sample_is_pytorchs():
    model, ids = load_demo(), np.loadtxt(DEMO / "tokens.txt", dtype=int).tolist()
    expected, _ = reference(model, [(default_pixels(DEMO / "picture.png", model), ids)])
    assert relative_error(np.loadtxt(DEMO / "expected.txt"), expected[0]) < 1e-7


@pytest.mark.parametrize("precision", ["f32", "i16"])
def test_demo(cli, demo, backend, precision, report):
    require(backend, precision)
    manifest, _, expected, bound = demo
    actual = cli.embed("-m", DEMO, "--batch", manifest, "--backend", backend, "--precision", precision)
    report(f"worst error {relative_error(actual, expected):.1e}")
    assert relative_error(actual, expected) <= (bound if precision == "f32" else 2e-3)


def test_demo_i8(cli, demo, onnx_int8_vectors, backend, report):
    require(backend, "i8")
    manifest, _, expected, _ = demo
    actual = cli.embed("-m", DEMO, "--batch", manifest, "--backend", backend, "--precision", "i8")
    ours, theirs = lowest_cosine(actual, expected), lowest_cosine(onnx_int8_vectors, expected)
    report(f"lowest cosine {ours:.5f}; ONNX Runtime's dynamic int8 {theirs:.5f}")
    assert ours >= max(0.995, theirs)


def test_demo_answers(cli):
    for place, garment in [
        ("left", "ankle boot"),
        ("right", "trousers"),
        ("top", "t-shirt"),
        ("bottom", "bag"),
    ]:
        [answer] = cli.predict("-m", DEMO, "-i", DEMO / "picture.png", "--text", f"What is on the {place}?")
        assert answer["label"] == garment


@pytest.fixture(scope="module", params=range(40))
def random_case(request, photos, tmp_path_factory):
    """A model of random sizes in one of the four weight types: its arguments, vector and bound."""
    seed = request.param
    choose = random.Random(seed)
    torch.manual_seed(seed)
    heads, patch = choose.choice([1, 2, 3, 4, 5, 8]), choose.choice([1, 3, 4, 7, 8, 14, 16])
    size = patch * choose.randint(1, 12), patch * choose.randint(1, 12)
    vocab_size, max_tokens = choose.randint(2, 300), choose.randint(1, 70)
    model = FusedEncoder(
        image_size=size,
        patch=patch,
        channels=choose.choice([1, 3, 3]),
        vocab_size=vocab_size,
        max_tokens=max_tokens,
        dim=heads * choose.choice([3, 7, 16, 17, 24, 33, 48, 64, 80]),
        depth=choose.randint(1, 4),
        heads=heads,
        mlp_dim=choose.randint(1, 700),
        classes=choose.choice([0, 5]),
    )
    model = randomise(model, sharpness=choose.choice([2, 4])).to(DTYPES[seed % len(DTYPES)])
    ids = [
        choose.randrange(vocab_size) for _ in range([0, max_tokens, choose.randint(1, max_tokens)][seed % 3])
    ]
    folder, photo = tmp_path_factory.mktemp("random"), photos[seed % len(photos)]
    save_file(model.state_dict(), folder / "model.safetensors")
    config = {"model_type": "mmt", "num_attention_heads": heads, "image_size": size}
    (folder / "config.json").write_text(json.dumps(config))
    arguments = "-m", folder, "-i", photo, "-t", write_ids(folder, ids)
    return arguments, *reference(model, [(default_pixels(photo, model), ids)])


def test_random_configuration(cli, random_case, backend):
    arguments, expected, bound = random_case
    assert relative_error(cli.embed(*arguments, "--backend", backend), expected) <= bound


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """A default-size model as `torch.save` writes it, with a token file."""
    torch.manual_seed(0)
    folder, model, ids = tmp_path_factory.mktemp("checkpoint"), randomise(FusedEncoder()), [5, 999, 0, 17]
    torch.save(model.state_dict(), folder / "m.pt")
    return model, ids, ("-m", folder / "m.pt", "--heads", 4, "-t", write_ids(folder, ids))


TORCHVISION = transforms.Compose(
    [
        transforms.Resize(256),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)
TORCHVISION_FLAGS = "--resize 256 --mean 0.485,0.456,0.406 --std 0.229,0.224,0.225"


@pytest.mark.parametrize("recipe", ["default", "torchvision"])
def test_photographs(cli, checkpoint, photos, recipe, tmp_path):
    """A file gives PyTorch's vector, and the same bits as the original's pixels do."""
    model, ids, arguments = checkpoint
    for photo in photos:
        if recipe == "default":
            pixels, flags = default_pixels(photo, model), []
        else:
            pixels, flags = TORCHVISION(Image.open(photo).convert("RGB")), TORCHVISION_FLAGS.split()
        np.save(tmp_path / "pixels.npy", pixels.numpy())
        expected, bound = reference(model, [(pixels, ids)])
        actual = cli.embed(*arguments, "-i", photo, *flags)
        assert relative_error(actual, expected) <= bound, photo.name
        assert np.array_equal(actual, cli.embed(*arguments, "-i", tmp_path / "pixels.npy")), photo.name


def peak_mebibytes(*arguments):
    """mmt-embed's peak memory. A small parent starts it, as a child's peak begins at its parent's size."""
    script = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-S", "-c", script, BUILD / "bin/mmt-embed", *map(str, arguments)]
    return int(subprocess.check_output(command)) / 1024


def test_large_pictures(cli, photos, tmp_path, report):
    peaks, tokens = [], []
    for side in (416, 544, 800):
        torch.manual_seed(side)
        model, ids = randomise(FusedEncoder(image_size=(side, side))), list(range(32))
        save_file(model.state_dict(), tmp_path / "m.safetensors", {"num_attention_heads": "4"})
        arguments = "-m", tmp_path / "m.safetensors", "-i", photos[0], "-t", write_ids(tmp_path, ids)
        expected, bound = reference(model, [(default_pixels(photos[0], model), ids)])
        error = relative_error(cli.embed(*arguments), expected)
        peaks.append(peak_mebibytes(*arguments, "--threads", 1))
        tokens.append(model.pos_embed.shape[1])
        report(f"{side} pixels, {tokens[-1]} tokens: error {error:.1e}, peak {peaks[-1]:.1f} MiB")
        assert error <= bound

    # One float32 score matrix would put the last peak 9 MiB above the line.
    on_the_line = peaks[0] + (peaks[1] - peaks[0]) * (tokens[2] - tokens[0]) / (tokens[1] - tokens[0])
    assert peaks[2] <= on_the_line + 4


def test_trained_from_a_manifest(cli, tmp_path):
    """The label is the colour of the half that the text names, so it needs both inputs."""
    choose, rows = random.Random(0), []
    for index in range(400):
        halves = {side: choose.choice(["red", "green", "blue"]) for side in ("left", "right")}
        picture = Image.new("RGB", (50, 30), halves["left"])
        picture.paste(halves["right"], (25, 0, 50, 30))
        picture.save(tmp_path / f"{index}.png")
        side = choose.choice(list(halves))
        rows.append({"image": f"{index}.png", "text": f"What is on the {side}?", "label": halves[side]})
    manifest, folder = write_manifest(tmp_path / "pairs.jsonl", rows), tmp_path / "model"
    options = "--image-size 8 16 --patch 8 --dim 32 --depth 2 --pad-to 8 --learning-rate 0.003 --patience 30"
    train("mmt", manifest, folder, options)

    vocabulary = read_vocabulary(folder)
    sizes = {"image_size": (8, 16), "patch": 8, "dim": 32, "depth": 2, "mlp_dim": 128, "max_tokens": 8}
    model = FusedEncoder(**sizes, vocab_size=len(vocabulary), classes=3)
    model.load_state_dict(load_file(folder / "model.safetensors"))
    pairs = [
        (default_pixels(tmp_path / row["image"], model), encode(row["text"], vocabulary) + [1, 1])
        for row in rows
    ]
    expected, bound = reference(model, pairs)
    assert relative_error(cli.embed("-m", folder, "--batch", manifest), expected) <= bound
    answers = cli.predict("-m", folder, "--batch", manifest)[: len(rows)]
    # The picture alone is right for two rows in three.
    assert np.mean([answer["label"] == row["label"] for answer, row in zip(answers, rows, strict=True)]) > 0.9
