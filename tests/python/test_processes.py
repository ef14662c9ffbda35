"""Threads, fork and pickles."""

import multiprocessing
import pickle
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import mmt
import pytest
from known import GOLDEN, IDS, PICTURE, VECTORS, assert_close


def check(model, case=1, count=9):
    assert_close(model.embed([PICTURE] * count, [IDS[case]] * count), [VECTORS[case]] * count)


def test_threads_share_a_model(fused):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: check(fused, i % len(IDS)), range(60)))


@pytest.mark.filterwarnings("error::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("backend", ["auto", "blas"])
def test_fork_while_another_thread_is_in_a_call(backend):
    model = mmt.load(GOLDEN / "fused.safetensors", threads=2, backend=backend)
    done = threading.Event()

    def keep_busy():
        while not done.is_set():
            check(model, count=100)

    busy = threading.Thread(target=keep_busy)
    busy.start()
    try:
        for _ in range(10):
            check(model)
            child = multiprocessing.get_context("fork").Process(target=check, args=(model,))
            child.start()
            child.join(60)
            child.kill()
            assert child.exitcode == 0
    finally:
        done.set()
        busy.join()


def test_a_pickle_is_the_path_options_and_fingerprint(tmp_path, monkeypatch):
    path = tmp_path / "model.safetensors"
    shutil.copyfile(GOLDEN / "fused.safetensors", path)
    monkeypatch.chdir(tmp_path)
    model = mmt.load(path.name, backend="generic", labels=list("abcde"))
    saved = pickle.dumps(model)
    assert len(saved) < 1000
    monkeypatch.chdir("/")
    assert pickle.loads(saved).info == model.info
    check(pickle.loads(saved))

    content = bytearray(path.read_bytes())
    content[-4] ^= 1
    path.write_bytes(content)
    with pytest.raises(mmt.Error, match="has changed"):
        pickle.loads(saved)
    with pytest.raises(mmt.Error, match="has changed"):
        pickle.loads(pickle.dumps(model))
    check(model)


def test_an_error_crosses_processes():
    error = pickle.loads(pickle.dumps(mmt.Error(mmt.Status.INPUT, "bad", 3)))
    assert (error.status, str(error)) == (mmt.Status.INPUT, "item 3: bad")


def test_a_long_batch_returns_to_the_interpreter_between_items(monkeypatch):
    """Ctrl-C is handled between calls, so with no time for a call each takes one item."""
    monkeypatch.setattr(mmt._handles, "SECONDS_A_CALL", 1e-12)
    model, calls, errors = mmt.load(GOLDEN / "fused.safetensors", threads=1), [], []
    real = mmt._c.library.mmt_embed
    monkeypatch.setattr(mmt._c.library, "mmt_embed", lambda *given: calls.append(given[3]) or real(*given))
    vectors = model.embed([PICTURE, "absent.png", PICTURE], [IDS[0], IDS[0], IDS[1]], on_error=errors.append)
    assert calls == [3, 2, 1] and [error.index for error in errors] == [1]
    assert_close(vectors[[0, 2]], VECTORS[:2])
