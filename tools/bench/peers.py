"""What a Python user would write in place of libmmt, made as quick as it can be with the same results."""

import csv
import io
import json
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
from engines import ort_session
from PIL import Image
from race import Task
from samples import to_pixels


def pillow(file: Path) -> Task:
    import pillow_heif
    from PIL import AvifImagePlugin

    pillow_heif.register_heif_opener(decode_threads=1)
    AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    content = file.read_bytes()
    return Task(lambda: to_pixels(Image.open(io.BytesIO(content))))


def transformers(model: Path, images: Sequence[Path] = (), texts: Sequence[str] = ()) -> Task:
    import torch
    from originals import Oracle

    oracle = Oracle(model, torch.float32)

    @torch.inference_mode()
    def run() -> object:
        if images:
            return oracle.run(images[0], texts[0] if texts else None)["vector"][None]
        ids = oracle.ids(texts)
        return oracle.model.get_text_features(input_ids=ids).pooler_output.numpy()

    return Task(run)


def read_pairs(manifest: Path) -> tuple[list[Path], list[list[int]]]:
    rows = [json.loads(line) for line in manifest.read_text().splitlines()]
    return [manifest.parent / row["image"] for row in rows], [row["tokens"] for row in rows]


def embed_share(onnx: Path, pairs: Sequence[tuple[Path, list[int]]]) -> object:
    session, vectors = ort_session(onnx, threads=1), []
    for image, ids in pairs:
        inputs = {"pixels": to_pixels(Image.open(image))[None], "ids": np.array([ids])}
        vectors.append(session.run(None, inputs)[0])
    return np.concatenate(vectors)


def pipeline(onnx: Path, manifest: Path, processes: bool) -> Task:
    """Each core decodes and runs its own half: a larger batch, or threads inside ORT, gain nothing."""

    def run() -> object:
        pairs = list(zip(*read_pairs(manifest), strict=True))
        halves = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
        with ProcessPoolExecutor(2, get_context("fork")) if processes else ThreadPoolExecutor(2) as pool:
            shares: list[Any] = list(pool.map(partial(embed_share, onnx), halves))
        return np.concatenate(shares)

    return Task(run)


def read_weights(file: Path) -> Any:  # noqa: ANN401
    import torch
    from safetensors.torch import load_file

    return load_file(file) if file.suffix == ".safetensors" else torch.load(file)


def pytorch_load(file: Path, sizes: dict[str, Any]) -> Task:
    from modules import with_weights

    return Task(lambda: with_weights("mmt", sizes, read_weights(file)))


def read_manifest(manifest: Path) -> list[dict[str, str]]:
    with manifest.open(newline="") as file:
        return list(csv.DictReader(file) if manifest.suffix == ".csv" else map(json.loads, file))


def write_vectors(model: Path, manifest: Path, output: Path) -> Task:
    """libmmt computes the vectors here too, so that only the reading and the writing differ."""
    import mmt

    def run() -> None:
        rows = read_manifest(manifest)
        vectors = mmt.load(model, threads=1).embed(texts=[row["text"] for row in rows])
        if output.suffix == ".npy":
            np.save(output, vectors)
        elif output.suffix == ".txt":
            np.savetxt(output, vectors, "%.9g")
        else:
            records = ({"id": index, "vector": vector} for index, vector in enumerate(vectors.tolist()))
            output.write_text("".join(json.dumps(record) + "\n" for record in records))

    return Task(run)


def metrics(model: Path, manifest: Path) -> Task:
    import mmt
    from sklearn.metrics import classification_report, confusion_matrix

    def run() -> object:
        rows, loaded = read_manifest(manifest), mmt.load(model, threads=1)
        predicted = loaded.predict(texts=[row["text"] for row in rows]).argmax(axis=1)
        actual = np.array([loaded.info.labels.index(row["label"]) for row in rows])
        return classification_report(actual, predicted, zero_division=0), confusion_matrix(actual, predicted)

    return Task(run)


def draw_heat_map(weights: Any, picture: Image.Image, output: Path) -> None:  # noqa: ANN401
    from matplotlib import colormaps

    picture.thumbnail((1024, 1024))
    grid = weights[0, 1 : 1 + 14 * 14].reshape(14, 14)
    heat = Image.fromarray(colormaps["inferno"](grid / grid.max(), bytes=True)).convert("RGB")
    Image.blend(picture, heat.resize(picture.size, Image.Resampling.BILINEAR), 0.5).save(output)


def draw_token_map(weights: Any, words: Sequence[str], output: Path) -> None:  # noqa: ANN401
    from matplotlib.figure import Figure

    figure = Figure()
    axes = figure.subplots()
    axes.imshow(weights[-len(words) :, -len(words) :])
    axes.set_xticks(range(len(words)), words, rotation=90)
    axes.set_yticks(range(len(words)), words)
    figure.savefig(output)


def attention_picture(model: Path, sizes: dict[str, Any], image: Path, text: str, output: Path) -> Task:
    """Loads the model as the command does, but in a process that has already imported PyTorch."""
    import torch
    from modules import with_weights

    @torch.inference_mode()
    def run() -> None:
        module: Any = with_weights("mmt", sizes, read_weights(model / "model.safetensors"))
        picture, words = Image.open(image), text.split()
        pixels = torch.from_numpy(to_pixels(picture, module.image_size))
        x = module.sequence(pixels[None], torch.tensor([[int(word[1:]) for word in words]]))
        for block in module.blocks[:-1]:
            x = block(x)
        x = module.blocks[-1].norm1(x)
        weights = module.blocks[-1].attn(x, x, x)[1][0].numpy()
        if output.suffix == ".png":
            draw_heat_map(weights, picture, output)
        elif output.suffix == ".svg":
            draw_token_map(weights, words, output)
        else:
            np.save(output, weights)

    return Task(run)
