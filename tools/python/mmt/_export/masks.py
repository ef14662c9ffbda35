"""Finds the ids that a module hides from attention."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from .blocks import first_block_length, first_input, split_blocks, token_lookup
from .trace import Call, rows, trace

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


def _is_float(value: object) -> bool:
    return isinstance(value, Tensor) and value.is_floating_point()


class Watch(TorchFunctionMode):
    """Notes the numbers that a module compares the ids with, and whether it could choose ids in another way.

    It could if it does anything else with the ids than look them up in `table`, if it turns floats into
    booleans or integers, or if it hands a tensor's values to Python.
    """

    def __init__(self, ids: Tensor, table: Tensor) -> None:
        super().__init__()
        self.numbers: set[int] = set()
        self.understood = True
        self._dtype, self._address, self._table = ids.dtype, ids.untyped_storage().data_ptr(), table

    def _is_ids(self, value: object) -> bool:
        """Views of the ids count too."""
        return (
            isinstance(value, Tensor)
            and value.dtype == self._dtype
            and value.untyped_storage().data_ptr() == self._address
        )

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> object:
        result = func(*args, **(kwargs or {}))
        name, given = func.__name__.strip("_"), _leaves([args, kwargs])
        if name in BLIND_TO_VALUES or self._is_ids(result):
            return result
        if not any(map(self._is_ids, given)):
            made = [each for each in _leaves(result) if each is not None]
            self.understood &= all(isinstance(each, Tensor) for each in made)
            self.understood &= all(map(_is_float, made)) or not any(map(_is_float, given))
        elif name in COMPARISONS and isinstance(given[1], int):
            self.numbers.add(given[1])
        else:
            self.understood &= func is functional.embedding and given[1] is self._table
        return result


def _candidates(module: nn.Module, pixels: Tensor, ids: Tensor, table: Tensor) -> Tensor:
    """Comparisons cut the vocabulary into ranges, for which the ids at their ends can stand."""
    watched = ids.clone()
    with Watch(watched, table) as seen:
        module(pixels.clone(), watched)
    if not seen.understood or watched._version:
        return torch.arange(len(table))
    ends = [number + step for number in (0, len(table) - 1, *seen.numbers) for step in (-1, 0, 1)]
    ends += (~table.any(dim=1)).nonzero()[:, 0].tolist()  # a mask may be made from a row of zeros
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
    candidates, length = _candidates(module, pixels, ids, lookup.arguments["weight"]), ids.shape[1]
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
