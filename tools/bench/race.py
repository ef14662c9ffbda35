"""What a suite is made of: races between contenders, and the pairs of them that are compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray


@dataclass
class Task:
    """Work that is ready to be timed."""

    run: Callable[[], Any]
    read: Callable[[Any], Any] = lambda result: result  # turns what `run` gave into an array; not timed
    before: Callable[[], Any] = lambda: None  # is called before each run; not timed
    self_timed: bool = False  # `run` gives its own milliseconds
    note: str = ""
    peak_mib: float | None = None


@dataclass
class Contender:
    """`setup` is called in the contender's own process, so it must be a function that can be pickled."""

    name: str
    setup: Callable[[], Task]
    threads: int = 1
    items: int = 1  # the time of one run is divided by this
    environment: dict[str, str] = field(default_factory=dict)


@dataclass
class Ratio:
    """The best of `peers`, or else the fixed `weights`, is divided by `ours`."""

    ours: str
    peers: Sequence[str] = ()
    measure: Literal["ms", "mib"] = "ms"
    weights: float | None = None


@dataclass
class Race:
    title: str
    contenders: list[Contender]
    ratios: list[Ratio]
    expected: NDArray[np.float64] | None = None  # the result's first rows
    tenfold_of: str | None = None  # the title of the race that has a tenth of the work


def against_last(title: str, contenders: list[Contender]) -> Race:
    """The last contender is the peer of the others."""
    *ours, peer = contenders
    return Race(title, contenders, [Ratio(each.name, [peer.name]) for each in ours])


def tenfold(usual: Race, large: Race) -> tuple[Race, Race]:
    large.tenfold_of = usual.title
    return usual, large
