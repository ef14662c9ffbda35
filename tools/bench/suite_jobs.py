"""Folders, resuming, long lists of labels and exporting, at two sizes, on one thread."""

import os
import pickle
import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import engines
import networks
import numpy as np
import samples
from cache import once
from race import Contender, Race, Task, against_last, tenfold
from suite_programs import EMBED, PREDICT, cli

COUNTS = [2000, 20000]
ADDED = 10  # pictures that are new when a job is resumed
EXPORTED_SIZES: dict[str, dict[str, Any]] = {
    "default size": {},
    "10,000 words": {"vocab_size": 10_000},
    "100,000 words": {"vocab_size": 100_000},
    "39M parameters": {"dim": 512, "depth": 12, "mlp_dim": 2048},
}


def write_library(count: int, folder: Path) -> None:
    """Small captioned pictures, a hundred to a folder."""
    for index in range(count):
        path = folder / f"{index // 1000}/{index // 100}/{index}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        if index < 100:
            samples.save(samples.photograph(index, (32, 32)), path)
        else:
            shutil.copy(folder / f"0/0/{index % 100}.jpg", path)
        path.with_suffix(".txt").write_text(f"w{2 + index % 900} w7")


def touch_some(library: Path) -> None:
    for index in range(ADDED):
        (library / f"0/0/{index}.jpg").touch()


def our_resume(model: Path, library: Path, output: Path) -> Task:
    task = engines.command(EMBED, "-m", model, "--batch", library, "-o", output, "--resume", "--threads", 1)
    task.run()
    task.before = partial(touch_some, library)
    return task


def script_on_folder(model: Path, library: Path, output: Path, resume: bool) -> Task:
    """libmmt computes the vectors here too. Rows are kept by their files' names, sizes and times."""
    import mmt

    def run() -> None:
        known = pickle.loads(output.with_suffix(".pickle").read_bytes()) if resume and output.exists() else {}
        names = sorted(
            f"{at}/{name}" for at, _, found in os.walk(library) for name in found if ".jpg" in name
        )
        keys: list[tuple[Any, ...]] = [
            (name, *((about.st_size, about.st_mtime_ns) for about in map(os.stat, (name, name[:-3] + "txt"))))
            for name in names
        ]
        new = [key for key in keys if key not in known]
        texts = [Path(key[0][:-3] + "txt").read_text() for key in new]
        vectors = mmt.load(model, threads=1).embed([key[0] for key in new], texts=texts)
        known.update(zip(new, map(bytes, vectors), strict=True))
        output.with_suffix(".pickle").write_bytes(pickle.dumps({key: known[key] for key in keys}))
        np.save(output, np.frombuffer(b"".join(known[key] for key in keys), np.float32))

    run()
    return Task(run, before=partial(touch_some, library))


def folder_race(cache: Path, count: int, resume: bool) -> Race:
    sizes = {"image_size": (32, 32), "dim": 8, "depth": 1, "heads": 1, "mlp_dim": 8}
    model = networks.seeded_model(cache, "tiny-32", "mmt", sizes)
    library = once(cache / f"libraries/{count}", partial(write_library, count))
    ours, theirs = (library.with_name(f"{side}-{count}.npy") for side in ("ours", "theirs"))
    contenders = [
        Contender("CLI", partial(our_resume, model, library, ours))
        if resume
        else cli(EMBED, "-m", model, "--batch", library, "-o", ours),
        Contender("os.walk, pickle", partial(script_on_folder, model, library, theirs, resume)),
    ]
    return against_last(f"{count:,} pictures" + f", {ADDED} of them new" * resume, contenders)


def folders(cache: Path) -> Iterator[Race]:
    """Searching a folder, and resuming. Both sides run the same tiny model through libmmt"""
    for resume in (False, True):
        yield from tenfold(*(folder_race(cache, count, resume) for count in COUNTS))


def write_labels(count: int, folder: Path) -> None:
    names = (f"a photo of {words} {index}" for index, words in enumerate(samples.sentences(count, 2)))
    (folder / "labels.txt").write_text("".join(f"{name}\n" for name in names))


def write_small_clip(folder: Path) -> None:
    import transformers as hf
    from originals import clip_tokens, randomise, save, train_clip

    tokenizer = train_clip([" ".join(samples.PROSE)], 20_000)
    tower = {"hidden_size": 64, "intermediate_size": 256, "num_hidden_layers": 2, "num_attention_heads": 2}
    text = tower | clip_tokens(tokenizer, legacy=False)
    model = hf.CLIPModel(hf.CLIPConfig(text_config=text, vision_config=tower, projection_dim=64))
    save(folder, randomise(model), hf.CLIPImageProcessorPil(), tokenizer)


def our_ranking(model: Path, labels: Path, picture: Path) -> Task:
    import mmt

    def run() -> object:
        loaded = mmt.load(model, labels_file=labels, threads=1)
        return [loaded.info.labels[index] for index in np.argsort(-loaded.predict([picture])[0])]

    return Task(run)


def transformers_ranking(model: Path, labels: Path, picture: Path) -> Task:
    import torch
    from originals import Oracle

    @torch.inference_mode()
    def run() -> object:
        oracle, names = Oracle(model, torch.float32), labels.read_text().splitlines()
        image = oracle.model.get_image_features(**oracle.inputs(picture)).pooler_output
        parts = (oracle.ids(names[first : first + 64]) for first in range(0, len(names), 64))
        texts = torch.cat([oracle.model.get_text_features(input_ids=ids).pooler_output for ids in parts])
        return [names[index] for index in torch.cosine_similarity(texts, image).argsort(descending=True)]

    return Task(run)


def labels_race(cache: Path, name: str, model: Path, count: int) -> Race:
    file = once(cache / f"labels/{count}", partial(write_labels, count)) / "labels.txt"
    picture = samples.picture_file(cache)
    contenders = [
        cli(PREDICT, "-m", model, "-i", picture, "--labels-file", file, "--top", count),
        Contender("Python", partial(our_ranking, model, file, picture)),
        Contender("transformers", partial(transformers_ranking, model, file, picture)),
    ]
    return against_last(f"{name}, {count:,} labels", contenders)


def labels(cache: Path) -> Iterator[Race]:
    """Loading a model with a file of labels, and ranking all of them for one picture"""
    small, siglip = (
        once(cache / "models/small-clip", write_small_clip),
        networks.pretrained(cache, "siglip-text"),
    )
    yield from tenfold(*(labels_race(cache, "A small CLIP", small, count) for count in COUNTS))
    yield from tenfold(*(labels_race(cache, "SigLIP", siglip.model, count) for count in (20, 200)))


def exporting(sizes: dict[str, Any], to_onnx: bool) -> Task:
    import mmt
    import torch

    from models import FusedEncoder

    module, example = FusedEncoder(**sizes).eval(), (torch.rand(1, 3, 224, 224), torch.randint(1000, (1, 32)))

    def run() -> None:
        with tempfile.TemporaryDirectory() as folder:
            if to_onnx:
                torch.onnx.export(module, example, f"{folder}/model.onnx", verbose=False)
            else:
                mmt.export(module, example, folder)

    return Task(run)


def export(_: Path) -> Iterator[Race]:
    """A live PyTorch module to files. Only `mmt.export` also checks its result"""
    usual, words, more_words, large = (
        against_last(
            title,
            [
                Contender("Python", partial(exporting, sizes, to_onnx=False)),
                Contender("torch.onnx.export", partial(exporting, sizes, to_onnx=True)),
            ],
        )
        for title, sizes in EXPORTED_SIZES.items()
    )
    yield from tenfold(usual, large)
    yield from tenfold(words, more_words)
