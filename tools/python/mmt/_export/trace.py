"""Runs a module and records the layers that it calls, with their weights, inputs and outputs."""

import contextlib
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


@dataclass(eq=False)
class Call:
    letter: str
    arguments: dict[str, Any]
    input: Tensor
    output: Tensor


class Trace(TorchFunctionMode):
    """Watching functions, rather than modules, sees pruned and parametrised weights as they are used.

    With `length`, it raises Stop after so many calls.
    """

    class Stop(BaseException):
        pass

    def __init__(self, length: int = 0) -> None:
        super().__init__()
        self.calls: list[Call] = []
        self.lookups: dict[int, Tensor] = {}  # by call: zeros that were added to an embedding's output
        self._length = length

    def __torch_function__(
        self,
        func: Callable[..., Any],
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> object:
        result = func(*args, **(kwargs or {}))
        if func not in LAYERS:
            return result
        letter, names = LAYERS[func]
        if letter == "E" and result.is_floating_point():
            self.lookups[len(self.calls)] = torch.zeros_like(result, requires_grad=True)
            result = result + self.lookups[len(self.calls)]
        arguments = dict(zip(names, args, strict=False)) | dict(kwargs or {})
        output = result[0] if letter == "A" else result
        self.calls.append(Call(letter, arguments, arguments["input"].clone(), output.clone()))
        if len(self.calls) == self._length:
            raise Trace.Stop
        return result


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
    return copy.deepcopy(inner, computed).to("cpu", torch.float32).eval().requires_grad_(False)


def run(module: nn.Module, pixels: Tensor, ids: Tensor) -> Tensor:
    vectors = module(pixels.clone(), ids.clone())
    if not isinstance(vectors, Tensor) or vectors.ndim != 2 or len(vectors) != len(ids):
        found = tuple(vectors.shape) if isinstance(vectors, Tensor) else f"a {type(vectors).__name__}"
        raise refusal("the result", f"module(images, ids) must return (B, dim), not {found}")
    return vectors


def trace(module: nn.Module, pixels: Tensor, ids: Tensor, length: int = 0) -> Trace:
    with Trace(length) as seen, contextlib.suppress(Trace.Stop):
        run(module, pixels, ids)
    return seen
