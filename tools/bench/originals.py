"""The original libraries' models, which libmmt is timed beside and which the tests take their values from."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import tokenizers
import torch
import transformers as hf
from huggingface_hub import list_repo_files, snapshot_download
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError
from numpy.typing import NDArray
from PIL import Image
from tokenizers import pre_tokenizers
from torch import Tensor, nn

CHECKPOINTS = {
    "vit": "google/vit-base-patch16-224",
    "vilt-vqa": "dandelin/vilt-b32-finetuned-vqa",
    "vilt-retrieval": "dandelin/vilt-b32-finetuned-coco",
    "clip": "openai/clip-vit-base-patch32",
    "siglip": "google/siglip-base-patch16-224",
    "siglip2": "google/siglip2-base-patch16-224",
    "dinov2": "facebook/dinov2-small",
    "minilm": "sentence-transformers/all-MiniLM-L6-v2",
    "e5": "intfloat/e5-small-v2",
    "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
}


def randomise(model: nn.Module, sharpness: float = 2.0) -> nn.Module:
    """Leaves no norm or bias neutral. Attention scores get a standard deviation of about `sharpness`."""
    with torch.no_grad():
        for module_name, module in model.named_modules():
            for name, tensor in module.named_parameters(recurse=False):
                if name == "logit_scale":
                    tensor.fill_(3.7)
                elif name.endswith("bias"):
                    tensor.normal_(0, 0.2)
                elif isinstance(module, torch.nn.LayerNorm):
                    tensor.normal_(1, 0.2)
                elif name.endswith("weight") and not isinstance(module, torch.nn.Embedding):
                    tensor.normal_(0, tensor[0].numel() ** -0.5)
                else:
                    tensor.normal_(0, 0.5)
                if name == "in_proj_weight":
                    tensor[: len(tensor) // 3] *= sharpness
                elif module_name.endswith(("query", "q_proj")):
                    tensor *= sharpness
    return model.eval()


def bpe_tokenizer(specials_last: bool) -> hf.CLIPTokenizer:
    """With `specials_last` the end token has the largest id, as in the published checkpoints."""
    pairs = "t h|th e</w>|c a|ca t</w>|ca t|cat s</w>|i n|in g</w>|i n</w>|a r|ar e</w>|d o|do g</w>|' s</w>"
    merges: Any = [tuple(pair.split()) for pair in pairs.split("|")]
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    merged, specials = ["".join(pair) for pair in merges], ["<|startoftext|>", "<|endoftext|>"]
    tokens = alphabet + [f"{byte}</w>" for byte in alphabet]
    tokens += merged + specials if specials_last else specials + merged
    return hf.CLIPTokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=merges)


def train_clip(texts: Sequence[str], size: int) -> hf.CLIPTokenizer:
    """A CLIPTokenizer with merges that were learnt from `texts`."""
    backend = hf.CLIPTokenizer().backend_tokenizer
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    symbols = alphabet + [f"{byte}</w>" for byte in alphabet]
    trainer = tokenizers.trainers.BpeTrainer(  # giving every symbol its id first makes training repeatable
        vocab_size=size, special_tokens=symbols, end_of_word_suffix="</w>", show_progress=False
    )
    backend.train_from_iterator(texts, trainer)
    merges: Any = [tuple(pair) for pair in json.loads(backend.to_str())["model"]["merges"]]
    tokens = dict.fromkeys([*symbols, *map("".join, merges), "<|startoftext|>", "<|endoftext|>"])
    return hf.CLIPTokenizer(vocab={token: index for index, token in enumerate(tokens)}, merges=merges)


def clip_tokens(tokenizer: hf.CLIPTokenizer, legacy: bool) -> dict[str, int]:
    """The published configs name 2 as the end token, which it is not; the text is then pooled differently."""
    return {
        "vocab_size": len(tokenizer),
        "bos_token_id": 0 if legacy else tokenizer.bos_token_id,
        "eos_token_id": 2 if legacy else tokenizer.eos_token_id,
    }


def save(folder: Path, *parts: object) -> None:
    for part in parts:
        part.save_pretrained(folder)  # type: ignore[attr-defined]


def download(name: str) -> Path:
    weights = "model.safetensors" if "model.safetensors" in list_repo_files(name) else "pytorch_model.bin"
    return Path(
        snapshot_download(
            name, allow_patterns=["*.json", "*.txt", "*.model", weights], ignore_patterns="onnx/*"
        )
    )


def stand_in(kind: str) -> tuple[Any, ...]:
    """The model and the processors of a checkpoint's architecture, at its size."""
    if kind == "vit":
        return hf.ViTForImageClassification(
            hf.ViTConfig.from_dict({"num_labels": 1000})
        ), hf.ViTImageProcessorPil()
    if kind == "clip":
        tokenizer = bpe_tokenizer(specials_last=True)
        text = clip_tokens(tokenizer, legacy=True) | {"vocab_size": 49408}
        return hf.CLIPModel(hf.CLIPConfig(text_config=text)), hf.CLIPImageProcessorPil(), tokenizer
    if not kind.startswith("vilt"):
        raise LookupError(f"{CHECKPOINTS[kind]} can't be downloaded")
    processors = hf.ViltImageProcessorPil(), hf.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased")
    if kind == "vilt-vqa":
        return hf.ViltForQuestionAnswering(hf.ViltConfig.from_dict({"num_labels": 3129})), *processors
    return hf.ViltForImageAndTextRetrieval(hf.ViltConfig()), *processors


def find_model(kind: str, cache: Path) -> tuple[Path, str]:
    """A folder, and words for what is in it. A model that the hub refuses is made at random, in `cache`."""
    try:
        return download(CHECKPOINTS[kind]), CHECKPOINTS[kind]
    except (HfHubHTTPError, LocalEntryNotFoundError):
        folder = cache / f"randomised-{kind}"
    if not folder.exists():
        torch.manual_seed(0)
        model, *processors = stand_in(kind)
        save(folder.with_suffix(".part"), randomise(model, sharpness=1), *processors)
        folder.with_suffix(".part").rename(folder)
    return folder, f"RANDOMISED in place of {CHECKPOINTS[kind]}"


class Oracle:
    """What transformers computes from a saved folder, with its Pillow image processors."""

    def __init__(self, folder: Path, dtype: torch.dtype = torch.float64) -> None:
        config = hf.AutoConfig.from_pretrained(folder)
        self.family = config.model_type
        self.model: Any
        self.tokenizer: Any = None
        self.padding: dict[str, Any] = {"padding": True}
        if self.family == "bert":
            from sentence_transformers import SentenceTransformer

            self.model = SentenceTransformer(str(folder), device="cpu").to(dtype).eval()
            self.tokenizer = self.model.tokenizer
            return
        architecture = getattr(hf, config.architectures[0]) if config.architectures else hf.AutoModel
        self.model = architecture.from_pretrained(folder, dtype=dtype).eval()
        self.processor = hf.AutoImageProcessor.from_pretrained(folder, backend="pil")
        if self.family == "siglip":  # AutoTokenizer would not lowercase for SigLIP 2
            first = (folder / "spiece.model").exists()
            self.tokenizer = (hf.SiglipTokenizer if first else hf.Siglip2Tokenizer).from_pretrained(folder)
            self.padding = {"padding": "max_length", "max_length": config.text_config.max_position_embeddings}
        elif self.family in ("clip", "vilt"):
            self.tokenizer = hf.AutoTokenizer.from_pretrained(folder)

    def ids(self, texts: Sequence[str]) -> Tensor:
        ids: Tensor = self.tokenizer(list(texts), return_tensors="pt", **self.padding).input_ids
        return ids

    def inputs(self, image: Path | str | None = None, text: str | None = None) -> dict[str, Tensor]:
        inputs = {}
        if image is not None:
            pixels = self.processor(Image.open(image).convert("RGB"), return_tensors="pt").pixel_values
            inputs["pixel_values"] = pixels.to(self.model.dtype)
        if text is not None:
            inputs["input_ids"] = self.ids([text])
        return inputs

    @torch.no_grad()
    def run(self, image: Path | None = None, text: str | None = None) -> dict[str, NDArray[Any]]:
        """`vector` and `states`, with `ids` and `logits` where they exist."""
        inputs = self.inputs(image, text)
        results = getattr(self, f"_{self.family}")(inputs)
        if text is not None:
            results["ids"] = inputs["input_ids"]
        return {name: tensor[0].numpy() for name, tensor in results.items()}

    @torch.no_grad()
    def attention(self, image: Path) -> NDArray[Any]:
        """The first block's weights over a picture's tokens, averaged over the heads."""
        tower = getattr(self.model, "vision_model", self.model)
        tower.set_attn_implementation("eager")
        weights = tower(**self.inputs(image), output_attentions=True).attentions[0]
        tower.set_attn_implementation("sdpa")
        return weights[0].mean(dim=0).numpy()

    @torch.no_grad()
    def zero_shot(self, images: Sequence[Path], labels: Sequence[str]) -> NDArray[Any]:
        pixels = torch.cat([self.inputs(image)["pixel_values"] for image in images])
        return self.model(input_ids=self.ids(labels), pixel_values=pixels).logits_per_image.numpy()

    def _vit(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        states = self.model.base_model(**inputs).last_hidden_state
        head = {"logits": self.model.classifier(states[:, 0])} if hasattr(self.model, "classifier") else {}
        return {"vector": states[:, 0], "states": states, **head}

    _dinov2 = _vit

    def _bert(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        output = self.model(inputs | {"attention_mask": torch.ones_like(inputs["input_ids"])})
        return {"vector": output["sentence_embedding"], "states": output["token_embeddings"]}

    def _vilt(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        # ViLT shuffles its patches even in evaluation mode. This keeps them in raster order.
        with mock.patch("torch.multinomial", lambda weights, count: torch.arange(count)):
            output = self.model.base_model(**inputs)
        head = getattr(self.model, "classifier", None) or getattr(self.model, "rank_output", None)
        logits = {"logits": head(output.pooler_output)} if head else {}
        return {"vector": output.pooler_output, "states": output.last_hidden_state, **logits}

    def _clip(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        features = self.model.get_text_features if "input_ids" in inputs else self.model.get_image_features
        output = features(**inputs)
        return {"vector": output.pooler_output, "states": output.last_hidden_state}

    _siglip = _clip
