"""The PyTorch definitions, which the other checks trust, against the golden data and ONNX Runtime."""

import json

import onnxruntime
import pytest
import torch
from conftest import ROOT, relative_error
from safetensors.torch import load_file
from train import load_picture

from models import FusedEncoder, TextClassifier
from text import basic_english, build_vocabulary

GOLDEN = ROOT / "tests/data/golden"
EXPECTED = json.loads((GOLDEN / "expected.json").read_text())


def fused():
    model = FusedEncoder(
        image_size=(40, 40),
        patch=8,
        vocab_size=50,
        max_tokens=12,
        dim=36,
        depth=2,
        heads=3,
        mlp_dim=144,
        classes=5,
    )
    model.load_state_dict(load_file(GOLDEN / "fused.safetensors"))
    return model.eval().requires_grad_(False)


def classifier():
    model = TextClassifier(vocab_size=40, classes=3, dim=24, heads=4)
    model.load_state_dict(load_file(GOLDEN / "classifier.safetensors"))
    return model.eval().requires_grad_(False)


def pixels():
    return load_picture(GOLDEN / "picture.png", (40, 40))[None] / 255


@pytest.mark.parametrize("case", EXPECTED["fused"])
def test_fused_encoder(case):
    model = fused().double()
    vector = model(pixels().double(), torch.tensor([case["ids"]], dtype=torch.long))[0]
    assert relative_error(vector, case["vector"]) < 1e-7
    assert relative_error(model.head(vector), case["logits"]) < 1e-7


@pytest.mark.parametrize("case", EXPECTED["classifier"])
def test_text_classifier(case):
    assert relative_error(classifier().double()(torch.tensor([case["ids"]]))[0], case["logits"]) < 1e-8


def test_default_size():
    assert sum(tensor.numel() for tensor in FusedEncoder().parameters()) == 3_682_058


@pytest.mark.parametrize("family, output", [("fused", "vector"), ("classifier", "logits")])
def test_onnx_export(family, output, tmp_path):
    case = EXPECTED[family][-1]
    ids = torch.tensor([case["ids"]])
    model, inputs = (fused(), (pixels(), ids)) if family == "fused" else (classifier(), (ids,))
    torch.onnx.export(model, inputs, tmp_path / "model.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "model.onnx")
    feed = {port.name: tensor.numpy() for port, tensor in zip(session.get_inputs(), inputs, strict=True)}
    assert relative_error(session.run(None, feed)[0][0], case[output]) < 1e-5


def test_basic_english():
    words = basic_english('Don\'t "QUOTE"me: 3.5<br />well-made;(yes!)')
    assert " ".join(words) == "don ' t quoteme 3 . 5 well-made ( yes ! )"


def test_vocabulary_order():
    texts = ["b é a c", "c é <unk> b c"]
    assert list(build_vocabulary(texts)) == ["<unk>", "<pad>", "c", "b", "é", "a"]
    assert list(build_vocabulary(texts, min_count=2)) == ["<unk>", "<pad>", "c", "b", "é"]
    assert list(build_vocabulary(texts, max_words=2)) == ["<unk>", "<pad>", "c", "b"]
