"""Finds the token embedding and the Transformer blocks among the calls that a module makes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from torch import Tensor

from .trace import Call, refusal, rows

# A block, in the letters of trace.LAYERS. Attention is nn.MultiheadAttention, or two or four linear layers.
PRE_NORM = re.compile("(?P<norm1>N)(?P<attention>A|LLLL|LL)(?P<norm2>N)(?P<mlp>LL)")
POST_NORM = re.compile("(?P<attention>A|LLLL|LL)(?P<norm1>N)(?P<mlp>LL)(?P<norm2>N)")
NAMES = {"A": "attention", "L": "Linear", "N": "LayerNorm"}


@dataclass
class Block:
    first: Call
    norm1: Call
    attention: list[Call]
    norm2: Call
    up: Call
    down: Call


def split_blocks(calls: Sequence[Call]) -> tuple[list[Block], list[Call]]:
    """The blocks, and the calls that follow them."""
    calls = [call for call in calls if call.letter in NAMES]
    letters = "".join(call.letter for call in calls)
    pattern, blocks, at = PRE_NORM if letters.startswith("N") else POST_NORM, [], 0
    while match := pattern.match(letters, at):
        norm1, inner, norm2, mlp = (
            calls[slice(*match.span(name))] for name in ("norm1", "attention", "norm2", "mlp")
        )
        blocks.append(Block(calls[at], norm1[0], inner, norm2[0], *mlp))
        at = match.end()
    return blocks, calls[at:]


def token_lookup(calls: Sequence[Call], ids: Tensor) -> Call:
    found = [
        call for call in calls if call.letter == "E" and call.input.flatten().tolist() == ids[0].tolist()
    ]
    if not found:
        raise refusal("the text embedding", "it looks up the ids in no nn.Embedding")
    return max(found, key=lambda call: len(call.arguments["weight"]))


def first_input(calls: Sequence[Call]) -> Tensor:
    """What the first block reads: [tokens, width]."""
    return rows(split_blocks(calls)[0][0].first.input)


def first_block_length(calls: Sequence[Call]) -> int:
    """How many of the calls a trace needs to show the first block."""
    block = split_blocks(calls)[0][0]
    return 1 + max(calls.index(block.down), calls.index(block.norm2))
