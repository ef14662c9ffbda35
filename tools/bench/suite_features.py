"""The files that a model reads and writes, at a usual size and at ten times that, on one thread."""

import csv
import json
import random
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import engines
import networks
import peers
import samples
from cache import BUILD, once
from race import Contender, Race, Task, against_last, tenfold
from suite_programs import EMBED, PREDICT, cli

PICTURE_SIZES = [samples.USUAL, (2024, 1518)]
MODEL_SIZES: dict[str, dict[str, Any]] = {"3.7M": {}, "39M": {"dim": 512, "depth": 12, "mlp_dim": 2048}}
WEIGHT_FILES = {
    f"{writer} {dtype}": f"{dtype}.{suffix}"
    for writer, suffix in (("safetensors", "safetensors"), ("torch.save", "pt"))
    for dtype in ("float32", "float16", "bfloat16", "float64")
}
COPIES = 10  # of a picture in the CLI's batch
ROWS = [2000, 20000]


def picture_race(cache: Path, suffix: str, size: tuple[int, int]) -> Race:
    model, file = networks.tiny(cache), samples.picture_file(cache, suffix, size)
    rows = (json.dumps({"image": f"../{file.name}", "tokens": [2]}) + "\n") * COPIES
    manifest = (
        once(file.parent / "batch", lambda part: (part / "copies.jsonl").write_text(rows)) / "copies.jsonl"
    )
    contenders = [
        Contender(
            "C", partial(engines.reporting_command, "prepare_ms", BUILD / "bin/mmt-bench-picture", file)
        ),
        cli(EMBED, "-m", model, "--batch", manifest, items=COPIES),
        Contender("Python", partial(engines.libmmt, model, {"images": [file], "tokens": [[2]]}, 1)),
        Contender("Pillow", partial(peers.pillow, file)),
    ]
    return against_last(f"{suffix.upper()}, {size[0]}×{size[1]}", contenders)


def pictures(cache: Path) -> Iterator[Race]:
    """A picture file to 224×224 pixels. The CLI (in a batch) and Python also run a tiny model on them"""
    for suffix in ("jpg", "png", "webp", "bmp", "gif", "tif", "heic", "avif"):
        yield from tenfold(*(picture_race(cache, suffix, size) for size in PICTURE_SIZES))


def write_weights(sizes: dict[str, Any], folder: Path) -> None:
    import torch
    from safetensors.torch import save_file

    from models import FusedEncoder

    torch.manual_seed(0)
    weights = FusedEncoder(**sizes).state_dict()
    for file in (folder / name for name in WEIGHT_FILES.values()):
        cast = {name: tensor.to(getattr(torch, file.stem)) for name, tensor in weights.items()}
        if file.suffix == ".safetensors":
            save_file(cast, file)
        else:
            torch.save(cast, file)


def our_load(file: Path) -> Task:
    import mmt

    return Task(lambda: mmt.load(file, heads=4, threads=1))


def weights_race(cache: Path, kind: str, count: str) -> Race:
    file = once(cache / "weights" / count, partial(write_weights, MODEL_SIZES[count])) / WEIGHT_FILES[kind]
    contenders = [
        Contender("Python", partial(our_load, file)),
        Contender("PyTorch", partial(peers.pytorch_load, file, MODEL_SIZES[count])),
    ]
    return against_last(f"{kind}, {count} parameters", contenders)


def weights(cache: Path) -> Iterator[Race]:
    """A weights file to a float32 model that is ready to run"""
    for kind in WEIGHT_FILES:
        yield from tenfold(*(weights_race(cache, kind, count) for count in MODEL_SIZES))


def write_manifests(count: int, folder: Path) -> None:
    choose = random.Random(0).randrange
    rows = [
        {"text": f"w{choose(2, 1000)} w{choose(2, 1000)}", "label": f"c{choose(10)}"} for _ in range(count)
    ]
    (folder / "rows.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with (folder / "rows.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["text", "label"])
        writer.writeheader()
        writer.writerows(rows)


def table_job(cache: Path, count: int) -> tuple[Path, Path]:
    """A small text classifier, and a folder with manifests for it."""
    sizes = {"vocab_size": 1000, "classes": 10, "dim": 64, "heads": 1}
    model = networks.seeded_model(cache, "small-classifier", "text-classifier", sizes)
    return model, once(cache / f"manifests/{count}", partial(write_manifests, count))


def output_race(cache: Path, source: str, result: str, count: int) -> Race:
    model, folder = table_job(cache, count)
    manifest = folder / f"rows.{source}"
    contenders = [
        cli(EMBED, "-m", model, "--batch", manifest, "-o", folder / f"ours.{result}"),
        Contender(
            "csv, json, NumPy", partial(peers.write_vectors, model, manifest, folder / f"theirs.{result}")
        ),
    ]
    return against_last(f".{source} to .{result}, {count:,} rows", contenders)


def metrics_race(cache: Path, count: int) -> Race:
    model, folder = table_job(cache, count)
    contenders = [
        cli(PREDICT, "-m", model, "--batch", folder / "rows.csv", "-o", folder / "logits.npy"),
        Contender("scikit-learn", partial(peers.metrics, model, folder / "rows.csv")),
    ]
    return against_last(f"Metrics, {count:,} rows", contenders)


def outputs(cache: Path) -> Iterator[Race]:
    """Manifests, output formats and metrics. Both sides run the same small model through libmmt"""
    for source, result in [("csv", "txt"), ("csv", "jsonl"), ("csv", "npy"), ("jsonl", "npy")]:
        yield from tenfold(*(output_race(cache, source, result, count) for count in ROWS))
    yield from tenfold(*(metrics_race(cache, count) for count in ROWS))


def attention_race(
    cache: Path,
    title: str,
    suffix: str,
    size: tuple[int, int] = samples.USUAL,
    side: int = 224,
    words: int = 32,
) -> Race:
    sizes = {"image_size": (side, side), "max_tokens": 101}
    model, image = (
        networks.seeded_model(cache, f"side-{side}", "mmt", sizes),
        samples.picture_file(cache, "jpg", size),
    )
    text, output = " ".join(f"w{2 + index}" for index in range(words)), cache / f"attention.{suffix}"
    peer = {"png": "PyTorch + Pillow", "svg": "PyTorch + Matplotlib", "npy": "PyTorch"}[suffix]
    contenders = [
        cli(EMBED, "-m", model, "-i", image, "--text", text, "--attention", output),
        Contender(peer, partial(peers.attention_picture, model, sizes, image, text, output)),
    ]
    return against_last(title, contenders)


def attention(cache: Path) -> Iterator[Race]:
    """Attention pictures, with loading and running a model of the default size"""
    case: Callable[..., Race] = partial(attention_race, cache)
    yield from tenfold(*(case(f"Heat map, {w}×{h}", "png", size=(w, h)) for w, h in PICTURE_SIZES))
    yield from tenfold(*(case(f"Token map, {n}×{n}", "svg", words=n) for n in (32, 101)))
    yield from tenfold(case("Weights, 229×229", "npy"), case("Weights, 709×709", "npy", side=416))
