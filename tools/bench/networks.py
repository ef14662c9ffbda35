"""The networks that are timed, and where each one's files are kept."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from cache import DEMO, once
from numpy.typing import NDArray


@dataclass(frozen=True)
class Network:
    """A model with inputs of one shape.

    `kind` is a key of modules.OWN_FAMILIES or modules.PRETRAINED. libmmt loads `model`.
    `folder` has inputs.npz, expected.npy (float64), and the peers' graphs.
    """

    kind: str
    model: Path
    folder: Path
    sizes: dict[str, Any] = field(default_factory=dict)
    batch: int = 1
    tokens: int = 32

    def prepared(self) -> "Network":
        def fill(folder: Path) -> None:
            import exports  # PyTorch and the converters take seconds to import, and a rerun needs none

            exports.write_network(self, folder)

        once(self.folder, fill)
        return self

    def expected(self) -> NDArray[np.float64]:
        return np.asarray(np.load(self.folder / "expected.npy"))


def demo(cache: Path, batch: int = 1) -> Network:
    weights = hashlib.sha256((DEMO / "model.safetensors").read_bytes()).hexdigest()[:8]
    return Network("mmt", DEMO, cache / f"networks/demo-{weights}-batch{batch}", batch=batch).prepared()


def seeded_model(cache: Path, name: str, kind: str, sizes: dict[str, Any]) -> Path:
    def fill(folder: Path) -> None:
        import modules

        modules.save_seeded(kind, sizes, folder)

    return once(cache / "models" / name, fill)


def tiny(cache: Path) -> Path:
    """A model that takes next to no time, for timing what surrounds it."""
    return seeded_model(cache, "tiny", "mmt", {"dim": 8, "depth": 1, "heads": 1, "mlp_dim": 8})


def seeded(cache: Path, name: str, kind: str = "mmt", tokens: int = 32, **sizes: Any) -> Network:  # noqa: ANN401
    model = seeded_model(cache, name, kind, sizes)
    return Network(kind, model, cache / "networks" / name, sizes, tokens=tokens).prepared()


def pretrained(cache: Path, kind: str, tokens: int = 0) -> Network:
    """The published checkpoint, or a randomised one of its size. The model's source.txt says which."""
    name = re.sub("-(image|text|mixed)$", "", kind)

    def fill(folder: Path) -> None:
        import modules

        modules.save_pretrained(name, folder)

    model = once(cache / "models" / name, fill)
    batch = {"clip-text": 32, "minilm-mixed": 128}.get(kind, 1)
    return Network(kind, model, cache / f"networks/{kind}{tokens or ''}", {}, batch, tokens).prepared()
