#!/usr/bin/env python3
"""Trains the demo model on one CPU core, and writes its folder with a sample picture and question."""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import torch
from folder import save_folder
from garments import CELL, LABELS, PLACES, SIDE, VOCABULARY, Scenes, Wardrobe
from loop import Schedule, Score, evaluate, fit
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, linear

from models import Block, FusedEncoder
from text import encode

PATCH = 16
GRID = SIDE // PATCH
BATCH = 32
SAMPLE = ["ankle boot", "trousers", "t-shirt", "bag"]  # in the order of PLACES

# Blank patches kept, steps an epoch, and the schedule. The last stage sees whole sequences.
STAGES = [
    (4, 200, Schedule(learning_rate=6e-4, warmup_steps=150, minutes=22)),
    (4, 200, Schedule(learning_rate=2e-4, minutes=9)),
    (8, 200, Schedule(learning_rate=5e-5, minutes=4)),
    (GRID * GRID, 50, Schedule(learning_rate=2e-5, minutes=4)),
]


class Coach(nn.Module):
    """Runs the encoder in a form that is quicker to train, with three extra losses that show it the way.

    A few blank patches stand for them all, and the last block computes only the class token's row.
    """

    def __init__(self, model: FusedEncoder) -> None:
        super().__init__()
        self.model = model
        dim = model.cls_.shape[-1]
        self.patch_head = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, len(LABELS)))
        self.place_head = nn.Sequential(nn.LayerNorm(dim), nn.Linear(dim, len(PLACES)))

        # Every place starts with the same pattern of positions, so what is learnt in one serves in all.
        side = CELL // PATCH
        pattern = 0.2 * torch.randn(side, side, dim)
        positions = (0.2 * torch.randn(dim)).repeat(GRID, GRID, 1)
        places = torch.zeros(GRID, GRID, dtype=torch.long)
        for place, (y, x) in enumerate(PLACES.values()):
            cell = slice(y // PATCH, y // PATCH + side), slice(x // PATCH, x // PATCH + side)
            positions[cell] = pattern + 0.2 * torch.randn(dim)
            places[cell] = place
        self.places = places.flatten()
        with torch.no_grad():
            model.pos_embed[0, 1 : 1 + GRID * GRID] = positions.flatten(0, 1)
            model.text_embed._emb.weight *= 0.3

    def sequence(self, scenes: Scenes, blanks: int) -> tuple[Tensor, Tensor, Tensor]:
        """The shortened sequence, its key bias, and the place of each patch in it (-1 if blank)."""
        model = self.model
        patches = (
            scenes.grey.unfold(1, PATCH, PATCH).unfold(2, PATCH, PATCH).reshape(-1, GRID * GRID, PATCH**2)
        )
        inked = patches.amax(dim=2) > 0
        count = min(int(inked.sum(dim=1).max()) + blanks, GRID * GRID)
        kept = (inked + torch.rand(inked.shape)).topk(count).indices
        patches, blank = patches.take_along_dim(kept[..., None], dim=1), ~inked.gather(1, kept)
        stands_for = (~inked).sum(dim=1, keepdim=True) / blank.sum(dim=1, keepdim=True)

        proj, positions, tokens = model.patch_embed.proj, model.pos_embed[0], scenes.ids.shape[1]
        cls = (model.cls_ + positions[0]).expand(len(patches), -1, -1)
        image = linear(patches, proj.weight.sum(dim=1).flatten(1), proj.bias) + positions[1 + kept]
        words = model.text_embed(scenes.ids) + positions[1 + GRID * GRID :][:tokens]
        key_bias = nn.functional.pad(blank * stands_for.log(), (1, tokens))
        return torch.cat([cls, image, words], dim=1), key_bias, self.places[kept].masked_fill(blank, -1)

    def forward(self, scenes: Scenes, blanks: int) -> tuple[Tensor, Tensor]:
        with torch.autocast("cpu", torch.bfloat16):
            return self.answer(scenes, blanks)

    def answer(self, scenes: Scenes, blanks: int) -> tuple[Tensor, Tensor]:
        """The logits and the loss."""
        x, key_bias, places = self.sequence(scenes, blanks)
        *blocks, last = cast(list[Block], self.model.blocks)
        for block in blocks:
            x = block(x, key_bias)
        normed = last.norm1(x)
        mixed, weights = last.attn(normed[:, :1], normed, normed, key_padding_mask=key_bias)
        cls = x[:, 0] + mixed[:, 0]
        logits = self.model.head(self.model.norm(cls + last.mlp(last.norm2(cls))))

        patches, inked = slice(1, 1 + places.shape[1]), places >= 0
        patch_classes = scenes.classes.gather(1, places.clamp(min=0))
        on_target = (weights[:, 0, patches].float() * (places == scenes.asked[:, None])).sum(dim=1)
        loss = (
            0.3 * cross_entropy(logits, scenes.answers)
            + cross_entropy(self.patch_head(x[:, patches][inked]), patch_classes[inked])
            + 0.2 * cross_entropy(self.place_head(x[:, 0]), scenes.asked)
            - 0.2 * (on_target + 1e-6).log().mean()
        )
        return logits, loss


def train_stage(
    coach: Coach, wardrobe: Wardrobe, held_out: list[Scenes], stage: tuple[int, int, Schedule]
) -> None:
    blanks, steps, schedule = stage

    def losses() -> Iterator[Tensor]:
        return (coach(wardrobe.scenes(BATCH), blanks)[1] for _ in range(steps))

    def validate() -> Score:
        return evaluate(coach, ((coach(scenes, blanks)[0], scenes.answers) for scenes in held_out))

    fit(coach, losses, validate, schedule)


def write_sample(folder: Path, model: FusedEncoder, wardrobe: Wardrobe) -> None:
    """A picture of four garments, a question's ids, and the vector that the float64 model gives them."""
    torch.manual_seed(0)
    garments = torch.tensor(
        [[int(torch.nonzero(wardrobe.labels == LABELS.index(name))[0]) for name in SAMPLE]]
    )
    grey = wardrobe.arrange(garments, torch.arange(len(PLACES))[None])
    ids = encode("what is on the left", VOCABULARY)
    picture = Image.fromarray((255 * grey[0]).round().byte().numpy())
    picture.convert("RGB").save(folder / "picture.png")
    (folder / "tokens.txt").write_text(" ".join(map(str, ids)) + "\n")

    pixels = (255 * grey.double()).round().expand(1, 3, -1, -1) / 255
    vector = model(pixels, torch.tensor([ids]))[0]
    (folder / "expected.txt").write_text(" ".join(f"{value:.10g}" for value in vector.tolist()) + "\n")


def print_accuracy(model: FusedEncoder, wardrobe: Wardrobe) -> None:
    """With each scene's own question, and with the question of another scene."""
    for name, shift in [("true", 0), ("shuffled", 1)]:
        random.seed(0)
        torch.manual_seed(0)
        batches = (wardrobe.scenes(10) for _ in range(200))
        score = evaluate(
            model, ((model.head(model(b.pixels, b.ids.roll(shift, 0))), b.answers) for b in batches)
        )
        print(f"accuracy with {name} questions: {score.accuracy:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where to save the model")
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    args = parser.parse_args()
    random.seed(0)
    torch.manual_seed(0)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)

    wardrobe = Wardrobe.load(args.data, "train")
    held_out = [wardrobe.part(slice(2000)).scenes(BATCH) for _ in range(40)]
    model = FusedEncoder()
    coach = Coach(model)
    for stage in STAGES:
        train_stage(coach, wardrobe.part(slice(2000, None)), held_out, stage)
    save_folder(args.folder, model.half(), VOCABULARY, LABELS, pad_to=None)

    unseen = Wardrobe.load(args.data, "t10k")
    write_sample(args.folder, model.double(), unseen)
    print_accuracy(model.float(), unseen)


if __name__ == "__main__":
    main()
