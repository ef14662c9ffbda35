"""Attention and the non-local block, on their own."""

import functools
import os
from ctypes import c_size_t, sizeof

import numpy as np

from ._c import CAttentionArgs, c_string, call, library
from ._handles import Options, Sessions, spell_settings
from ._inputs import ArrayLike, Floats, as_array, as_floats

_attention_sessions = functools.lru_cache(maxsize=4)(Sessions)


def attention(
    q: ArrayLike,
    k: ArrayLike,
    v: ArrayLike,
    key_padding_mask: ArrayLike = None,
    causal: bool = False,
    *,
    scale: float | None = None,
    threads: int | None = None,
    backend: str = "auto",
) -> Floats:
    """softmax(scale * q k^T) v in memory linear in the length: (heads, queries, dv).

    q is (heads, queries, d), k (heads, keys, d) and v (heads, keys, dv); `scale` defaults to 1/sqrt(d).
    `key_padding_mask` is bool, (keys,): True hides the key. A query that sees no key gives zeros.
    """
    q, k, v = as_floats("q", q), as_floats("k", k), as_floats("v", v)
    if not (q.ndim == k.ndim == v.ndim == 3 and q.shape[::2] == k.shape[::2] and k.shape[:2] == v.shape[:2]):
        raise ValueError(
            "q, k and v must be (heads, queries, d), (heads, keys, d) and (heads, keys, dv), "
            f"not {q.shape}, {k.shape} and {v.shape}"
        )
    if scale is not None and not np.float32(scale) > 0:
        raise ValueError(f"scale is {scale}, but must be above 0")
    (heads, queries, key_dim), (_, keys, value_dim) = q.shape, v.shape
    args = CAttentionArgs(sizeof(CAttentionArgs), heads, queries, keys, key_dim, value_dim)
    args.q, args.k, args.v = q.ctypes.data, k.ctypes.data, v.ctypes.data
    args.causal, args.scale = causal, scale or 0
    if key_padding_mask is not None:
        mask = np.ascontiguousarray(as_array(key_padding_mask))
        if mask.dtype != bool or mask.shape != (keys,):  # in a mask of numbers, 1 often means the opposite
            raise ValueError(
                f"key_padding_mask must be bool of shape {(keys,)}, with True for a hidden key, "
                f"not {mask.dtype} of shape {mask.shape}"
            )
        args.key_padding_mask = mask.ctypes.data
    out = np.empty((heads, queries, value_dim), np.float32)
    sessions = _attention_sessions(threads, backend)
    with sessions.borrow() as session:
        call("mmt_attention", session, args, out.ctypes.data, out.size)
    return out


class NonLocal:
    """A non-local block, made by `load_nonlocal`. Any number of threads may call it."""

    def __init__(self, path: str | os.PathLike[str], options: Options) -> None:
        self._handle = options.load(self, "mmt_nonlocal_load", c_string(path), library.mmt_nonlocal_free)
        self._sessions = Sessions(options.threads)

    def __call__(self, features: ArrayLike) -> Floats:
        """(C, ...) with one to three axes of time and space, and no batch axis, to the same shape."""
        values = as_floats("features", features)
        out = np.empty_like(values)
        given = (values.ctypes.data, (c_size_t * values.ndim)(*values.shape), values.ndim)
        with self._sessions.borrow() as session:
            call("mmt_nonlocal_run", session, self._handle, *given, out.ctypes.data, out.size)
        return out


def load_nonlocal(
    path: str | os.PathLike[str],
    mode: str | None = None,
    *,
    precision: str = "f32",
    threads: int | None = None,
    backend: str = "auto",
    **settings: object,
) -> NonLocal:
    """Loads a non-local block from a safetensors or torch.save file. Other keywords are settings."""
    return NonLocal(path, Options(spell_settings({"mode": mode, **settings}), precision, threads, backend))
