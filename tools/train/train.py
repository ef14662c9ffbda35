#!/usr/bin/env python3
"""Trains an mmt or a text classifier on your own data, and saves a folder that libmmt loads as it is."""

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import torch
from folder import save_folder
from loop import Schedule, Score, evaluate, fit
from PIL import Image, ImageOps
from table import InputError, Row, read_rows
from torch import Tensor

from models import FusedEncoder, TextClassifier
from text import PAD_ID, build_vocabulary, encode

SHORTEST_PADDING = 32  # leaves room for texts longer than those of a small training set
VALIDATION_SHARE = 0.1

Forward = Callable[[Tensor], Tensor]  # row numbers -> logits


def load_picture(path: Path, size: tuple[int, int]) -> Tensor:
    """[3, height, width] in 8 bits: the pixels that libmmt makes of the file by default."""
    with Image.open(path) as file:
        picture = ImageOps.exif_transpose(file)
    if picture.mode == "I;16":  # which Pillow would clip
        picture = Image.fromarray((np.asarray(picture) >> 8).astype(np.uint8))
    picture = picture.convert("RGB").resize((size[1], size[0]), Image.Resampling.BILINEAR)
    return torch.from_numpy(np.array(picture)).permute(2, 0, 1)


def distinct_labels(rows: list[Row], source: Path) -> list[str]:
    spellings: dict[str, str] = {}
    for place, values in rows:
        label = values["label"]
        first = spellings.setdefault(label.casefold(), label)
        if first != label:
            raise InputError(f"{place}: the label {label!r} is spelled {first!r} above; use one spelling")
    if len(spellings) < 2:
        raise InputError(f"{source}: training needs two labels or more, and found {len(spellings)}")
    return sorted(spellings.values())


def padded_ids(rows: list[Row], vocabulary: dict[str, int], args: argparse.Namespace) -> Tensor:
    texts = [encode(row.values["text"], vocabulary) for row in rows]
    length = args.pad_to or max(SHORTEST_PADDING, *map(len, texts))
    for row, ids in zip(rows, texts, strict=True):
        if len(ids) > length and not args.truncate:
            raise InputError(
                f"{row.place}: {len(ids)} tokens, but --pad-to is {length}; --truncate cuts them"
            )
    return torch.tensor([ids[:length] + [PAD_ID] * (length - len(ids)) for ids in texts])


def fused_encoder(
    rows: list[Row], ids: Tensor, vocab_size: int, classes: int, args: argparse.Namespace
) -> tuple[FusedEncoder, Forward]:
    pictures: dict[str, Tensor] = {}
    for place, values in rows:
        name = values["image"]
        try:
            if name not in pictures:
                pictures[name] = load_picture(args.data.parent / name, args.image_size)
        except (OSError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(f"{place}: cannot read {name!r}: {error}") from error

    model = FusedEncoder(
        image_size=tuple(args.image_size),
        patch=args.patch,
        vocab_size=vocab_size,
        max_tokens=ids.shape[1],
        dim=args.dim,
        depth=args.depth,
        heads=args.heads,
        mlp_dim=4 * args.dim,
        classes=classes,
        dropout=0.1,
    )

    def forward(batch: Tensor) -> Tensor:
        pixels = torch.stack([pictures[rows[index].values["image"]] for index in batch.tolist()]) / 255
        logits: Tensor = model.head(model(pixels, ids[batch]))
        return logits

    return model, forward


def text_classifier(
    rows: list[Row], ids: Tensor, vocab_size: int, classes: int, args: argparse.Namespace
) -> tuple[TextClassifier, Forward]:
    for row, empty in zip(rows, (ids == PAD_ID).all(dim=1), strict=True):
        if empty:
            raise InputError(f"{row.place}: the text has no words")
    model = TextClassifier(vocab_size=vocab_size, classes=classes, dim=args.dim, heads=args.heads)
    return model, lambda batch: model(ids[batch])


def train(args: argparse.Namespace) -> None:
    torch.manual_seed(args.seed)
    rows = read_rows(args.data, args.columns)
    labels = distinct_labels(rows, args.data)
    label_ids = {label: index for index, label in enumerate(labels)}
    targets = torch.tensor([label_ids[row.values["label"]] for row in rows])
    held_out, training = torch.randperm(len(rows)).tensor_split([max(int(VALIDATION_SHARE * len(rows)), 1)])

    texts = (rows[index].values["text"] for index in training.tolist())
    vocabulary = build_vocabulary(texts, args.min_count, args.max_words)
    ids = padded_ids(rows, vocabulary, args)
    model, forward = args.build(rows, ids, len(vocabulary), len(labels), args)
    args.output.mkdir(parents=True, exist_ok=True)
    print(f"{len(rows)} rows, {len(labels)} labels, {len(vocabulary)} vocabulary entries", file=sys.stderr)

    def losses() -> Iterator[Tensor]:
        for batch in torch.split(training[torch.randperm(len(training))], args.batch_size):
            yield torch.nn.functional.cross_entropy(forward(batch), targets[batch])

    def validate() -> Score:
        return evaluate(
            model, ((forward(part), targets[part]) for part in torch.split(held_out, args.batch_size))
        )

    schedule = Schedule(learning_rate=args.learning_rate, epochs=args.epochs, patience=args.patience)
    score = fit(model, losses, validate, schedule)
    save_folder(args.output, model, vocabulary, labels, pad_to=ids.shape[1])
    print(
        f"saved {args.output}: accuracy {score.accuracy:.1%} on {len(held_out)} held-out rows",
        file=sys.stderr,
    )


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def add_shared_options(parser: argparse.ArgumentParser, columns: list[str], heads: int) -> None:
    parser.set_defaults(columns=columns)
    option = parser.add_argument
    option("data", type=Path, help=f"CSV, TSV or JSON Lines with the columns {', '.join(columns)}")
    option("-o", "--output", type=Path, required=True, help="the model folder: new or empty")
    option("--pad-to", type=positive, help=f"text length (default: the longest, at least {SHORTEST_PADDING})")
    option("--truncate", action="store_true", help="cut texts that are longer than --pad-to")
    option("--max-words", type=positive, help="keep this many of the commonest words (default: all)")
    option("--learning-rate", type=float, default=Schedule.learning_rate, help="default: %(default)s")
    option("--seed", type=int, default=0, help="default: %(default)s")
    for name, default, meaning in [
        ("--min-count", 1, "rarer words become <unk>"),
        ("--dim", 256, "the model's width"),
        ("--heads", heads, "attention heads"),
        ("--batch-size", 32, "rows a step"),
        ("--epochs", Schedule.epochs, "the most epochs to run"),
        ("--patience", Schedule.patience, "stop after this many epochs without improvement"),
    ]:
        option(name, type=positive, default=default, help=f"{meaning} (default: {default})")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    families = parser.add_subparsers(dest="family", required=True)

    mmt = families.add_parser("mmt", help="the fused image and text encoder")
    add_shared_options(mmt, ["image", "text", "label"], heads=4)
    mmt.add_argument(
        "--image-size",
        type=positive,
        nargs=2,
        default=[224, 224],
        metavar=("H", "W"),
        help="default: 224 224",
    )
    mmt.add_argument("--patch", type=positive, default=16, help="a patch's side (default: 16)")
    mmt.add_argument("--depth", type=positive, default=4, help="blocks (default: 4)")
    mmt.set_defaults(build=fused_encoder)

    classifier = families.add_parser("text-classifier", help="one self-attention over words")
    add_shared_options(classifier, ["text", "label"], heads=8)
    classifier.set_defaults(build=text_classifier)

    args = parser.parse_args()
    if args.dim % args.heads:
        parser.error("--dim must be a multiple of --heads")
    if args.family == "mmt" and any(side % args.patch for side in args.image_size):
        parser.error("--image-size must be a multiple of --patch")
    if not 0 < args.learning_rate <= 1:
        parser.error("--learning-rate must be above 0 and at most 1")
    if args.output.is_dir() and any(args.output.iterdir()):
        parser.error(f"{args.output} is not empty; name a new folder")
    return args


if __name__ == "__main__":
    try:
        train(parse_arguments())
    except (InputError, OSError) as error:
        sys.exit(f"train.py: {error}")
