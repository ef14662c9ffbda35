"""The fixtures and their expected results."""

import json
from pathlib import Path

import numpy as np

DATA = Path(__file__).resolve().parents[1] / "data"
GOLDEN = DATA / "golden"
PICTURE = GOLDEN / "picture.png"


def expected(folder):
    return json.loads((folder / "expected.json").read_text(encoding="utf-8"))


FUSED = expected(GOLDEN)["fused"]
IDS = [case["ids"] for case in FUSED]
VECTORS = np.array([case["vector"] for case in FUSED])


def assert_close(actual, wanted, bound=1e-5):
    wanted = np.asarray(wanted, np.float64)
    assert actual.dtype == np.float32 and actual.shape == wanted.shape
    assert np.linalg.norm(actual - wanted) <= bound * np.linalg.norm(wanted)
