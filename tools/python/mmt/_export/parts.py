"""Finds an `mmt` model's weights and settings in the calls that a module makes."""

import itertools
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from .._operators import attention
from .blocks import NAMES, Block, first_block_length, first_input, split_blocks, token_lookup
from .masks import masked_ids
from .trace import Call, difference, refusal, rows, trace

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "quick_gelu": lambda x: x * torch.sigmoid(1.702 * x),
    "relu": functional.relu,
}
SAME_STEP = 1e-3  # a step that differs by more than this computes something else


@dataclass
class Parts:
    weights: dict[str, Tensor] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    # For each of libmmt's rows, the module's, with the longest text.
    order: list[int] = field(default_factory=list)
    first_calls: int = 0  # how many calls a trace needs to show the first block
    projection: Call | None = None
    special_ids: list[int] = field(default_factory=list)  # those that the module may treat unlike the rest

    def settle(self, name: str, value: object, step: str) -> None:
        if self.settings.setdefault(name, value) != value:
            raise refusal(step, f"its {name} is {value}, but an earlier layer's is {self.settings[name]}")

    def add_layer(self, stem: str, weight: Tensor, bias: Tensor | None) -> None:
        self.weights[stem + "weight"] = weight
        self.weights[stem + "bias"] = torch.zeros(len(weight)) if bias is None else bias

    def add_call(self, stem: str, call: Call) -> None:
        weight = call.arguments.get("weight")
        self.add_layer(
            stem, torch.ones(call.input.shape[-1]) if weight is None else weight, call.arguments.get("bias")
        )
        if call.letter == "N":
            self.settle("norm_eps", call.arguments["eps"], stem.rstrip("."))

    def varying(self, pixels: Tensor, ids: Tensor) -> Tensor:
        """What the picture and the ids add to the first block's input, in libmmt's order."""
        kernel, table = self.weights["patch_embed.proj.weight"], self.weights["text_embed._emb.weight"]
        patches = functional.conv2d(pixels.double(), kernel.double(), stride=kernel.shape[-1])[0].flatten(1).T
        return torch.cat([torch.zeros(int("cls_" in self.weights), table.shape[1]), patches, table[ids[0]]])


def _gain(scaled: Tensor, plain: Tensor) -> float:
    """The factor that best turns `plain` into `scaled`."""
    gain = float((scaled.double() * plain).sum() / plain.double().square().sum())
    return 1 if abs(gain - 1) < 1e-6 else gain


def _convolution(calls: Sequence[Call], pixels: Tensor) -> Call:
    found = [call for call in calls if call.letter == "C"]
    if len(found) == 1 and found[0].input.shape == pixels.shape:
        _, channels, side, other_side = found[0].arguments["weight"].shape
        grid = (pixels.shape[2] // side, pixels.shape[3] // side)
        if side == other_side and channels == pixels.shape[1] and found[0].output.shape[2:] == grid:
            return found[0]
    raise refusal(
        "the patch embedding", "it is not one nn.Conv2d on the picture, with a square kernel as its stride"
    )


def _find_embeddings(parts: Parts, module: nn.Module, pixels: Tensor, ids: Tensor, calls: list[Call]) -> None:
    """Changes one input at a time. What stays constant for a position all goes into the position table."""
    lookup, conv, x = token_lookup(calls, ids), _convolution(calls, pixels), first_input(calls)
    other_pixels, other_ids = pixels + torch.rand_like(pixels), (ids + 1) % len(lookup.arguments["weight"])
    by_pixels = trace(module, other_pixels, ids, first_block_length(calls)).calls
    by_ids = trace(module, pixels, other_ids, first_block_length(calls)).calls
    patch_change, text_change = first_input(by_pixels) - x, first_input(by_ids) - x
    patches, text = patch_change.any(dim=1), text_change.any(dim=1)
    other_conv, constant = _convolution(by_pixels, pixels), ~(patches | text)
    conv_change = (other_conv.output - conv.output)[0].flatten(1).T
    lookup_change = rows(token_lookup(by_ids, other_ids).output - lookup.output)
    shapes = patch_change[patches].shape, text_change[text].shape
    if shapes != (conv_change.shape, lookup_change.shape) or (patches & text).any() or constant.sum() > 1:
        raise refusal(
            "the first block's input", "it is not a row for each patch and id, and at most one class token"
        )

    seen, given = (other_conv.input - conv.input)[0], (other_pixels - pixels)[0]
    by_channel = torch.tensor([_gain(*pair) for pair in zip(seen, given, strict=True)])[:, None, None]
    kernel = conv.arguments["weight"] * by_channel * _gain(patch_change[patches], conv_change)
    parts.add_layer("patch_embed.proj.", kernel, None)
    parts.weights["text_embed._emb.weight"] = lookup.arguments["weight"] * _gain(
        text_change[text], lookup_change
    )
    parts.weights["text_embed.pos_emb"] = torch.zeros(1, ids.shape[1], x.shape[1])
    if constant.any():
        parts.weights["cls_"] = torch.zeros(1, 1, x.shape[1])
    parts.order = torch.cat([kind.nonzero()[:, 0] for kind in (constant, patches, text)]).tolist()
    parts.weights["pos_embed"] = (x[parts.order] - parts.varying(pixels, ids))[None]


def _add_own_attention(parts: Parts, stem: str, calls: Sequence[Call], step: str) -> None:
    """Attention written by hand: its heads, and which layer is which, are those that give its result."""
    *inputs, out = calls
    mixed = rows(out.input)
    pieces: list[tuple[Any, ...]] = []
    for call in inputs:
        weight, bias = call.arguments["weight"], call.arguments.get("bias")
        whole = weight, torch.zeros(len(weight)) if bias is None else bias, rows(call.output).T
        pieces += zip(*(tensor.chunk(3 // len(inputs)) for tensor in whole), strict=True)
    if len(pieces) != 3 or any(piece[2].T.shape != mixed.shape for piece in pieces):
        raise refusal(step, "its queries, keys and values are not all of the same tokens and width")

    def error(heads: int, order: Sequence[int]) -> float:
        q, k, v = (pieces[i][2].T.unflatten(1, (heads, -1)).transpose(0, 1) for i in order)
        return difference(attention(q, k, v).transpose(1, 0, 2).reshape(mixed.shape), mixed)

    width = mixed.shape[1]
    counts = [parts.settings["heads"]] if "heads" in parts.settings else range(1, width + 1)
    trials = itertools.product(
        [count for count in counts if width % count == 0], itertools.permutations(range(3))
    )
    heads, order = min(trials, key=lambda trial: error(*trial))
    if error(heads, order) > SAME_STEP:
        raise refusal(
            step,
            "it is not softmax(q k^T / sqrt(d)) v; rotary positions, for one, are not supported",
        )
    parts.settle("heads", heads, step)
    parts.add_layer(stem + "in_proj_", *(torch.cat([pieces[i][part] for i in order]) for part in (0, 1)))
    parts.add_call(stem + "out_proj.", out)


def _add_attention(parts: Parts, stem: str, calls: Sequence[Call], step: str) -> None:
    if calls[0].letter == "L":
        return _add_own_attention(parts, stem, calls, step)
    given = calls[0].arguments
    if given["in_proj_weight"] is None or not all(
        torch.equal(given[name], calls[0].input) for name in ("key", "value")
    ):
        raise refusal(
            step, "its keys or values are not its queries' tokens; cross-attention is not supported"
        )
    parts.settle("heads", given["num_heads"], step)
    parts.add_layer(stem + "in_proj_", given["in_proj_weight"], given["in_proj_bias"])
    parts.add_layer(stem + "out_proj.", given["out_proj_weight"], given["out_proj_bias"])


def _activation(block: Block, step: str) -> str:
    least, name = min(
        (difference(f(block.up.output), block.down.input), name) for name, f in ACTIVATIONS.items()
    )
    if least > SAME_STEP:
        raise refusal(step, f"it is not Linear, one of {', '.join(ACTIVATIONS)}, and Linear")
    return name


def _add_block(parts: Parts, index: int, block: Block) -> None:
    stem, step = f"blocks.{index}.", f"block {index}'s"
    _add_attention(parts, stem + "attn.", block.attention, f"{step} attention")
    parts.settle("activation", _activation(block, f"{step} MLP"), f"{step} MLP")
    for part, call in {
        "norm1": block.norm1,
        "norm2": block.norm2,
        "mlp.0": block.up,
        "mlp.3": block.down,
    }.items():
        parts.add_call(f"{stem}{part}.", call)


def _split_or_refuse(calls: Sequence[Call]) -> tuple[list[Block], list[Call]]:
    blocks, rest = split_blocks(calls)
    if blocks and re.fullmatch("N?L*", "".join(call.letter for call in rest)):
        return blocks, rest
    for index, block in enumerate(blocks):
        _activation(block, f"block {index}'s MLP")  # an extra layer in an MLP shows only after its block
    called = ", ".join(NAMES[call.letter] for call in rest[:7]) or "none of these"
    step = f"what follows block {len(blocks) - 1}" if blocks else "the embeddings or block 0"
    expected = "a Conv2d and an Embedding come first, then blocks of attention, an MLP and two norms"
    raise refusal(step, f"{expected}, but here the module calls {called}")


def find_parts(module: nn.Module, pixels: Tensor, longest: Tensor) -> Parts:
    """`pixels` and `longest` are one picture and one text of the example."""
    bits = torch.randint_like(longest, 2)
    calls = trace(module, pixels, bits).calls
    _split_or_refuse(calls)
    size = len(token_lookup(calls, bits).arguments["weight"])
    masked = masked_ids(module, pixels, bits, calls)
    if len(masked) > 1:
        raise refusal("the padding mask", f"it masks the ids {masked!s:.60}, and libmmt masks only one")
    parts = Parts(special_ids=sorted({0, 1, size - 1, *masked}))
    if masked:
        parts.settings |= {"mask_padding": "yes", "pad_id": masked[0]}
    avoided = {0, 1, *masked, *(each - 1 for each in masked)}  # each id is tried with 1 added, too
    ordinary = torch.tensor([i for i in range(size - 1) if i not in avoided] or [0])
    ids = ordinary[torch.randint(len(ordinary), longest.shape)].to(longest.dtype)

    calls = trace(module, pixels, ids).calls
    blocks, rest = _split_or_refuse(calls)
    parts.first_calls = first_block_length(calls)
    for index, block in enumerate(blocks):
        _add_block(parts, index, block)
    parts.settings["norm_first"] = blocks[0].first.letter == "N"
    _find_embeddings(parts, module, pixels, ids, calls)
    if rest and rest[0].letter == "N":
        parts.add_call("norm.", rest.pop(0))
    parts.projection = rest[0] if rest else None
    return parts
