"""What a model says of itself and of an input, copied out of the library's memory."""

from ctypes import c_size_t
from dataclasses import dataclass, field
from typing import NamedTuple

from ._c import CInfo, CLayout


class Setting(NamedTuple):
    value: str
    origin: str  # "caller", "default", "tensors", "metadata" or a file's name


class Tensor(NamedTuple):
    dtype: str
    shape: tuple[int, ...]
    unknown: bool  # not part of the family, and left alone


@dataclass(frozen=True)
class Info:
    """mmt_info. Sizes are 0 for an input that the model does not read."""

    family: str
    precision: str
    backend: str
    kernels: str
    dim: int
    depth: int
    heads: int
    vocab_size: int
    max_tokens: int
    channels: int
    image_size: tuple[int, int]  # height, width
    parameters: int
    one_modality: bool
    classes: int
    scoring: str  # "softmax", "sigmoid" or "raw"
    fingerprint: str
    labels: tuple[str, ...] = field(repr=False)
    settings: dict[str, Setting] = field(repr=False)
    tensors: dict[str, Tensor] = field(repr=False)


@dataclass(frozen=True)
class Layout:
    """mmt_layout: where the parts of one input lie in the model's sequence."""

    tokens: int
    width: int
    depth: int
    heads: int
    pooled: int | None  # the token that the vector is taken from; None where it is the mean of all
    first_patch: int
    grid: tuple[int, int]  # height, width
    first_id: int
    ids: tuple[int, ...]  # after tokenising, cutting and padding
    window: tuple[float, ...]  # the part of the upright picture under the grid: left, top, right, bottom


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def read_info(c: CInfo) -> Info:
    return Info(
        family=decode(c.family),
        precision=decode(c.precision),
        backend=decode(c.backend),
        kernels=decode(c.kernels),
        dim=c.dim,
        depth=c.depth,
        heads=c.heads,
        vocab_size=c.vocab_size,
        max_tokens=c.max_tokens,
        channels=c.channels,
        image_size=(c.image_height, c.image_width),
        parameters=c.parameters,
        one_modality=c.one_modality,
        classes=c.classes,
        scoring=("softmax", "sigmoid", "raw")[c.scoring],
        fingerprint=f"{c.fingerprint:016x}",
        labels=tuple(map(decode, c.labels[: c.classes])),
        settings={
            decode(each.name): Setting(decode(each.value), decode(each.origin))
            for each in c.settings[: c.setting_count]
        },
        tensors={
            decode(each.name): Tensor(decode(each.dtype), tuple(each.shape[: each.rank]), each.unknown)
            for each in c.tensors[: c.tensor_count]
        },
    )


def read_layout(c: CLayout) -> Layout:
    return Layout(
        tokens=c.tokens,
        width=c.width,
        depth=c.depth,
        heads=c.heads,
        pooled=None if c.pooled == c_size_t(-1).value else c.pooled,
        first_patch=c.first_patch,
        grid=(c.grid_height, c.grid_width),
        first_id=c.first_id,
        ids=tuple(c.ids[: c.id_count]),
        window=tuple(c.window),
    )
