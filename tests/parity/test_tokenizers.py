"""The tokenizers against their originals, id for id, on generated text in many scripts and on every
character. Left out are only the characters that utf8proc's version of Unicode and the original's class
differently, found by asking both."""

import ctypes
import ctypes.util
import functools
import json
import random
import shutil
import unicodedata
from pathlib import Path

import pytest
import transformers as hf
from huggingface_hub import snapshot_download
from make_text import TEXTS, basic_english, numbered, train_clip, write
from originals import CHECKPOINTS
from tokenizers import Regex, Tokenizer, normalizers, pre_tokenizers

# Planes 0 to 3, which hold every script, and the edges of the special-purpose and private-use ones.
CODES = [*range(0xD800), *range(0xE000, 0x32400), *range(0xE0000, 0xE0200), 0xF0000, 0x10FFFD, 0x10FFFF]
SCRIPTS = [
    *[
        (0x61, 0x7A),
        (0x41, 0x5A),
        (0x21, 0x7E),
        (0xA0, 0x24F),
        (0x300, 0x36F),
        (0x391, 0x3C9),
        (0x400, 0x4FF),
    ],
    *[(0x590, 0x5FF), (0x600, 0x6FF), (0x900, 0x97F), (0xB80, 0xBFF), (0xE00, 0xE7F), (0xF00, 0xFFF)],
    *[(0x1100, 0x11FF), (0x1E00, 0x1FFF), (0x2000, 0x218F), (0x3000, 0x30FF), (0x4E00, 0x5FFF), (0, 0x9F)],
    *[(0xAC00, 0xD7A3), (0xF900, 0xFB4F), (0xFE00, 0xFFFF), (0x1D150, 0x1D1CF), (0x1F300, 0x1F9FF)],
]
GAPS = [*" " * 12, "", "", "  ", "\t", "\n", "\r\n", ", ", ". ", "'", '"', "-", "\u00a0", "\u3000", "\u200d"]
PROSE = (Path(json.__file__).parents[1] / "pydoc_data/topics.py").read_text().split()


class Properties(ctypes.Structure):
    _fields_ = [("category", ctypes.c_int16), ("combining_class", ctypes.c_int16)]


UTF8PROC = ctypes.CDLL(ctypes.util.find_library("utf8proc"))
UTF8PROC.utf8proc_category_string.restype = ctypes.c_char_p
UTF8PROC.utf8proc_get_property.restype = ctypes.POINTER(Properties)


def category(character):
    return UTF8PROC.utf8proc_category_string(ord(character)).decode()


def lower(character):
    return "i\u0307" if character == "\u0130" else chr(UTF8PROC.utf8proc_tolower(ord(character)))


def decomposed(character):
    parts, canonical = (ctypes.c_int32 * 4)(), 1 << 4
    count = UTF8PROC.utf8proc_decompose_char(ord(character), parts, 4, canonical, None)
    return "".join(map(chr, parts[:count]))


NFD, LOWERCASE = normalizers.NFD().normalize_str, normalizers.Lowercase().normalize_str


def forms_differ(c):
    """In lower case, decomposition, or whether marks of the last and the first class sort across it."""
    parts = decomposed(c)
    if LOWERCASE(c) != lower(c) or NFD(c) != parts:
        return True
    moves = NFD(f"\u0345{c}\u0334")[0] != "\u0345"
    return parts == c and moves != (UTF8PROC.utf8proc_get_property(ord(c)).contents.combining_class > 0)


@functools.cache
def classed_differently(kind):
    characters = [chr(code) for code in CODES if code > 0x7F]
    if kind in ("basic_english", "bare_unigram"):
        return {c for c in characters if unicodedata.category(c) != category(c)}
    found = {c for c in characters if forms_differ(c)}
    if kind in ("unigram", "piece_bpe"):
        return found
    if kind == "clip_bpe":
        letters = pre_tokenizers.Split(Regex(r"[\p{L}]"), "removed").pre_tokenize_str
        numbers = pre_tokenizers.Split(Regex(r"[\p{N}]"), "removed").pre_tokenize_str
        probes = {("L",): lambda c: not letters(c), ("N",): lambda c: not numbers(c)}
    else:
        clean = normalizers.BertNormalizer(True, False, False, False).normalize_str
        strip = normalizers.BertNormalizer(False, False, True, False).normalize_str
        split = pre_tokenizers.BertPreTokenizer().pre_tokenize_str
        probes = {
            ("Cc", "Cf", "Co"): lambda c: not clean(c) and c != "\ufffd",
            ("Mn",): lambda c: not strip(c) if decomposed(c) == c else category(c) == "Mn",
            ("P",): lambda c: len(split(f"a{c}a")) == 3,
        }
    for classes, probe in probes.items():
        found |= {c for c in characters if probe(c) != category(c).startswith(classes)}
    return found


@functools.cache
def generated_texts(kind):
    rng, left_out = random.Random(0), dict.fromkeys(map(ord, classed_differently(kind)))
    awkward = [word for text in TEXTS for word in text.split(" ")]

    def word():
        choice = rng.random()
        if choice < 0.4:
            return rng.choice([str, str, str.title, str.upper])(rng.choice(PROSE))
        if choice < 0.5:
            return rng.choice(awkward)
        if choice < 0.55:
            return chr(rng.choice(CODES))
        length = rng.randint(95, 105) if choice > 0.995 else rng.randint(1, 6)
        scripts = rng.sample(SCRIPTS, rng.choice([1, 1, 2]))
        return "".join(chr(rng.randint(*rng.choice(scripts))) for _ in range(length))

    texts = ["".join(word() + rng.choice(GAPS) for _ in range(rng.randint(0, 20))) for _ in range(10_000)]
    return [text.translate(left_out) for text in texts]


def texts_of_every_character(kind):
    """Each alone, inside a word, and on both sides of a capital sigma."""
    uses = [f"{c} a{c}\u03a3{c}a " for c in map(chr, CODES) if c not in classed_differently(kind)]
    return ["".join(uses[start : start + 32]) for start in range(0, len(uses), 32)]


def wordpiece(name):
    def make(_):
        folder = snapshot_download(name, allow_patterns=["config.json", "tokenizer*.json", "vocab.txt"])
        original = hf.AutoTokenizer.from_pretrained(folder)
        return folder, lambda texts: original(texts, verbose=False).input_ids

    return "wordpiece", make


def published(kind, name, original, *files):
    """Only `files` hold the pieces."""

    def make(folder):
        source = Path(snapshot_download(name, allow_patterns=["*token*", "*.model"]))
        for file in ("tokenizer_config.json", "special_tokens_map.json", *files):
            (folder / file).symlink_to(source / file)
        tokenizer = original.from_pretrained(source)
        return folder, lambda texts: tokenizer(texts, verbose=False).input_ids

    return kind, make


def make_clip(folder):
    train_clip([*generated_texts("clip_bpe"), " ".join(PROSE)], 20_000).save_pretrained(folder)
    original = hf.AutoTokenizer.from_pretrained(folder)
    return folder, lambda texts: original(texts).input_ids


def make_basic_english(folder):
    """The vocabulary has nine in ten of the words, so that a wrong word shows as a wrong id."""
    split = basic_english()
    texts = generated_texts("basic_english") + texts_of_every_character("basic_english")
    words = sorted({word for text in texts for word in split(text)} - {"<unk>"})
    vocabulary = numbered(["<unk>", *(word for index, word in enumerate(words) if index % 10)])
    write(folder / "vocab.json", vocabulary)
    return folder, lambda texts: [[vocabulary.get(word, 0) for word in split(text)] for text in texts]


TOKENIZERS = {
    "bert-base-uncased": wordpiece("google-bert/bert-base-uncased"),
    "bert-base-cased": wordpiece("google-bert/bert-base-cased"),
    "bert-base-multilingual-cased": wordpiece("google-bert/bert-base-multilingual-cased"),
    "siglip": published("bare_unigram", CHECKPOINTS["siglip"], hf.SiglipTokenizer, "spiece.model"),
    "siglip2": published("piece_bpe", CHECKPOINTS["siglip2"], hf.Siglip2Tokenizer, "tokenizer.model"),
    "siglip2-json": published("piece_bpe", CHECKPOINTS["siglip2"], hf.Siglip2Tokenizer, "tokenizer.json"),
    "xlm-r": published("unigram", CHECKPOINTS["multilingual"], hf.AutoTokenizer, "tokenizer.json"),
    "clip": ("clip_bpe", make_clip),
    "basic_english": ("basic_english", make_basic_english),
}


@pytest.mark.parametrize("name", TOKENIZERS)
def test_ids_are_the_originals(name, cli, tmp_path, report):
    kind, make = TOKENIZERS[name]
    folder, original = make(tmp_path)
    texts = generated_texts(kind) + texts_of_every_character(kind)
    write(tmp_path / "texts.jsonl", [json.dumps(text) for text in texts])
    named = [kind] if kind == "basic_english" else []
    lines = cli.run("mmt-bench-tokenize", "--ids", folder, *named, tmp_path / "texts.jsonl").splitlines()
    actual, expected = [list(map(int, line.split())) for line in lines], original(texts)
    wrong = [
        ascii(text) for text, ours, theirs in zip(texts, actual, expected, strict=True) if ours != theirs
    ]
    assert not wrong, f"{len(wrong)} texts differ; the shortest: {sorted(wrong, key=len)[:5]}"
    left_out = len(classed_differently(kind))
    assert left_out < 10_000, "a probe of the original is broken"
    report(f"{len(texts)} texts, {sum(map(len, expected))} ids, {left_out} characters left out")


@pytest.mark.parametrize("name", ["bert-unigram", "siglip2"])
def test_a_piece_may_hold_a_nul(name, cli, tmp_path):
    source = Path(__file__).parents[1] / "data/models" / name
    shutil.copy(source / "tokenizer_config.json", tmp_path)
    description = json.loads((source / "tokenizer.json").read_text())
    pieces = description["model"]["vocab"]
    if name == "siglip2":
        pieces |= {"\0": len(pieces), "\0▁": len(pieces) + 1}
        description["model"]["merges"].insert(0, ["\0", "▁"])
    else:
        pieces += [["\0", -9.0], ["\0a", -1.0]]
    (tmp_path / "tokenizer.json").write_text(json.dumps(description))
    text = "a\0 b\0a"
    write(tmp_path / "texts.jsonl", [json.dumps(text)])
    actual = cli.run("mmt-bench-tokenize", "--ids", tmp_path, tmp_path / "texts.jsonl").split()
    assert list(map(int, actual)) == Tokenizer.from_str(json.dumps(description)).encode(text).ids
