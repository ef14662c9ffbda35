"""Each network in PyTorch, as a module that takes `pixels`, `ids` or both and gives vectors."""

import shutil
from pathlib import Path
from typing import Any

import torch
from folder import save_folder
from networks import Network
from safetensors.torch import load_file
from torch import Tensor, nn

from models import FusedEncoder, TextClassifier
from text import SPECIALS

OWN_FAMILIES: dict[str, Any] = {"mmt": FusedEncoder, "text-classifier": TextClassifier}


class Wrapper(nn.Module):
    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model: Any = model


class Classifier(Wrapper):
    def forward(self, ids: Tensor) -> Tensor:
        vector: Tensor = self.model.vector(ids)
        return vector


class Vit(Wrapper):
    def forward(self, pixels: Tensor) -> Tensor:
        states: Tensor = self.model.base_model(pixel_values=pixels).last_hidden_state
        return states[:, 0]


class ImageTower(Wrapper):
    def forward(self, pixels: Tensor) -> Tensor:
        vector: Tensor = self.model.get_image_features(pixel_values=pixels).pooler_output
        return vector


class TextTower(Wrapper):
    def forward(self, ids: Tensor) -> Tensor:
        vector: Tensor = self.model.get_text_features(input_ids=ids).pooler_output
        return vector


class Vilt(Wrapper):
    """transformers' layers without its random choice of patches, which can't be exported."""

    def forward(self, pixels: Tensor, ids: Tensor) -> Tensor:
        vilt = self.model.vilt
        tables = vilt.embeddings
        patches = tables.patch_embeddings(pixels)
        side = vilt.config.image_size // vilt.config.patch_size
        grid = tables.position_embeddings[:, 1:].transpose(1, 2).unflatten(2, (side, side))
        grid = nn.functional.interpolate(grid, patches.shape[2:], mode="bilinear", align_corners=True)
        cls = tables.cls_token + tables.position_embeddings[:, :1]
        image = torch.cat([cls, (patches + grid).flatten(2).transpose(1, 2)], dim=1)
        modality = tables.token_type_embeddings.weight
        x = torch.cat([tables.text_embeddings(input_ids=ids) + modality[0], image + modality[1]], dim=1)
        vector: Tensor = vilt.pooler(vilt.layernorm(vilt.encoder(x)[0]))
        return vector


class Sentence(Wrapper):
    """Mean pooling at length 1, for texts without padding."""

    def forward(self, ids: Tensor) -> Tensor:
        bert = self.model[0].auto_model
        return nn.functional.normalize(bert.encoder(bert.embeddings(input_ids=ids))[0].mean(dim=1))


class PaddedSentences(Wrapper):
    def forward(self, ids: Tensor) -> Tensor:
        bert = self.model[0].auto_model
        x = bert.embeddings(input_ids=ids)
        kept = (ids != 0).to(x.dtype)
        x = bert.encoder(x, attention_mask=(kept[:, None, None] - 1) * 1e4)[0]
        return nn.functional.normalize((x * kept[..., None]).sum(dim=1))


PRETRAINED = {
    "vit": Vit,
    "dinov2": Vit,
    "vilt-vqa": Vilt,
    **{f"{name}-image": ImageTower for name in ("clip", "siglip")},
    **{f"{name}-text": TextTower for name in ("clip", "siglip")},
    "minilm": Sentence,
    "minilm-mixed": PaddedSentences,
}


def with_weights(kind: str, sizes: dict[str, Any], weights: dict[str, Tensor]) -> nn.Module:
    """One of the project's own families in float32, by PyTorch's quickest way: nothing is initialised."""
    with torch.device("meta"):
        model: nn.Module = OWN_FAMILIES[kind](**sizes)
    model.load_state_dict({name: w.to(torch.float32, copy=True) for name, w in weights.items()}, assign=True)
    return model.eval()


def load(network: Network) -> nn.Module:
    if network.kind in PRETRAINED:
        from originals import Oracle

        return PRETRAINED[network.kind](Oracle(network.model, torch.float32).model).eval()
    model = with_weights(network.kind, network.sizes, load_file(network.model / "model.safetensors"))
    return model if network.kind == "mmt" else Classifier(model).eval()


def save_seeded(kind: str, sizes: dict[str, Any], folder: Path) -> None:
    """The words are w2, w3 and so on, and the labels c0 to c9."""
    from originals import randomise

    torch.manual_seed(0)
    model = randomise(OWN_FAMILIES[kind](**sizes), sharpness=1)
    words = [*SPECIALS, *(f"w{index}" for index in range(len(SPECIALS), 1000))]
    vocabulary = {word: index for index, word in enumerate(words)}
    save_folder(folder, model, vocabulary, [f"c{index}" for index in range(10)], pad_to=None)


def save_pretrained(name: str, folder: Path) -> None:
    from originals import find_model

    original, source = find_model(name, folder.parent)
    shutil.copytree(original, folder, dirs_exist_ok=True)
    (folder / "source.txt").write_text(source)
