"""Models that release 0.1.0 pickled still open, and give the vectors that they gave then."""

import pickle

import numpy as np
import pytest
from known import DATA, PICTURE, assert_close

RELEASE = DATA / "release-0.1.0"


@pytest.mark.parametrize("name", ["folder", "file", "random", "own-layer", "no-config"])
def test_pickled_model(name, monkeypatch):
    monkeypatch.chdir(DATA)  # these pickles hold relative paths
    model = pickle.loads((RELEASE / f"{name}.pickle").read_bytes())
    for copy in model, pickle.loads(pickle.dumps(model)):
        vectors = copy.embed([PICTURE], [[2, 3]] if copy.info.vocab_size else None)
        assert_close(vectors, np.load(RELEASE / f"{name}.pickle.npy"))
