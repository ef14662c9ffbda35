import json

import mmt
import numpy as np
import pytest
from known import DATA, assert_close

RANDOM = np.random.default_rng(0)
Q, K, V = (RANDOM.standard_normal(shape) for shape in [(2, 7, 5), (2, 9, 5), (2, 9, 3)])


def reference(hidden, scale=5**-0.5):
    weights = np.exp(scale * Q @ K.transpose(0, 2, 1)) * ~hidden
    return weights / weights.sum(-1, keepdims=True) @ V


def test_attention():
    padding, future = np.arange(9) > 5, np.arange(9) > np.arange(7)[:, None]
    assert_close(mmt.attention(Q, K, V, scale=1, threads=2), reference(np.False_, 1))
    assert_close(mmt.attention(np.asfortranarray(Q), K, V, padding), reference(padding))
    assert_close(mmt.attention(Q, K, V, padding, causal=True), reference(padding | future))


@pytest.mark.parametrize(
    "arguments",
    [(Q[0], K[0], V[0]), (Q, K[:1], V[:1]), (Q, K, V[:, :8]), (Q, K, V, np.ones(9, int)), (Q, K, V, [True])],
)
def test_attention_refuses_other_shapes(arguments):
    with pytest.raises(ValueError, match="must be"):
        mmt.attention(*arguments)


def test_nonlocal_blocks():
    path = DATA / "operators/nonlocal.safetensors"
    content = path.read_bytes()
    start = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:start])

    def tensor(name):
        entry = header[name]
        values = content[start:][slice(*entry["data_offsets"])]
        return np.frombuffer(values, {"F16": "<f2", "F32": "<f4"}[entry["dtype"]]).reshape(entry["shape"])

    cases = json.loads(header["__metadata__"]["cases"])
    assert cases
    for name, settings in cases.items():
        block, features = mmt.load_nonlocal(path, prefix=name, **settings), tensor(f"{name}.features")
        assert_close(block(np.asfortranarray(features)), features + tensor(f"{name}.change"))
        with pytest.raises(mmt.Error):
            block(features[:-1])
