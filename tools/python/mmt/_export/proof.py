"""Chooses what the calls don't show, and keeps the folder only if libmmt then equals the module."""

import contextlib
import copy
import functools
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from .._c import Error, Status
from .._handles import Options, spell_settings
from .._inputs import ArrayLike
from .._model import Model
from .blocks import first_input, split_blocks
from .folder import write_config, write_weights
from .parts import Parts, find_parts
from .trace import difference, refusal, rows, run, trace, working_copy

BOUND = 1e-5  # or three times the module's own float32 error, where that is larger
LOOSEST_BOUND = 100 * BOUND
LAST_STEP = "the pooling, or what follows it"
POOLINGS = (
    "libmmt takes the class token, or the mean of all rows that are not masked, and then at most one "
    "nn.Linear (for unit vectors, leave the normalising out and ask embed for it)"
)


@dataclass
class Trial:
    pixels: Tensor
    ids: Tensor  # a batch of one
    vector: Tensor
    bound: float = BOUND
    in_doubles: Callable[[], nn.Module] | None = None  # gives the module, until it has been run so

    def fails(self, compute: Callable[..., object]) -> bool:
        """A near miss may be the module's own rounding, which float64 then shows. That takes much longer."""
        result = compute(self.pixels, self.ids)
        if self.in_doubles and BOUND < difference(result, self.vector) < 2 * LOOSEST_BOUND:
            with contextlib.suppress(RuntimeError):  # its code may insist on float32
                precise = run(self.in_doubles(), self.pixels.double(), self.ids)
                self.bound = min(max(BOUND, 3 * difference(self.vector, precise)), LOOSEST_BOUND)
                self.vector = precise
            self.in_doubles = None
        return difference(result, self.vector) > self.bound


def _texts(ids: Tensor, parts: Parts) -> Iterator[Tensor]:
    """Random texts of several lengths, then some with an id that may be padding, at the end or throughout."""
    longest, size = ids.shape[1], len(parts.weights["text_embed._emb.weight"])
    for length in dict.fromkeys([longest, longest - 1, longest // 2, 1, 0]):
        yield torch.randint(size, (1, length), dtype=ids.dtype)
    for special in parts.special_ids:
        for places in slice(longest // 2, None), slice(None, None, 3):
            text = torch.randint(size, (1, longest), dtype=ids.dtype)
            text[0, places] = special
            yield text


def _make_trials(module: nn.Module, images: Tensor, ids: Tensor, parts: Parts) -> list[Trial]:
    """A module for one length fails on a shorter text, or broadcasts it. Such texts are left out."""
    in_doubles, trials = functools.cache(lambda: copy.deepcopy(module).double()), []
    pairs = [*zip(images[:, None], ids[:, None], strict=True)]
    pairs += [(images[:1] + torch.rand_like(images[:1]) - 0.5, text) for text in _texts(ids, parts)]
    for pixels, text in pairs:
        missing = ids.shape[1] - text.shape[1]
        with contextlib.suppress(*(RuntimeError, AssertionError, IndexError, ValueError) * (missing > 0)):
            vectors = run(module, pixels, text)  # a trace would turn PyTorch's fused layers off
            if (
                not missing
                or len(first_input(trace(module, pixels, text, parts.first_calls).calls))
                == len(parts.order) - missing
            ):
                trials.append(Trial(pixels, text, vectors, in_doubles=in_doubles))
    return trials


def _endings(parts: Parts, width: int) -> Iterator[Parts]:
    """The model with each pooling and projection that the calls allow."""
    norm = "yes" if "norm.weight" in parts.weights else "no"
    poolings = (
        [("cls", norm)] * ("cls_" in parts.weights)
        + [("mean", norm)]
        + [("mean", "pooled")] * (norm == "yes")
    )
    projects = parts.projection is not None and parts.projection.output.shape[-1] == width
    for projection in [parts.projection] * projects + [None]:
        for pooling, final_norm in poolings:
            settings = parts.settings | {"pooling": pooling, "final_norm": final_norm}
            ending = replace(parts, weights=dict(parts.weights), settings=settings)
            if projection:
                ending.add_call("projection.", projection)
                settings["projection"] = "projection"
            yield ending


def _load(folder: Path, weights: Mapping[str, Tensor], settings: Mapping[str, object]) -> Model:
    write_weights(folder, weights)
    write_config(folder, settings)
    try:  # a config may hold anything, but a caller's setting must exist and apply
        return Model(str(folder), Options(spell_settings(settings), "f32", None, "auto"))
    except Error as error:
        raise Error(error.status, error.message.split("model.safetensors: ")[-1]) from None


def _first_difference(module: nn.Module, parts: Parts, trial: Trial, folder: Path) -> str:
    """Compares the tokens' states after each block, on a model cut short there."""
    blocks = split_blocks(trace(module, trial.pixels, trial.ids).calls)[0]
    last = blocks[-1]
    states = [block.first.input for block in blocks]
    states.append(
        rows(last.norm2.input) + rows(last.down.output) if parts.settings["norm_first"] else last.norm2.output
    )
    varying = parts.varying(trial.pixels, trial.ids)
    if any(len(rows(state)) != len(varying) for state in states):
        return "the first block's input"
    order = torch.tensor(parts.order[: len(varying)]).argsort().argsort()
    if (
        difference(varying + parts.weights["pos_embed"][0, : len(varying)], rows(states[0])[order])
        > trial.bound
    ):
        return "the first block's input"
    unmasked = torch.ones(len(order), dtype=torch.bool)
    unmasked[len(order) - trial.ids.shape[1] :] = trial.ids[0] != parts.settings.get("pad_id", -1)
    for depth in range(1, len(states)):
        later = tuple(f"blocks.{index}." for index in range(depth, len(blocks)))
        weights = {name: tensor for name, tensor in parts.weights.items() if not name.startswith(later)}
        model = _load(
            folder, weights, parts.settings | {"final_norm": "no", "pooling": "mean", "ignore": "*"}
        )
        if (
            difference(model.token_states(trial.pixels, trial.ids[0]), rows(states[depth])[order[unmasked]])
            > trial.bound
        ):
            return f"block {depth - 1}"
    return LAST_STEP


def _add_head(parts: Parts, module: nn.Module, name: str) -> bool:
    """Says whether the module returns this head's logits, rather than the vector."""
    layer = dict(module.named_modules(remove_duplicate=False)).get(name)
    if not isinstance(layer, nn.Linear):
        raise Error(
            Status.SETTING, f'the module has no nn.Linear called "{name}": name one in the setting "head"'
        )
    parts.add_layer("head.", layer.weight, layer.bias)
    if parts.projection is None or parts.projection.arguments["weight"] is not layer.weight:
        return False
    parts.projection = None
    return True


def _prove(module: nn.Module, images: Tensor, ids: Tensor, folder: Path, given: dict[str, Any]) -> None:
    parts = find_parts(module, images[:1], ids[:1])
    parts.settings["image_size"] = tuple(images.shape[2:])
    given.pop("projection", None)  # it is found, and saved under another name
    for name in given.keys() & parts.settings.keys() & {"pad_id", "heads"}:
        if int(given[name]) != parts.settings[name]:
            raise Error(
                Status.SETTING,
                f"{name} is given as {given[name]}, but the module's is {parts.settings[name]}",
            )
    calls_head = False
    if head := given.get("head", "head" if {"labels", "labels_file"} & given.keys() else None):
        calls_head, given["head"] = _add_head(parts, module, head), "head"

    trials, passed, failed = _make_trials(module, images, ids, parts), -1, None
    for ending in _endings(parts, trials[0].vector.shape[1]):
        model = _load(folder, ending.weights, ending.settings | given)
        for compute in [model.embed] + [model.predict] * calls_head:
            count = next((i for i, trial in enumerate(trials) if trial.fails(compute)), len(trials))
            if count == len(trials):
                return
            if count > passed:
                passed, failed = count, trials[count]
    assert failed
    step = _first_difference(module, parts, failed, folder)
    cause = f"their results differ for the ids {failed.ids[0].tolist()!s:.100}"
    if step == LAST_STEP:
        cause += f". {POOLINGS}" + (
            f"; check the settings that you gave too ({', '.join(given)})" if given else ""
        )
    elif "pad_id" in parts.settings and passed:
        cause += f". libmmt masks each id {parts.settings['pad_id']}, wherever it stands, and no other"
    raise refusal(step, cause)


def export_proved(
    module: object, example: tuple[ArrayLike, ArrayLike], folder: Path, settings: dict[str, Any]
) -> None:
    if len(example) != 2:
        raise ValueError(
            "the example is (images, ids); wrap a module that takes a mask, and make the mask from the ids"
        )
    images, ids = (torch.as_tensor(each).detach().cpu() for each in example)
    if (
        images.ndim != 4
        or ids.ndim != 2
        or len(images) != len(ids)
        or not ids.numel()
        or ids.is_floating_point()
    ):
        shapes = f"{tuple(images.shape)} and {tuple(ids.shape)}"
        raise ValueError(f"the example is images, (B, C, H, W), and integer ids, (B, T), not {shapes}")
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Error(Status.FILE, f"{folder}: exists already; give a new or empty folder")
    home = next(parent for parent in folder.resolve().parents if parent.exists())
    given = {name: value for name, value in settings.items() if value is not None or name == "pad_to"}
    with (
        tempfile.TemporaryDirectory(prefix=".mmt-export-", dir=home) as scratch,
        torch.inference_mode(False),
        torch.no_grad(),
        torch.autocast("cpu", enabled=False),
        torch.random.fork_rng(devices=[]),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # the module's own, about inputs that the caller never gave it
        torch.default_generator.manual_seed(0)
        draft = Path(scratch) / "model"
        draft.mkdir()
        _prove(working_copy(module), images.float().clone(), ids.clone(), draft, given)
        folder.mkdir(parents=True, exist_ok=True)
        for file in sorted(draft.iterdir(), key=lambda file: file.suffix == ".safetensors"):
            file.rename(folder / file.name)  # the weights come last: without them nothing loads
