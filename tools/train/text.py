"""Words and vocabularies, token for token and id for id as torchtext makes them."""

from collections import Counter
from collections.abc import Iterable

SPECIALS = ["<unk>", "<pad>"]
UNKNOWN_ID = 0
PAD_ID = 1

# The order matters: a line break is recognised after double quotes go, and before colons become spaces.
_RULES = [
    ("'", " ' "),
    ('"', ""),
    (".", " . "),
    ("<br />", " "),
    *((mark, f" {mark} ") for mark in ",()!?"),
    (";", " "),
    (":", " "),
]


def basic_english(text: str) -> list[str]:
    text = text.lower()
    for old, new in _RULES:
        text = text.replace(old, new)
    return text.split()


def build_vocabulary(
    texts: Iterable[str], min_count: int = 1, max_words: int | None = None
) -> dict[str, int]:
    """Token to id: the specials, then the words by falling count, with ties in code point order."""
    counts = Counter(word for text in texts for word in basic_english(text))
    words = sorted(counts, key=lambda word: (-counts[word], word))
    kept = [word for word in words[:max_words] if counts[word] >= min_count and word not in SPECIALS]
    return {token: index for index, token in enumerate(SPECIALS + kept)}


def encode(text: str, vocabulary: dict[str, int]) -> list[int]:
    return [vocabulary.get(word, UNKNOWN_ID) for word in basic_english(text)]
