"""Writes weights, settings and a vocabulary as a model folder."""

import json
import shutil
import struct
from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from .._handles import spell_settings

VOCABULARIES = ("tokenizer.json", "vocab.txt", "vocab.json")
BESIDE_A_VOCABULARY = ("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt")


def write_weights(folder: Path, weights: Mapping[str, Tensor]) -> None:
    """As safetensors, in float32."""
    header, offset = {}, 0
    for name, tensor in weights.items():
        end = offset + 4 * tensor.numel()
        header[name], offset = (
            {"dtype": "F32", "shape": list(tensor.shape), "data_offsets": [offset, end]},
            end,
        )
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for tensor in weights.values():
            tensor.detach().float().numpy().tofile(file)


def write_config(folder: Path, settings: Mapping[str, object]) -> None:
    """A vocabulary is copied in, with the tokenizer's other files."""
    config = {"model_type": "mmt"} | spell_settings(settings)
    if given := config.pop("vocabulary", None) or config.pop("vocab_file", None):
        path = Path(given)
        home, names = (path, VOCABULARIES) if path.is_dir() else (path.parent, (path.name,))
        for name in (*names, *BESIDE_A_VOCABULARY):
            if (home / name).exists():
                shutil.copyfile(home / name, folder / name)
        config["vocabulary"] = "." if path.is_dir() else path.name
    if given := config.get("labels_file"):
        config["labels_file"] = Path(shutil.copyfile(given, folder / "labels.txt")).name
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
