"""Labels for Fashion-MNIST's test pictures from published models: zero-shot, and with a fitted head."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import ROOT, relative_error
from garments import LABELS, Wardrobe
from originals import CHECKPOINTS, Oracle, download
from PIL import Image
from safetensors.numpy import load_file

COUNT = 500
PROMPTS = [f"a photo of a {label}." for label in LABELS]


@pytest.fixture(scope="module")
def garments(tmp_path_factory):
    """A manifest, its pictures and their classes."""
    folder = tmp_path_factory.mktemp("garments")
    test = Wardrobe.load(Path("/usr/share/datasets/fashion-mnist"), "t10k").part(slice(COUNT))
    pictures = [folder / f"{index}.png" for index in range(COUNT)]
    for picture, pixels in zip(pictures, test.images.numpy(), strict=True):
        Image.fromarray(pixels).save(picture)
    rows = [f"{picture.name},{PROMPTS[label]}" for picture, label in zip(pictures, test.labels, strict=True)]
    (folder / "test.csv").write_text("\n".join(["image,label", *rows]))
    return folder / "test.csv", pictures, test.labels.numpy()


def test_zero_shot_picks_the_labels_of_transformers(cli, garments, tmp_path, report):
    manifest, pictures, classes = garments
    folder = download(CHECKPOINTS["siglip2"])
    oracle = Oracle(folder, torch.float32)
    theirs = np.concatenate([oracle.zero_shot(pictures[i : i + 100], PROMPTS) for i in range(0, COUNT, 100)])
    report(f"transformers: accuracy {np.mean(theirs.argmax(axis=1) == classes):.1%}")
    (tmp_path / "labels.txt").write_text("\n".join(PROMPTS))
    for precision in ("f32", "i16", "i8"):
        options = ("--labels-file", tmp_path / "labels.txt", "--precision", precision)
        cli.run("mmt-predict", "-m", folder, "--batch", manifest, *options, "-o", tmp_path / "logits.npy")
        ours = np.load(tmp_path / "logits.npy").argmax(axis=1)
        same = np.sum(ours == theirs.argmax(axis=1))
        report(f"{precision}: accuracy {np.mean(ours == classes):.1%}, {same} of {COUNT} labels the same")
        if precision == "f32":
            assert np.max(theirs.max(axis=1) - theirs[np.arange(COUNT), ours]) < 1e-4


def test_a_fitted_head_predicts_only_with_its_own_model(cli, garments, tmp_path, report):
    manifest, pictures, classes = garments
    folder, vectors, head = download(CHECKPOINTS["dinov2"]), tmp_path / "v.npy", tmp_path / "head.safetensors"
    cli.run("mmt-embed", "-m", folder, "--batch", manifest, "-o", vectors)
    command = [sys.executable, ROOT / "tools/train/head.py", vectors, manifest, "-o", head]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    report(printed.splitlines()[-1].split(";")[0])

    oracle, layer = Oracle(folder), load_file(head)
    features = np.array([oracle.run(picture)["vector"] for picture in pictures[:8]])
    expected = features / np.linalg.norm(features, axis=1, keepdims=True) @ layer["weight"].T + layer["bias"]
    answers = [cli.predict("-m", folder, "-i", picture, "--head-file", head)[0] for picture in pictures[:8]]
    assert relative_error([answer["logits"] for answer in answers], expected) < 1e-4
    assert sum(a["label"] == PROMPTS[c] for a, c in zip(answers, classes[:8], strict=True)) >= 6
    mmt = pytest.importorskip("mmt")
    assert relative_error(mmt.load(folder, head_file=head).predict(pictures[:8]), expected) < 1e-4

    refusal = cli.call("mmt-predict", "-m", folder, "-i", pictures[0], "--head-file", head, "--mean", "0.5")
    assert refusal.returncode and "another model" in refusal.stderr


def test_a_head_on_one_tower_loads_that_tower(cli, garments, tmp_path):
    manifest, pictures, _ = garments
    folder, vectors, head = ROOT / "tests/data/models/siglip", tmp_path / "v.npy", tmp_path / "h.safetensors"
    cli.run("mmt-embed", "-m", folder, "--batch", manifest, "-o", vectors)
    subprocess.run([sys.executable, ROOT / "tools/train/head.py", vectors, manifest, "-o", head], check=True)
    vector, layer = Oracle(folder).run(pictures[0])["vector"], load_file(head)
    answer = cli.predict("-m", folder, "-i", pictures[0], "--head-file", head)[0]
    expected = layer["weight"] @ vector / np.linalg.norm(vector) + layer["bias"]
    assert relative_error(answer["logits"], expected) < 1e-3
