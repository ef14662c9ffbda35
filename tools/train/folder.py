"""Saves a model as a folder that libmmt loads as it is."""

import json
from collections.abc import Sequence
from pathlib import Path

from safetensors.torch import save

from models import FusedEncoder, TextClassifier
from text import PAD_ID


def save_folder(
    folder: Path,
    model: FusedEncoder | TextClassifier,
    vocabulary: dict[str, int],
    labels: Sequence[str],
    pad_to: int | None,
) -> None:
    """Writes the weights in their present type, with every setting that the tensors don't tell."""
    family = (
        {"model_type": "mmt", "image_size": model.image_size}
        if isinstance(model, FusedEncoder)
        else {"model_type": "text-classifier"}
    )
    config = {
        **family,
        "num_attention_heads": model.heads,
        "tokenizer": "basic_english",
        "pad_to": pad_to or "none",
        "pad_token_id": PAD_ID,
        "id2label": dict(enumerate(labels)),
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.safetensors").write_bytes(save(model.state_dict()))
    (folder / "vocab.txt").write_bytes("".join(f"{token}\n" for token in vocabulary).encode())
    (folder / "config.json").write_text(json.dumps(config, indent=2) + "\n")
