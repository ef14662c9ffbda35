"""Runs a module and records the layers that it calls, with their weights, inputs and outputs."""

import copy
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from .._c import Error, Status

# Each layer's letter, and the names of its function's arguments.
LAYERS: dict[Any, tuple[str, Sequence[str]]] = {
    functional.conv2d: ("C", ["input", "weight", "bias"]),
    functional.embedding: ("E", ["input", "weight"]),
    functional.linear: ("L", ["input", "weight", "bias"]),
    functional.layer_norm: ("N", ["input", "normalized_shape", "weight", "bias", "eps"]),
    functional.multi_head_attention_forward: (
        "A",
        ["input", *list(inspect.signature(functional.multi_head_attention_forward).parameters)[1:]],
    ),
}


def refusal(step: str, cause: str) -> Error:
    return Error(Status.UNSUPPORTED, f"the module and libmmt part at {step}: {cause}. Nothing was written")


def difference(actual: object, expected: Tensor) -> float:
    """The relative L2 error, which is infinite where the shapes differ or a value is not finite."""
    ours, theirs = torch.as_tensor(actual).double(), expected.double()
    if ours.shape != theirs.shape:
        return torch.inf
    return float(((ours - theirs).norm() / theirs.norm().clamp(1e-30)).nan_to_num(torch.inf, torch.inf))


def rows(values: Tensor) -> Tensor:
    """[tokens, width], from a batch of one in any layout."""
    return values.reshape(-1, values.shape[-1])


@dataclass
class Call:
    letter: str
    arguments: dict[str, Any]
    input: Tensor
    output: Tensor


class Trace(TorchFunctionMode):
    """Watching functions, rather than modules, sees pruned and parametrised weights as they are used.

    With `disturb`, the embedding of that id is changed in passing.
    """

    def __init__(self, disturb: int | None = None) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.constants: set[int] = set()  # what integer tensors are compared or combined with
        self._disturb = disturb

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> object:
        result = func(*args, **(kwargs or {}))
        if func in LAYERS:
            letter, names = LAYERS[func]
            arguments = dict(zip(names, args, strict=False)) | dict(kwargs or {})
            output = result[0] if letter == "A" else result
            if letter == "E" and self._disturb is not None:
                output += (arguments["input"] == self._disturb)[..., None] * torch.randn_like(output)
            self.calls.append(Call(letter, arguments, arguments["input"].clone(), output.clone()))
        elif len(args) == 2 and _is_integers(args[0]):
            small = _is_integers(args[1]) and args[1].numel() <= 8
            self.constants.update(args[1].flatten().tolist() if small else args[1:] * (type(args[1]) is int))
        return result


def _is_integers(value: object) -> bool:
    return isinstance(value, Tensor) and value.dtype in (torch.int64, torch.int32)


def working_copy(module: object) -> nn.Module:
    """In evaluation mode, in float32 on the CPU. The caller's module is never run or changed."""
    if not isinstance(module, nn.Module):
        raise TypeError(f"export takes a torch.nn.Module, not {type(module).__name__}")
    inner: nn.Module = module
    while hasattr(inner, "_orig_mod") or isinstance(
        inner, nn.DataParallel | nn.parallel.DistributedDataParallel
    ):
        inner = next(inner.children())
    # Pruning and weight_norm leave computed tensors as attributes, which deepcopy refuses.
    attributes = [value for part in inner.modules() for value in vars(part).values()]
    computed = {
        id(value): value.detach() for value in attributes if isinstance(value, Tensor) and value.grad_fn
    }
    return copy.deepcopy(inner, computed).to("cpu", torch.float32).eval()


def run(module: nn.Module, pixels: Tensor, ids: Tensor) -> Tensor:
    vectors = module(pixels.clone(), ids.clone())
    if not isinstance(vectors, Tensor) or vectors.ndim != 2 or len(vectors) != len(ids):
        found = tuple(vectors.shape) if isinstance(vectors, Tensor) else f"a {type(vectors).__name__}"
        raise refusal("the result", f"module(images, ids) must return (B, dim), not {found}")
    return vectors


def trace(module: nn.Module, pixels: Tensor, ids: Tensor, disturb: int | None = None) -> Trace:
    with Trace(disturb) as seen:
        run(module, pixels, ids)
    return seen
