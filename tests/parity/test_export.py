"""mmt.export on edited copies of the PyTorch definition, against those modules in float64."""

import copy
import subprocess
import sys

import mmt
import numpy as np
import pytest
import torch
from conftest import relative_error
from edited import BY_SETTINGS, DIM, HEADS, LENGTH, MLP, SIZE, TEXTS, Block, Edited
from originals import randomise
from torch import nn
from torch.nn import functional
from torch.nn.utils import prune

from models import FusedEncoder

EXAMPLE = torch.zeros(1, 3, *SIZE), torch.zeros(1, LENGTH, dtype=torch.long)
EDITS = {name: options for name, (options, _) in BY_SETTINGS.items()} | {
    "types": {"types": True},
    "scale": {"scale": DIM**0.5},
    "sinusoids": {"sinusoids": True},
    "text-first": {"text_first": True, "pad_id": 21},
    "all": BY_SETTINGS["together"][0] | {"types": True, "scale": 2.5, "sinusoids": True},
}


class Renamed(nn.Module):
    """No attribute has its usual name, and the pixels are normalised inside."""

    def __init__(self, inner):
        super().__init__()
        self.a, self.b = inner.patch_embed.proj, inner.text_embed._emb
        self.c, self.d, self.e = inner.cls_, inner.blocks, inner.norm

    def forward(self, pixels, ids):
        pixels = (pixels - 0.4) / pixels.new_tensor([0.2, 0.3, 0.4])[:, None, None]
        x = torch.cat([self.c.expand(len(ids), -1, -1), self.a(pixels).flatten(2).mT, self.b(ids)], dim=1)
        for block in self.d:
            x = block(x, None)
        return self.e(x)[:, 0]


class ByHand(Block):
    def __init__(self, rotary=False):
        super().__init__("gelu", True, True)
        self.rotary = rotary
        self.k, self.q, self.v, self.o = (nn.Linear(DIM, DIM, bias=bool(i)) for i in range(4))

    def attend(self, x, mask):
        k, q, v = (layer(x).unflatten(2, (HEADS, -1)).transpose(1, 2) for layer in (self.k, self.q, self.v))
        if self.rotary:
            angle = torch.arange(x.shape[1])[:, None]
            q, k = (each * angle.cos() + each.roll(2, -1) * angle.sin() for each in (q, k))
        seen = None if mask is None else ~mask[:, None, None]
        return self.o(functional.scaled_dot_product_attention(q, k, v, seen).transpose(1, 2).flatten(2))


class Gated(nn.Module):
    def __init__(self):
        super().__init__()
        self.gate, self.up, self.down = nn.Linear(DIM, MLP), nn.Linear(DIM, MLP), nn.Linear(MLP, DIM)

    def forward(self, x):
        return self.down(functional.gelu(self.gate(x)) * self.up(x))


class Crossed(Block):
    def attend(self, x, mask):
        return self.attn(x, x[:, -2:], x[:, -2:])[0]


class Halved(Block):
    def attend(self, x, mask):
        return super().attend(x, mask) / 2


def with_block(index, block, **options):
    model = Edited(**options)
    model.blocks[index] = block
    return randomise(model)


def check(model, folder, **settings):
    mmt.export(model, EXAMPLE, folder, **settings)
    exact, loaded, pixels = copy.deepcopy(model).double().eval(), mmt.load(folder), torch.rand(1, 3, *SIZE)
    for ids in TEXTS:
        expected = exact(pixels.double(), torch.tensor([ids], dtype=torch.long)).detach()
        assert relative_error(loaded.embed(pixels, [ids]), expected) <= 1e-5
    return loaded


@pytest.mark.parametrize("name", EDITS)
def test_an_edit(name, tmp_path):
    check(Edited(**EDITS[name]), tmp_path / "model")


def test_other_names_and_attention_by_hand(tmp_path):
    check(Renamed(Edited()), tmp_path / "renamed")
    model = Edited(pad_id=0)
    model.blocks = randomise(nn.ModuleList([ByHand(), ByHand()]))
    assert check(model, tmp_path / "by-hand").info.heads == HEADS


def test_any_masked_id_is_found_however_the_mask_is_made(tmp_path):
    class Masking(Edited):
        def forward(self, pixels, ids):
            self.pad_id = torch.from_numpy(np.where(ids.numpy() == 17, 17, -1))
            return super().forward(pixels, ids)

    with torch.autocast("cpu"), torch.inference_mode():
        mmt.export(Masking(), EXAMPLE, tmp_path)
    assert mmt.load(tmp_path).info.settings["pad_id"].value == "17"


class Wordy(Edited):
    """With a large vocabulary, and a mask that `hide` makes of the ids and their embeddings."""

    def __init__(self, hide):
        super().__init__()
        self.hide, self.text_embed._emb = hide, nn.Embedding(1500, DIM, padding_idx=600)

    def forward(self, pixels, ids):
        patches, text = self.patch_embed.proj(pixels).flatten(2).mT, self.text_embed._emb(ids)
        x = torch.cat([self.cls_.expand(len(ids), -1, -1), patches, text], dim=1)
        mask = functional.pad(self.hide(ids, text), (x.shape[1] - ids.shape[1], 0))
        for block in self.blocks:
            x = block(x, mask)
        return self.norm(x[:, 0])


MASKS = {
    "equal": (lambda ids, _: ids == 777, 777),
    "view": (lambda ids, _: ~ids.T.ne(777).T, 777),
    "keyword": (lambda ids, _: torch.eq(input=ids, other=777), 777),
    "range": (lambda ids, _: (ids > 776) & (778 > ids), 777),  # noqa: SIM300
    "tensor": (lambda ids, _: torch.isin(ids, torch.tensor([777])), 777),
    "table": (lambda ids, _: (torch.arange(1500) == 777)[ids], 777),
    "arithmetic": (lambda ids, _: ~(ids - 777).bool(), 777),
    "in-place": (lambda ids, _: ids.sub_(700) == 77, 777),
    "list": (lambda ids, _: torch.tensor([[each == 777 for each in ids.tolist()[0]]], dtype=torch.bool), 777),
    "second-table": (
        lambda ids, _: functional.embedding(ids, torch.arange(1500)[:, None] == 777)[..., 0],
        777,
    ),
    "branch": (lambda ids, _: ids == 777 if (ids > 1).any() else ids < 0, 777),
    "zero-row": (lambda _, text: ~text.any(dim=2), 600),
}


@pytest.mark.parametrize("name", MASKS)
def test_the_masked_id_is_found_in_a_large_vocabulary(name, tmp_path):
    hide, masked = MASKS[name]
    mmt.export(Wordy(hide), EXAMPLE, tmp_path)
    assert mmt.load(tmp_path).info.settings["pad_id"].value == str(masked)


@pytest.mark.parametrize(
    "hide",
    [
        lambda text, row: torch.isclose(text, row).all(dim=2),
        lambda text, row: (text - row).abs().sum(dim=2).sign().log().detach(),
    ],
    ids=["booleans", "floats"],
)
def test_a_mask_that_is_made_from_an_embedding_is_found(hide, tmp_path):
    model = Wordy(None)
    row = model.text_embed._emb.weight[777].detach()
    model.hide = lambda _, text: hide(text, row)
    mmt.export(model, EXAMPLE, tmp_path)
    assert mmt.load(tmp_path).info.settings["pad_id"].value == "777"


def test_a_plain_mask_is_found_without_running_every_id(tmp_path):
    tried = set()

    def hide(ids, _):
        with torch._C.DisableTorchFunction():
            tried.update(ids[0].tolist())
        return ids == 777

    mmt.export(Wordy(hide), EXAMPLE, tmp_path)
    assert 777 in tried and len(tried) < 300


def test_the_module_is_compared_as_it_runs_in_inference(tmp_path):
    """PyTorch's fused layer keeps the activation that it was built with, and the plain one does not."""
    model, layer = Edited(), nn.TransformerEncoderLayer(DIM, 2, MLP, 0, batch_first=True)
    layer.activation = functional.gelu
    model.blocks = nn.ModuleList([layer])
    with pytest.raises(mmt.Error, match="their results differ"):
        mmt.export(Renamed(model), EXAMPLE, tmp_path)


def test_a_masked_range_of_ids_is_refused(tmp_path):
    with pytest.raises(mmt.Error, match="the padding mask"):
        mmt.export(Wordy(lambda ids, _: (ids > 900) & (ids < 910)), EXAMPLE, tmp_path)


def test_a_module_that_returns_its_heads_logits(tmp_path):
    model = Edited()
    model.proj = model.head
    mmt.export(model, EXAMPLE, tmp_path, labels="a,b,c")
    pixels, ids = torch.rand(1, 3, *SIZE), torch.tensor(TEXTS[:1])
    assert relative_error(mmt.load(tmp_path).predict(pixels, ids), model(pixels, ids).detach()) <= 1e-5


@pytest.mark.parametrize("setting", ["meen", "precision", "eos_id"])
def test_a_setting_that_would_have_no_effect_is_refused(setting, tmp_path):
    with pytest.raises(mmt.Error, match=setting):
        mmt.export(Edited(), EXAMPLE, tmp_path / "model", **{setting: 3})


def test_the_definition_at_full_size(tmp_path):
    model, example = FusedEncoder(), (torch.rand(2, 3, 224, 224), torch.randint(1000, (2, 32)))
    mmt.export(model, example, tmp_path)
    expected = model.double().eval()(example[0].double(), example[1]).detach()
    assert relative_error(mmt.load(tmp_path).embed(*example), expected) <= 1e-5


def test_settings_go_into_the_folder(tmp_path):
    (tmp_path / "words.txt").write_text("<pad>\n<unk>\ncat\n")
    model, words = (
        Edited(pad_id=0, projection=5),
        {"vocabulary": tmp_path / "words.txt", "tokenizer": "basic_english"},
    )
    loaded = check(model, tmp_path / "model", mean=(0.5, 0.4, 0.3), labels=["a", "b, c", "d"], **words)
    assert loaded.info.settings["mean"] == ("0.5,0.4,0.3", "config.json") and loaded.info.labels[1] == "b, c"
    pixels = torch.rand(1, 3, *SIZE)
    expected = model.head(model(pixels, torch.tensor([[2, 1, 0, 0]]))).detach()
    assert relative_error(loaded.predict(pixels, texts=["Cat dog"]), expected) <= 1e-5


def test_the_module_is_left_as_it_was(tmp_path):
    model = Edited().train()
    model.blocks[0].eval()
    prune.l1_unstructured(model.blocks[1].mlp[0], "weight", 0.5)

    def state():
        values = [*model.state_dict().values(), torch.get_rng_state()]
        return [part.training for part in model.modules()], [value.tolist() for value in values]

    before = state()
    mmt.export(model, EXAMPLE, tmp_path)
    assert state() == before
    pixels, ids = torch.rand(1, 3, *SIZE), torch.tensor(TEXTS[:1])
    assert relative_error(mmt.load(tmp_path).embed(pixels, ids), model.eval()(pixels, ids).detach()) <= 1e-5
    with pytest.raises(mmt.Error, match="exists already"):
        mmt.export(model, EXAMPLE, tmp_path)


def gated():
    model = Edited()
    model.blocks[1].mlp = Gated()
    return model


def squashed():
    model = Edited()
    model.proj = nn.Tanh()
    return model


@pytest.mark.parametrize(
    ("make", "step"),
    [
        (gated, "block 1's MLP"),
        (lambda: with_block(0, ByHand(rotary=True)), "block 0's attention"),
        (lambda: with_block(1, Crossed("gelu", True, True)), "block 1's attention"),
        (lambda: with_block(1, Halved("gelu", True, True), text_first=True), "block 1:"),
        (lambda: with_block(1, Block("relu", True, True)), "block 1's MLP"),
        (squashed, "the pooling"),
    ],
)
def test_what_cannot_be_expressed_is_refused(make, step, tmp_path):
    with pytest.raises(mmt.Error, match=f"part at {step}"):
        mmt.export(make(), EXAMPLE, tmp_path / "model")
    assert not list(tmp_path.iterdir())


def test_torch_is_imported_only_to_export():
    subprocess.run([sys.executable, "-c", "import mmt, sys; assert 'torch' not in sys.modules"], check=True)
