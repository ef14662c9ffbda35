"""Loading models and running them."""

import contextlib
import dataclasses
import os
import warnings
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_void_p
from typing import Any, TypeAlias

import numpy as np

from ._c import CError, CInput, CLayout, Error, Status, c_string, call, in_range, library
from ._handles import Options, Sessions, absolute, spell_settings
from ._info import Info, Layout, decode, read_info, read_layout
from ._inputs import ArrayLike, Column, Floats, Inputs, Picture, batch_items

OnError: TypeAlias = Callable[[Error], object] | None

# A long batch goes to the library in pieces, which bounds the converted inputs.
ITEMS_A_THREAD = 64


class Model:
    """Made by `load` or `random`. Any number of threads may call it, and it works after a fork."""

    info: Info

    def __init__(self, source: str | int, options: Options, fingerprint: str | None = None) -> None:
        """Unpickling gives the `fingerprint`."""
        self._source = source
        try:
            self._load(options)
        except Error as refusal:
            if fingerprint is None or not self._load_as_pickled_by_0_1(options, fingerprint):
                raise refusal from None
        if fingerprint not in (None, self.info.fingerprint):
            raise Error(
                Status.FORMAT,
                f"{source} has changed since the model was pickled: "
                f"its fingerprint was {fingerprint} and is {self.info.fingerprint}",
            )
        self._exif = "exif" in self.info.settings and self.info.settings["exif"].value == "yes"
        self._sessions = Sessions(options.threads)

    def _load(self, options: Options) -> None:
        if isinstance(self._source, str):
            self._handle = options.load(
                self, "mmt_model_load", c_string(self._source), library.mmt_model_free
            )
        else:
            self._handle = options.load(self, "mmt_model_random", self._source, library.mmt_model_free)
        self._options = options
        self.info = read_info(library.mmt_model_info(self._handle).contents)

    def _load_as_pickled_by_0_1(self, options: Options, fingerprint: str) -> bool:
        """Tries what that release assumed in silence. The fingerprint shows when the model is the same."""
        for names in (), ("activation",), ("text_activation",), ("activation", "text_activation"):
            assumed = {"ignore": "*"} | dict.fromkeys(names, "quick_gelu")
            with contextlib.suppress(Error):
                self._load(dataclasses.replace(options, settings=assumed | options.settings))
                if self.info.fingerprint == fingerprint:
                    return True
        return False

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self._source, self._options, self.info.fingerprint)

    def __repr__(self) -> str:
        return f"<mmt.Model {self.info.family} from {self._source!r}, dim {self.info.dim}>"

    def embed(
        self,
        images: Column = None,
        tokens: Column = None,
        texts: Column = None,
        *,
        truncate: bool = False,
        normalize: bool = False,
        on_error: OnError = None,
    ) -> Floats:
        """One vector an item: float32, (B, dim). Each argument that is given is a sequence of length B.

        `truncate` cuts a text that is too long, and `normalize` scales each vector to length 1. A bad item
        raises Error, unless there is an `on_error`: that is called with it, and the item's row is NaN.
        """
        items = batch_items(images, tokens, texts)
        vectors = self._run(library.mmt_embed, items, self.info.dim, truncate, on_error)
        if normalize:
            library.mmt_normalize(vectors.ctypes.data, *vectors.shape)
        return vectors

    def predict(
        self,
        images: Column = None,
        tokens: Column = None,
        texts: Column = None,
        *,
        truncate: bool = False,
        on_error: OnError = None,
    ) -> Floats:
        """As `embed`, through the model's head: logits, (B, classes), in the order of `info.labels`."""
        if not self.info.classes:  # the library says why
            with self._sessions.borrow() as session:
                call("mmt_predict", session, self._handle, CInput(), 1, None, 0)
        items = batch_items(images, tokens, texts)
        return self._run(library.mmt_predict, items, self.info.classes, truncate, on_error)

    def layout(
        self,
        image: Picture = None,
        tokens: ArrayLike = None,
        text: str | None = None,
        *,
        truncate: bool = False,
    ) -> Layout:
        """Where one item's patches and ids lie in the sequence. The model is not run."""
        inputs = Inputs(self._exif, truncate)
        with self._sessions.borrow() as session:
            return self._layout(session, inputs.make(image, tokens, text))

    def token_states(
        self,
        image: Picture = None,
        tokens: ArrayLike = None,
        text: str | None = None,
        *,
        truncate: bool = False,
    ) -> Floats:
        """The final state of each token of one item: (tokens, width)."""
        inputs = Inputs(self._exif, truncate)
        item = inputs.make(image, tokens, text)
        with self._sessions.borrow() as session:
            layout = self._layout(session, item)
            states = np.empty((layout.tokens, layout.width), np.float32)
            call("mmt_token_states", session, self._handle, item, states.ctypes.data, states.size)
        return states

    def attention_weights(
        self,
        image: Picture = None,
        tokens: ArrayLike = None,
        text: str | None = None,
        *,
        block: int = -1,
        per_head: bool = False,
        truncate: bool = False,
    ) -> Floats:
        """One block's attention, a row a query: the mean, (tokens, tokens), or (heads, tokens, tokens)."""
        inputs = Inputs(self._exif, truncate)
        item = inputs.make(image, tokens, text)
        in_range("block", block, -(2**31), 2**31 - 1)
        with self._sessions.borrow() as session:
            layout = self._layout(session, item)
            square = (layout.tokens, layout.tokens)
            weights = np.empty((layout.heads, *square) if per_head else square, np.float32)
            out = (weights.ctypes.data, weights.size)
            call("mmt_attention_weights", session, self._handle, item, block, per_head, *out)
        return weights

    def token(self, id: int) -> str | None:
        """The vocabulary's spelling of an id, if there is one."""
        spelling = library.mmt_model_token(self._handle, id) if 0 <= id < self.info.vocab_size else None
        return None if spelling is None else decode(spelling)

    def _layout(self, session: c_void_p, item: CInput) -> Layout:
        layout = POINTER(CLayout)()
        call("mmt_input_layout", session, self._handle, item, layout)
        return read_layout(layout.contents)

    def _run(
        self, function: Callable[..., int], items: list[Any], width: int, truncate: bool, on_error: OnError
    ) -> Floats:
        out = np.empty((len(items), width), np.float32)
        with self._sessions.borrow() as session:
            step = ITEMS_A_THREAD * library.mmt_session_threads(session)
            for first in range(0, len(items), step):
                piece = slice(first, first + step)
                for error in self._run_piece(function, session, items[piece], first, truncate, out[piece]):
                    if on_error is None:
                        raise error
                    on_error(error)
        return out

    def _run_piece(
        self,
        function: Callable[..., int],
        session: c_void_p,
        items: list[Any],
        first: int,
        truncate: bool,
        out: Floats,
    ) -> list[Error]:
        """Fills `out` and returns the failures. An item that can't be converted stays empty, so it fails."""
        inputs, count = Inputs(self._exif, truncate), len(items)
        converted, errors = [CInput()] * count, (CError * count)()
        refused: dict[int, Error] = {}
        for i, item in enumerate(items):
            try:
                converted[i] = inputs.make(*item)
            except (TypeError, ValueError, OSError, SyntaxError) as problem:  # the last two are Pillow's
                refused[i] = Error(Status.INPUT, str(problem), first + i)
        failed: dict[int, Error] = {}
        places: Sequence[int] = range(count)
        results = out
        while True:
            pending = (CInput * len(places))(*(converted[place] for place in places))
            status = function(
                session, self._handle, pending, len(places), results.ctypes.data, results.size, errors
            )
            if results is not out:
                out[list(places)] = results
            late = []
            for i, place in enumerate(places if status else ()):
                if errors[i].status == Status.TIMEOUT:
                    late.append(place)
                elif errors[i].status:
                    out[place] = np.nan
                    failed[place] = refused.get(place) or errors[i].exception(first + place)
            if not late:
                return [failed[place] for place in sorted(failed)]
            places, results = late, np.empty((len(late), out.shape[1]), np.float32)


def load(
    path: str | os.PathLike[str],
    heads: int | None = None,
    precision: str = "f32",
    threads: int | None = None,
    backend: str = "auto",
    *,
    towers: str = "both",
    **settings: object,
) -> Model:
    """Loads a Hugging Face style folder, a safetensors file, or a file from torch.save.

    Other keywords are settings, such as `pad_to=32` or `mean=(0.5, 0.5, 0.5)`. `threads` defaults to the CPUs
    that the process may use. `towers` may be "image" or "text", to load one tower of two.
    """
    options = Options(spell_settings({"heads": heads, **settings}), precision, threads, backend, towers)
    model = Model(absolute(path), options)
    if unknown := [name for name, tensor in model.info.tensors.items() if tensor.unknown]:
        warnings.warn(
            f"tensors that are left alone (the setting ignore silences this): {', '.join(unknown):.300}",
            stacklevel=2,
        )
    return model


def random(
    seed: int,
    *,
    precision: str = "f32",
    threads: int | None = None,
    backend: str = "auto",
    **settings: object,
) -> Model:
    """An `mmt` model with seeded weights, for shape checks and timing. Its sizes are settings."""
    options = Options(spell_settings(settings), precision, threads, backend)
    return Model(in_range("seed", seed, 0, 2**64 - 1), options)
