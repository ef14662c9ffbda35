"""The demo's task: two to four Fashion-MNIST garments on black, and a question about one of them."""

import gzip
import random
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from text import build_vocabulary, encode

LABELS = [
    "t-shirt",
    "trousers",
    "pullover",
    "dress",
    "coat",
    "sandal",
    "shirt",
    "sneaker",
    "bag",
    "ankle boot",
]
SIDE = 224
CELL = 64  # a garment lies in a square of this side
PLACES = {"left": (80, 16), "right": (80, 144), "top": (16, 80), "bottom": (144, 80)}  # the square's y, x
WORDINGS = [
    "what is on the {}",
    "what is at the {}",
    "what's on the {}",
    "which garment is on the {}",
    "what do you see at the {}",
    "name the item on the {}",
    "{}",
]
VOCABULARY = build_vocabulary(f"{wording.format(place)}?" for wording in WORDINGS for place in PLACES)


@dataclass(frozen=True)
class Scenes:
    grey: Tensor  # [batch, SIDE, SIDE] in [0, 1]
    ids: Tensor  # [batch, tokens]: the questions
    classes: Tensor  # [batch, places]; -1 where a place is empty
    asked: Tensor  # [batch]: the place that the question names

    @property
    def pixels(self) -> Tensor:
        return self.grey[:, None].expand(-1, 3, -1, -1)

    @property
    def answers(self) -> Tensor:
        return self.classes[torch.arange(len(self.asked)), self.asked]


@dataclass(frozen=True)
class Wardrobe:
    images: Tensor  # [garments, 28, 28], 8-bit
    labels: Tensor  # [garments]

    @staticmethod
    def load(folder: Path, split: str) -> "Wardrobe":
        def read(name: str, header: int) -> Tensor:
            data = gzip.decompress((folder / f"{split}-{name}-ubyte.gz").read_bytes())
            return torch.frombuffer(bytearray(data), dtype=torch.uint8, offset=header)

        return Wardrobe(read("images-idx3", 16).view(-1, 28, 28), read("labels-idx1", 8).long())

    def part(self, rows: slice) -> "Wardrobe":
        return Wardrobe(self.images[rows], self.labels[rows])

    def arrange(self, chosen: Tensor, places: Tensor) -> Tensor:
        """Draws the chosen garments at their places: both [batch, count] -> [batch, SIDE, SIDE]."""
        cells = _enlarge(self.images[chosen.flatten()]).view(*chosen.shape, CELL, CELL)
        grey = torch.zeros(len(chosen), SIDE, SIDE)
        for place, (y, x) in enumerate(PLACES.values()):
            scene, garment = torch.nonzero(places == place, as_tuple=True)
            grey[scene, y : y + CELL, x : x + CELL] = cells[scene, garment]
        return grey

    def scenes(self, batch: int) -> Scenes:
        """Random scenes. They share a garment count and a wording, so their sequences are equally long."""
        count = random.randint(2, len(PLACES))
        places = torch.rand(batch, len(PLACES)).argsort(dim=1)[:, :count]
        chosen = torch.randint(len(self.labels), (batch, count))
        classes = torch.full((batch, len(PLACES)), -1).scatter(1, places, self.labels[chosen])

        wording = random.choice(WORDINGS) + random.choice(["", "?"])
        questions = torch.tensor([encode(wording.format(place), VOCABULARY) for place in PLACES])
        return Scenes(self.arrange(chosen, places), questions[places[:, 0]], classes, places[:, 0])


def _enlarge(images: Tensor) -> Tensor:
    """[n, 28, 28] in 8 bits -> [n, CELL, CELL], with each garment 56 to 64 pixels large, and shifted."""
    count = len(images)
    spare = torch.rand(count, 1, 1) / 7
    shift = spare * (2 * torch.rand(count, 2, 1) - 1)
    transform = torch.cat([(1 + spare) * torch.eye(2), shift], dim=2)
    grid = functional.affine_grid(transform, [count, 1, CELL, CELL], align_corners=False)
    return functional.grid_sample(images[:, None].float(), grid, align_corners=False)[:, 0].round() / 255
