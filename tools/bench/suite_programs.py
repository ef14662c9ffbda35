"""Whole programs from start to exit: their time and peak memory, and batch jobs."""

import importlib.util
import json
import math
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Literal

import engines
import networks
import numpy as np
import peers
import samples
from cache import BUILD, once
from networks import Network
from race import Contender, Race, Ratio
from safetensors import safe_open
from suite_networks import FAMILIES, PUBLISHED, family_title

EMBED, PREDICT = BUILD / "bin/mmt-embed", BUILD / "bin/mmt-predict"
MEASURES: tuple[Literal["ms", "mib"], ...] = ("ms", "mib")
BATCH_ITEMS, CHECKED_ITEMS = 2000, 8


def build_ort_once(folder: Path) -> None:
    """Links to the library in ONNX Runtime's Python package, which has no header."""
    package = importlib.util.find_spec("onnxruntime")
    assert package and package.origin, "the onnxruntime package is not installed"
    library = next(Path(package.origin).parent.glob("capi/libonnxruntime.so.*"))
    (folder / "libonnxruntime.so.1").symlink_to(library)
    source = Path(__file__).with_name("ort_once.c")
    compiler = os.environ.get("CC", "cc")
    engines.execute([compiler, "-O2", source, library, "-Wl,-rpath,$ORIGIN", "-o", folder / "ort_once"])


def cli(*arguments: object, items: int = 1) -> Contender:
    return Contender("CLI", partial(engines.command, *arguments, "--threads", 1), items=items)


def weighed(name: str, *arguments: object) -> Contender:
    return Contender(name, partial(engines.command, *arguments, weigh=True))


def start(cache: Path) -> Iterator[Race]:
    """From process start to exit, against a C program that loads ORT and runs once on ready pixels"""
    ort_once = once(cache / "ort_once", build_ort_once) / "ort_once"
    picture, demo, vit = samples.picture_file(cache), networks.demo(cache), networks.pretrained(cache, "vit")
    ids = " ".join(map(str, engines.read_inputs(demo)["ids"][0]))
    tokens = once(cache / "tokens", lambda folder: (folder / "tokens.txt").write_text(ids)) / "tokens.txt"
    for threads, words in ((1, "1 thread"), (2, "2 threads")):
        options = ("-i", picture, "--threads", threads)
        contenders = [
            weighed("mmt-embed", EMBED, "-m", demo.model, "-t", tokens, *options),
            weighed("ORT", ort_once, demo.folder / "f32.onnx", threads),
        ]
        ratios = [Ratio("mmt-embed", ["ORT"], measure) for measure in MEASURES]
        yield Race(f"Default model, 640×480 JPEG, {words}", contenders, ratios)
        contenders = [
            weighed("mmt-predict", PREDICT, "-m", vit.model, *options),
            weighed("ORT", ort_once, vit.folder / "f32.onnx", threads),
        ]
        yield Race(
            f"{family_title(vit)} to its first label, {words}", contenders, [Ratio("mmt-predict", ["ORT"])]
        )


def first_vector(cache: Path) -> Iterator[Race]:
    """From process start to the first vector, on two threads. ORT gets ready pixels or ids"""
    ort_once = once(cache / "ort_once", build_ort_once) / "ort_once"
    for kind in ("siglip-image", "siglip-text", "dinov2", "minilm"):
        network = networks.pretrained(cache, kind, 32 if kind == "minilm" else 0)
        reads_text = kind in ("siglip-text", "minilm")
        given = ("--text", samples.QUESTION) if reads_text else ("--image", samples.picture_file(cache))
        script = Path(__file__).with_name("transformers_once.py")
        contenders = [
            weighed("mmt-embed", EMBED, "-m", network.model, *given, "--threads", 2),
            weighed("ORT", ort_once, network.folder / "f32.onnx", 2),
            weighed("transformers", sys.executable, script, network.model, *given),
        ]
        for contender in contenders:
            contender.threads = 2
        ratios = [
            Ratio("mmt-embed", [peer], measure) for peer in ("ORT", "transformers") for measure in MEASURES
        ]
        yield Race(FAMILIES.get(kind, "MiniLM-L6"), contenders, ratios)


def f32_mib(network: Network) -> float:
    """Of the weights that the network uses: one tower, where there are two."""
    used = {"image": ("vision_", "visual_"), "text": ("text_",)}.get(network.kind.split("-")[-1], ("",))
    if (network.model / "model.safetensors").exists():
        with safe_open(network.model / "model.safetensors", "np") as file:
            shapes = {name: file.get_slice(name).get_shape() for name in file.keys()}  # noqa: SIM118
    else:
        import torch

        shapes = {
            name: w.shape for name, w in torch.load(network.model / "pytorch_model.bin", "meta").items()
        }
    return 4 * sum(math.prod(shape) for name, shape in shapes.items() if name.startswith(used)) / 2**20


def memory(cache: Path) -> Iterator[Race]:
    """Peak memory of `mmt-embed`, beside the size of the weights in f32"""
    picture, text = ("-i", samples.picture_file(cache)), ("--text", samples.QUESTION)
    for kind in PUBLISHED:
        network, inputs = networks.pretrained(cache, kind), text if kind.endswith("-text") else picture
        contenders = [
            weighed(precision, EMBED, "-m", network.model, *inputs, "--precision", precision)
            for precision in ("f32", "i16", "i8")
        ]
        ratios = [
            Ratio("f32", measure="mib", weights=f32_mib(network)),
            Ratio("i16", ["f32"], measure="mib"),
            Ratio("i8", ["i16"], measure="mib"),
        ]
        yield Race(FAMILIES[kind], contenders, ratios)


def jpeg(cache: Path) -> Iterator[Race]:
    """A large photograph to the model's pixels, exactly as Pillow gives them"""
    file = samples.picture_file(cache, "jpg", (4000, 3000))
    timer = (BUILD / "bin/mmt-bench-picture", file)
    contenders = [
        Contender("libmmt", partial(engines.reporting_command, "prepare_ms", *timer)),
        Contender("libjpeg-turbo's decode alone", partial(engines.reporting_command, "decode_ms", *timer)),
        Contender("Pillow", partial(peers.pillow, file)),
    ]
    ratios = [Ratio("libmmt", [contenders[1].name]), Ratio("libmmt", ["Pillow"])]
    yield Race("12-megapixel JPEG", contenders, ratios)


def write_batch(folder: Path) -> None:
    ids = np.random.default_rng(0).integers(2, 1000, (BATCH_ITEMS, 32)).tolist()
    for index in range(BATCH_ITEMS):
        samples.save(samples.photograph(index), folder / f"{index}.jpg")
    rows = [{"image": f"{index}.jpg", "tokens": tokens} for index, tokens in enumerate(ids)]
    (folder / "pairs.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


def write_exact_batch(network: Network, manifest: Path, folder: Path) -> None:
    import modules
    import torch
    from PIL import Image

    images, tokens = peers.read_pairs(manifest)
    images, tokens = images[:CHECKED_ITEMS], tokens[:CHECKED_ITEMS]
    pixels = torch.from_numpy(np.stack([samples.to_pixels(Image.open(image)) for image in images]))
    with torch.no_grad():
        np.save(
            folder / "expected.npy", modules.load(network).double()(pixels.double(), torch.tensor(tokens))
        )


def batch(cache: Path) -> Iterator[Race]:
    """A batch job on two cores, for each pair"""
    network, manifest = networks.demo(cache), once(cache / "batch", write_batch) / "pairs.jsonl"
    exact = once(network.folder / "batch", partial(write_exact_batch, network, manifest))
    images, tokens = peers.read_pairs(manifest)
    output, onnx = cache / "batch/vectors.npy", network.folder / "f32.onnx"
    arguments = (EMBED, "-m", network.model, "--batch", manifest, "-o", output, "--threads", 2)
    setups = {
        "mmt-embed --batch": partial(engines.command, *arguments, vectors=output),
        "Python embed": partial(engines.libmmt, network.model, {"images": images, "tokens": tokens}, 2),
        "Pillow + ORT, 2 threads": partial(peers.pipeline, onnx, manifest, processes=False),
        "Pillow + ORT, 2 processes": partial(peers.pipeline, onnx, manifest, processes=True),
    }
    program, python, *pipelines = setups
    contenders = [Contender(name, setup, 2, BATCH_ITEMS) for name, setup in setups.items()]
    ratios = [Ratio(program, pipelines), Ratio(python, [program])]
    yield Race(f"{BATCH_ITEMS:,} JPEGs of 640×480", contenders, ratios, np.load(exact / "expected.npy"))
