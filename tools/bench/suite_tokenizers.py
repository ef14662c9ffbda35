"""Each tokenizer beside the libraries that run the same vocabulary, on one thread."""

import json
import shutil
import string
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import engines
import samples
from cache import BUILD, once
from race import Contender, Race, Ratio, Task, tenfold
from suite_programs import EMBED, cli

PUBLISHED = {"piece_bpe": "siglip2", "bare_unigram": "siglip", "unigram": "multilingual"}
PEERS = {
    "basic_english": ["str methods"],
    "wordpiece": ["tokenizers"],
    "clip_bpe": ["tokenizers"],
    "piece_bpe": ["tokenizers", "sentencepiece"],
    "bare_unigram": ["sentencepiece"],
    "unigram": ["tokenizers"],
}
TEXTS = 1000


def write_tokenizer(kind: str, folder: Path) -> None:
    """The tokenizer's files, beside a model so narrow that it adds little to their time."""
    import transformers
    from originals import CHECKPOINTS, download, train_clip
    from safetensors.torch import save_file

    from models import TextClassifier
    from text import build_vocabulary

    prose = [" ".join(samples.PROSE)]
    if kind == "basic_english":
        (folder / "vocab.txt").write_text("".join(f"{word}\n" for word in build_vocabulary(prose)))
    elif kind in PUBLISHED:
        source = download(CHECKPOINTS[PUBLISHED[kind]])
        for file in {*source.glob("*token*"), *source.glob("spiece.model")}:
            shutil.copy(file, folder)
    elif kind == "wordpiece":
        transformers.AutoTokenizer.from_pretrained("google-bert/bert-base-uncased").save_pretrained(folder)
    else:
        train_clip(prose, 20_000).save_pretrained(folder)
    model = TextClassifier(vocab_size=256_000, classes=2, dim=1, heads=1)
    settings = {"heads": "1", "pad_to": "none", "pad_id": "1", "tokenizer": kind}
    save_file(model.state_dict(), folder / "model.safetensors", settings)


def load_peer(peer: str, folder: Path) -> Callable[[Sequence[str]], Any]:
    """Returns the function that turns texts into ids."""
    if peer == "tokenizers":
        from tokenizers import Tokenizer

        loaded = Tokenizer.from_file(str(folder / "tokenizer.json"))
        loaded.no_padding()
        loaded.no_truncation()
        return lambda texts: [each.ids for each in loaded.encode_batch_fast(texts)]
    if peer == "sentencepiece":
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(str(next(folder.glob("*.model"))))
        deleted = str.maketrans("", "", string.punctuation if folder.name == "bare_unigram" else "")
        return lambda texts: pieces.encode([text.lower().translate(deleted) for text in texts], num_threads=1)
    from text import encode

    words = {word: i for i, word in enumerate((folder / "vocab.txt").read_text().splitlines())}
    return lambda texts: [encode(text, words) for text in texts]


def peer_loading(peer: str, folder: Path) -> Task:
    return Task(partial(load_peer, peer, folder))


def peer_encoding(peer: str, folder: Path, texts: Sequence[str]) -> Task:
    return Task(partial(load_peer(peer, folder), texts))


def peer_embedding(peer: str, folder: Path, texts: Sequence[str]) -> Task:
    import mmt

    encode, model = load_peer(peer, folder), mmt.load(folder, threads=1)
    return Task(lambda: model.embed(tokens=encode(texts)))


def peer_job(peer: str, folder: Path, manifest: Path) -> Task:
    """What the command does: it loads the tokenizer and the model, and reads the texts from a file."""
    import mmt

    bare = once(folder / "bare", lambda part: shutil.copy(folder / "model.safetensors", part))

    def run() -> object:
        texts = [json.loads(line)["text"] for line in manifest.read_text().splitlines()]
        return mmt.load(bare, threads=1).embed(tokens=load_peer(peer, folder)(texts))

    return Task(run)


def timer(kind: str, folder: Path, key: str, texts: Path) -> Contender:
    named = [kind] if kind == "basic_english" else []
    arguments = (BUILD / "bin/mmt-bench-tokenize", folder, *named, texts)
    return Contender("C", partial(engines.reporting_command, key, *arguments))


def write_texts(words: int, folder: Path) -> None:
    texts = samples.sentences(TEXTS, words) if words else []
    (folder / "strings.jsonl").write_text("".join(json.dumps(text) + "\n" for text in texts))
    (folder / "manifest.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))


def loading_race(cache: Path, kind: str, folder: Path) -> Race:
    none = once(cache / "sentences/0", partial(write_texts, 0)) / "strings.jsonl"
    peers = [Contender(peer, partial(peer_loading, peer, folder)) for peer in PEERS[kind]]
    return Race(f"{kind}, loading", [timer(kind, folder, "load_ms", none), *peers], [Ratio("C", PEERS[kind])])


def encoding_race(cache: Path, kind: str, folder: Path, words: int) -> Race:
    files, texts = (
        once(cache / f"sentences/{words}", partial(write_texts, words)),
        samples.sentences(TEXTS, words),
    )
    manifest = files / "manifest.jsonl"
    sides: list[tuple[Contender, str, Callable[..., Task], object]] = [
        (timer(kind, folder, "encode_ms", files / "strings.jsonl"), "", peer_encoding, texts),
        (cli(EMBED, "-m", folder, "--batch", manifest), ", loaded, + model", peer_job, manifest),
        (
            Contender("Python", partial(engines.libmmt, folder, {"texts": texts}, 1)),
            " + model",
            peer_embedding,
            texts,
        ),
    ]
    race = Race(f"{kind}, {TEXTS:,} texts of {words} words", [], [])
    for ours, suffix, setup, given in sides:
        peers = [Contender(peer + suffix, partial(setup, peer, folder, given)) for peer in PEERS[kind]]
        race.contenders += [ours, *peers]
        race.ratios.append(Ratio(ours.name, [peer.name for peer in peers]))
    return race


def tokenizers(cache: Path) -> Iterator[Race]:
    """Text to ids. The CLI, Python and their peers also run a tiny model on the ids"""
    for kind in PEERS:
        folder = once(cache / "vocabularies" / kind, partial(write_tokenizer, kind))
        yield loading_race(cache, kind, folder)
        yield from tenfold(*(encoding_race(cache, kind, folder, words) for words in (12, 120)))
