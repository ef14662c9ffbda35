"""Attention and non-local blocks on their own, against PyTorch."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from cache import once
from numpy.typing import NDArray
from race import Contender, Race, Ratio, Task

CLIP = (512, 4, 28, 28)
MODES = ["gaussian", "embedded_gaussian", "dot_product", "concatenation"]
CHECKED_QUERIES = 64


def normal(*shape: int) -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def our_attention(tokens: int) -> Task:
    import mmt

    q, k, v = normal(3, 1, tokens, 64)
    return Task(lambda: mmt.attention(q, k, v, threads=1)[0])


def pytorch_attention(tokens: int) -> Task:
    import torch

    q, k, v = torch.from_numpy(normal(3, 1, 1, tokens, 64))
    return Task(lambda: torch.nn.functional.scaled_dot_product_attention(q, k, v)[0, 0].numpy())


def exact_attention(tokens: int) -> NDArray[np.float64]:
    q, k, v = normal(3, tokens, 64).astype(np.float64)
    weights = np.exp(q[:CHECKED_QUERIES] @ k.T / 8)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True) @ v)


def features() -> NDArray[np.float32]:
    """Small enough that no softmax is so sharp as to slow PyTorch with subnormal numbers."""
    return normal(*CLIP) / np.float32(8)


def mmcv_block(mode: str) -> Any:  # noqa: ANN401
    import torch
    from mmcv.cnn import NonLocal3d

    block = NonLocal3d(CLIP[0], mode=mode, norm_cfg={"type": "BN3d"}).eval()

    def concatenation(theta: torch.Tensor, phi: torch.Tensor) -> torch.Tensor:
        """mmcv's own joins the two vectors of every pair of positions, which takes 20 GB here."""
        of_theta, of_phi = block.concat_project.conv.weight.flatten().chunk(2)
        scores: torch.Tensor = (of_theta @ theta[0, :, :, 0])[:, None] + of_phi @ phi[0, :, 0]
        return scores.relu_().div_(len(scores))[None]

    block.concatenation = concatenation
    return block


def write_block(mode: str, folder: Path) -> None:
    import torch
    from originals import randomise
    from safetensors.torch import save_file

    torch.manual_seed(0)
    block: Any = randomise(mmcv_block(mode)).requires_grad_(False)
    block.conv_out.norm.weight.normal_(1, 0.2)
    save_file(block.state_dict(), folder / "block.safetensors")
    np.save(
        folder / "expected.npy", block.double()(torch.from_numpy(features())[None].double()).reshape(1, -1)
    )


def our_block(file: Path, mode: str) -> Task:
    import mmt

    scale = {"scale": "sqrt"} if mode == "embedded_gaussian" else {}
    block, x = mmt.load_nonlocal(file, mode, threads=1, **scale), features()
    return Task(lambda: block(x).reshape(1, -1))


def pytorch_block(file: Path, mode: str) -> Task:
    import torch
    from safetensors.torch import load_file

    block, x = mmcv_block(mode), torch.from_numpy(features())[None]
    block.load_state_dict(load_file(file))
    run = torch.inference_mode()(block.forward)
    return Task(lambda: run(x).reshape(1, -1).numpy())


def operators(cache: Path) -> Iterator[Race]:
    """Operators, on one thread"""
    ratios = [Ratio("libmmt", ["PyTorch"])]
    for tokens in (4096, 50176):
        contenders = [
            Contender("libmmt", partial(our_attention, tokens)),
            Contender("PyTorch", partial(pytorch_attention, tokens)),
        ]
        yield Race(f"Attention, {tokens:,}×64", contenders, ratios, exact_attention(tokens))
    for mode in MODES:
        folder = once(cache / "nonlocal" / mode, partial(write_block, mode))
        contenders = [
            Contender("libmmt", partial(our_block, folder / "block.safetensors", mode)),
            Contender("PyTorch", partial(pytorch_block, folder / "block.safetensors", mode)),
        ]
        title = f"Non-local {mode}, {'×'.join(map(str, CLIP))}"
        yield Race(title, contenders, ratios, np.load(folder / "expected.npy"))
