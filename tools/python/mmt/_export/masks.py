"""Finds the ids that a module hides from attention."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from .blocks import first_block_length, first_input, split_blocks, token_lookup
from .trace import LAYERS, Call, Trace, rows, trace

COMPARISONS = {"eq", "ne", "lt", "le", "gt", "ge"}
BLIND_TO_VALUES = {
    "get",
    "size",
    "dim",
    "len",
    "numel",
    "ones_like",
    "zeros_like",
    "new_ones",
    "new_zeros",
    "is_floating_point",
}


def _leaves(value: object) -> list[object]:
    if isinstance(value, Mapping):
        value = list(value.values())
    return [leaf for each in value for leaf in _leaves(each)] if isinstance(value, list | tuple) else [value]


def _address(value: object) -> int | None:
    """A tensor has the same one as its views."""
    return value.untyped_storage().data_ptr() if isinstance(value, Tensor) else None


class Watch(TorchFunctionMode):
    """Notes the numbers that a module compares the ids with, and whether it could choose ids in another way.

    It could if it does anything else with the ids than look them up in `table`, if it reduces their
    embeddings to something smaller, as a mask is, or if it hands a tensor's values to Python. The module is
    stopped after `length` layers.
    """

    def __init__(self, ids: Tensor, table: Tensor, length: int) -> None:
        super().__init__()
        self.numbers: set[int] = set()
        self.understood = True
        self._ids, self._table, self._layers_left = _address(ids), table, length
        self._embedded_size = ids.numel() * table.shape[1]
        self._embedded: dict[int | None, object] = {}  # by address: all that depends on the embeddings

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> object:
        result = func(*args, **(kwargs or {}))
        name, given = func.__name__.strip("_"), _leaves([args, kwargs])
        if name in BLIND_TO_VALUES or _address(result) == self._ids:
            return result
        sources = set(map(_address, given))
        made = [each for each in _leaves(given[0] if name == "setitem" else result) if each is not None]
        self.understood &= all(isinstance(each, Tensor) for each in made)
        looks_up = self._ids in sources and func is functional.embedding and given[1] is self._table
        if looks_up or sources & self._embedded.keys():
            tensors = [each for each in made if isinstance(each, Tensor)]
            self._embedded |= {_address(each): each for each in tensors}
            self.understood &= all(each.numel() >= self._embedded_size for each in tensors[:1])
        if self._ids in sources and not looks_up:
            if name in COMPARISONS and isinstance(given[1], int):
                self.numbers.add(given[1])
            else:
                self.understood = False
        self._layers_left -= func in LAYERS
        if not self._layers_left:
            raise Trace.Stop
        return result


def _candidates(module: nn.Module, pixels: Tensor, ids: Tensor, table: Tensor, length: int) -> Tensor:
    """Comparisons cut the vocabulary into ranges, for which the ids at their ends can stand."""
    watched = ids.clone()
    with Watch(watched, table, length) as seen, contextlib.suppress(Trace.Stop):
        module(pixels.clone(), watched)
    if not seen.understood or watched._version:
        return torch.arange(len(table))
    ends = [number + step for number in (0, len(table) - 1, *seen.numbers) for step in (-1, 0, 1)]
    return torch.tensor(sorted({each for each in [*ends, len(table) // 2] if 0 <= each < len(table)}))


def masked_ids(module: nn.Module, pixels: Tensor, ids: Tensor, calls: list[Call]) -> list[int]:
    """An id is masked if what attention gives the patches has no gradient by it."""
    lookup, blocks = token_lookup(calls, ids), split_blocks(calls)[0]
    by_pixels = trace(module, pixels + torch.rand_like(pixels), ids, first_block_length(calls)).calls
    patches = (first_input(by_pixels) != first_input(calls)).any(dim=1)
    live = [
        block.attention[-1] for block in blocks if block.attention[-1].output.flatten(0, -2).diff(dim=0).any()
    ]

    def unseen(text: Tensor) -> Tensor:
        with torch.enable_grad():
            seen = trace(module, pixels, text[None], calls.index(live[0]) + 1)
            mixed = rows(seen.calls[-1].output)[patches]
            (slope,) = torch.autograd.grad(mixed, seen.lookups[calls.index(lookup)], torch.randn_like(mixed))
        return ~rows(slope).any(dim=1)

    if not live or not patches.any():
        return []
    candidates = _candidates(module, pixels, ids, lookup.arguments["weight"], calls.index(live[0]) + 1)
    length = ids.shape[1]
    places = torch.arange(-(-len(candidates) // length) * length) % len(candidates)
    texts = candidates[places].to(ids.dtype).reshape(-1, length)
    plain: list[int] = []
    suspects: set[int] = set()
    for text in texts:
        hidden = unseen(text)
        plain += text[~hidden].tolist()
        suspects.update(text.tolist() if hidden.any() else ())
    # A mask may be made from a count of the padding, so each suspect is tried where padding stands.
    start = [plain[len(plain) // 2] if plain else 0] * (length - 1)
    return [each for each in sorted(suspects) if unseen(ids.new_tensor([*start, each]))[-1]]
