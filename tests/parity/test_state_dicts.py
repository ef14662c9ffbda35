"""Models of transformers saved with torch.save: their names in memory may differ from those in a folder."""

import shutil
import subprocess

import numpy as np
import pytest
import torch
import transformers
from conftest import BUILD, ROOT

PICTURE = ("-i", ROOT / "tests/data/golden/picture.png")


@pytest.mark.parametrize(
    ("name", "kind", "program", "inputs"),
    [
        ("vit", "ViTForImageClassification", "mmt-predict", PICTURE),
        ("vilt-vqa", "ViltForQuestionAnswering", "mmt-predict", (*PICTURE, "--text", "a cat")),
        ("clip", "CLIPModel", "mmt-embed", PICTURE),
    ],
)
def test_a_state_dict_gives_the_result_of_the_folder(name, kind, program, inputs, tmp_path):
    folder, copy = ROOT / "tests/data/models" / name, tmp_path / name
    shutil.copytree(folder, copy, ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(getattr(transformers, kind).from_pretrained(folder).state_dict(), copy / "m.pt")
    for model, out in ((folder, "folder.npy"), (copy / "m.pt", "file.npy")):
        subprocess.run([BUILD / "bin" / program, "-m", model, *inputs, "-o", tmp_path / out], check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "file.npy"), np.load(tmp_path / "folder.npy"))
