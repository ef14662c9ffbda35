"""The published families at full size, from files and strings to vectors and logits, against transformers.

A checkpoint that the hub refuses is replaced by a randomised model of its size, and the summary says so.
Those models and transformers' results are costly, and are kept under the build directory.
"""

import hashlib
import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import originals
import pytest
import torch
import transformers as hf
from conftest import BUILD, PHOTOS, ROOT, f32_bound, lowest_cosine, onnx_int8, relative_error, write_manifest
from originals import Oracle, find_model
from PIL import Image

TEXTS = [
    "What is the astronaut's suit made of?",
    "How many cats are there?",
    "Is the café au lait still hot, or not?",
    "a rocket on its launch pad, at 5:30 in the morning",
    "GALAXIES, thousands of them",
    "Who is behind the camera?",
    "a red motorcycle (1970s) in a workshop",
    "她在微笑吗?",
    "what's that 🚀",
    "coffee",
    "",
]
LABELS = ["an astronaut", "a cat", "a cup of coffee", "a rocket", "a motorcycle", "the night sky"]

KERNELS = [f"{tier}-{way}" for tier in ("avx512", "avx2-vnni", "avx2") for way in ("paired", "plain")] + [
    "neon"
]
FLAT = ["white", "black", "grey", "navy"]

# New inputs, or a change in the oracle, give the kept results a new folder.
KEY = repr((TEXTS, LABELS, PHOTOS, FLAT, hf.__version__, Path(originals.__file__).read_text()))
CACHE = BUILD / "parity" / hashlib.sha256(KEY.encode()).hexdigest()[:12]


def transformers_results(folder, rows, zero_shot, dtype):
    oracle = Oracle(folder, dtype)
    results = [oracle.run(**row) for row in rows]
    if zero_shot:
        logits = oracle.zero_shot([row["image"] for row in rows], LABELS)
        results = [result | {"logits": row} for result, row in zip(results, logits, strict=True)]
    return {
        key: [result[key].tolist() for result in results] for key in ("vector", "logits") if key in results[0]
    }


@dataclass
class Job:
    name: str
    folder: Path
    source: str
    rows: list
    arguments: tuple
    predict_options: tuple
    float64: dict
    float32: dict


JOBS = {
    "vit": ["image"],
    "vilt-vqa": ["image", "text"],
    "vilt-retrieval": ["image", "text"],
    **{f"{name}-{side}": [side] for name in ("clip", "siglip", "siglip2") for side in ("image", "text")},
    "dinov2": ["image"],
    **{name: ["text"] for name in ("minilm", "e5", "multilingual")},
}


def write_flat_pictures(folder):
    """Few distinct patches leave rounding errors nothing to average over."""
    pictures = {name: Image.new("RGB", (300, 260), name) for name in FLAT}
    pictures["navy"].paste("yellow", (0, 0, 130, 260))
    for name, picture in pictures.items():
        picture.save(folder / f"{name}.png")
    return [folder / f"{name}.png" for name in FLAT]


def longest_text(folder):
    """Fills all of the model's positions."""
    oracle = Oracle(folder, torch.float32)
    config = hf.AutoConfig.from_pretrained(folder).get_text_config()
    limit = getattr(oracle.model, "max_seq_length", config.max_position_embeddings)
    words = " ".join(TEXTS[:7] * 20).split()
    while len(oracle.tokenizer(" ".join(words), verbose=False).input_ids) > limit:
        words.pop()
    return " ".join(words)


@pytest.fixture(scope="module", params=JOBS)
def job(request, photos, tmp_path_factory):
    name = request.param
    folder, source = find_model(name.removesuffix("-image").removesuffix("-text"), CACHE)
    images = [*photos, *write_flat_pictures(tmp_path_factory.mktemp("flat"))]
    texts = [*TEXTS, "cat", "the", "1", longest_text(folder) if "text" in JOBS[name] else ""]
    pairs = [{"image": image, "text": text} for image, text in zip(images, texts, strict=True)]
    rows = [{column: pair[column] for column in JOBS[name]} for pair in pairs]
    zero_shot = name.endswith("-image")

    kept = CACHE / f"{name}-{folder.name}.json"
    if not kept.exists():
        results = [
            transformers_results(folder, rows, zero_shot, dtype) for dtype in (torch.float64, torch.float32)
        ]
        CACHE.mkdir(parents=True, exist_ok=True)
        kept.write_text(json.dumps(results))
    manifest = write_manifest(tmp_path_factory.mktemp(name) / "inputs.jsonl", rows)
    options = ("--labels", ",".join(LABELS)) if zero_shot else ()
    return Job(
        name,
        folder,
        source,
        rows,
        ("-m", folder, "--batch", manifest),
        options,
        *json.loads(kept.read_text()),
    )


@pytest.mark.parametrize("precision", ["f32", "i16", "i8"])
def test_vectors(cli, job, precision, report):
    expected = np.array(job.float64["vector"])
    errors = {
        name: relative_error(cli.embed(*job.arguments, "--precision", precision, "--backend", name), expected)
        for name in KERNELS
        if cli.call("mmt-inspect", "--random", 1, "--precision", precision, "--backend", name).returncode == 0
    }
    report(", ".join(f"{name} {error:.1e}" for name, error in errors.items()) + f" ({job.source})")
    bound = {"f32": f32_bound(job.float32["vector"], expected), "i16": 5e-3, "i8": 0.1}[precision]
    assert max(errors.values()) <= bound


def test_python_gives_the_commands_results(cli, job):
    mmt = pytest.importorskip("mmt")
    inputs = {f"{column}s": [row[column] for row in job.rows] for column in job.rows[0]}
    model = mmt.load(job.folder, **({"labels": LABELS} if job.predict_options else {}))
    assert np.array_equal(model.embed(**inputs), cli.embed(*job.arguments))
    if "logits" in job.float64:
        logits = [answer["logits"] for answer in cli.predict(*job.arguments, *job.predict_options)]
        assert np.array_equal(model.predict(**inputs), np.float32(logits))


def test_i8_against_onnx_runtime(cli, job, photos, tmp_path, report):
    if job.name != "vit":
        pytest.skip("ViT stands for the shared encoder")
    oracle = Oracle(job.folder, torch.float32)
    pixels = [oracle.inputs(photo)["pixel_values"] for photo in photos]
    peer = onnx_int8(oracle.model.base_model, (pixels[0],), tmp_path)
    expected = np.array(job.float64["vector"])[: len(photos)]
    theirs = lowest_cosine(np.array([peer(one)[0, 0] for one in pixels]), expected)
    ours = lowest_cosine(cli.embed(*job.arguments, "--precision", "i8")[: len(photos)], expected)
    report(f"lowest cosine {ours:.5f}; ONNX Runtime's dynamic int8 {theirs:.5f}")
    assert ours >= theirs


@pytest.mark.parametrize("precision", ["f32", "i16"])
def test_logits(cli, job, precision, report):
    if "logits" not in job.float64:
        pytest.skip("a text alone has no logits")
    answers = cli.predict(*job.arguments, *job.predict_options, "--precision", precision)
    actual, expected = np.array([answer["logits"] for answer in answers]), np.array(job.float64["logits"])
    assert np.array_equal(actual.argmax(axis=1), expected.argmax(axis=1))

    # Taken over all inputs at once, since a lone match score may be near zero.
    error = relative_error(actual.ravel(), expected.ravel())
    report(f"error {error:.1e}")
    bound = f32_bound(np.ravel(job.float32["logits"]), expected.ravel()) if precision == "f32" else 5e-3
    assert error <= bound


@pytest.mark.parametrize("name, processor", [("vilt-vqa", hf.ViltProcessor), ("clip", hf.CLIPProcessor)])
def test_folder_saved_by_a_processor(cli, photos, name, processor, tmp_path):
    """A joint processor nests the picture settings in processor_config.json, with no file of their own."""
    fixture = ROOT / "tests/data/models" / name
    oracle = Oracle(fixture)
    processor(oracle.processor, oracle.tokenizer).save_pretrained(tmp_path)
    for file in ("config.json", "model.safetensors"):
        shutil.copy(fixture / file, tmp_path)
    text = None if name == "clip" else TEXTS[1]
    actual = cli.embed("-m", tmp_path, "-i", photos[1], *(("--text", text) if text else ()))
    assert relative_error(actual[0], oracle.run(photos[1], text)["vector"]) <= 1e-5


@pytest.mark.parametrize("processor", [hf.DeiTImageProcessorPil, hf.BitImageProcessorPil])
def test_other_image_processors_of_a_vit(cli, photos, processor, tmp_path):
    shutil.copytree(ROOT / "tests/data/models/vit", tmp_path, dirs_exist_ok=True)
    size = {"height": 33, "width": 33} if processor is hf.DeiTImageProcessorPil else {"shortest_edge": 33}
    processor(size=size, crop_size={"height": 28, "width": 28}).save_pretrained(tmp_path)
    actual = cli.embed("-m", tmp_path, "-i", photos[1])
    assert relative_error(actual[0], Oracle(tmp_path).run(photos[1])["vector"]) <= 1e-5


def test_a_sentence_encoder_saved_again_gives_what_encode_does(cli, tmp_path):
    original = Oracle(find_model("minilm", CACHE)[0], torch.float32).model
    original.save(str(tmp_path))
    text = " ".join(TEXTS * 9)
    actual = cli.embed("-m", tmp_path, "--text", text, "--truncate")
    assert relative_error(actual, original.encode([text])) <= 1e-5
