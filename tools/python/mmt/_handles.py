"""Making and freeing what the library owns: models, blocks and sessions."""

import json
import os
import weakref
from collections.abc import Callable, Iterable, Mapping
from ctypes import c_void_p, sizeof
from dataclasses import dataclass

from ._c import CLoadOptions, CSessionOptions, CSetting, c_string, call, in_range, library

TOWERS = ("both", "image", "text")
PATH_SETTINGS = ("vocabulary", "vocab_file", "labels_file", "head_file")
SECONDS_A_CALL = 0.4  # Python handles Ctrl-C only between calls


def absolute(path: str | os.PathLike[str]) -> str:
    """So that a pickle finds it again from another folder. Links and ".." are left for the system."""
    name = os.fsdecode(path)
    return name if not name or os.path.isabs(name) else os.path.join(os.getcwd(), name)


def _spell(name: str, value: object) -> str:
    """A setting's value as the C API takes it."""
    if isinstance(value, os.PathLike) or (isinstance(value, str) and name in PATH_SETTINGS):
        return absolute(value)
    if isinstance(value, str):
        return value
    if name == "ignore" and isinstance(value, Iterable):
        return ",".join(value)
    if isinstance(value, Mapping):
        value = {str(key): each for key, each in value.items()}
    return json.dumps(value, default=_plain)


def _plain(value: object) -> object:
    if not hasattr(value, "tolist"):
        raise TypeError(f"a setting can't be a {type(value).__name__}")
    return value.tolist()


def spell_settings(settings: Mapping[str, object]) -> dict[str, str]:
    if settings.get("pad_to", 0) is None:
        raise ValueError('pad_to=None is ambiguous: say pad_to="none" for no padding, or leave it out')
    return {name: _spell(name, value) for name, value in settings.items() if value is not None}


def _thread_count(threads: int | None) -> int:
    return in_range("threads", threads or 0, 0, 2**31)


def _free_with(owner: object, free: Callable[..., None], what: object) -> None:
    # Not at exit, when a daemon thread may still be inside a call.
    weakref.finalize(owner, free, what).atexit = False


@dataclass(frozen=True)
class Options:
    settings: dict[str, str]
    precision: str
    threads: int | None
    backend: str
    towers: str = "both"

    def load(self, owner: object, function: str, source: bytes | int, free: Callable[..., None]) -> c_void_p:
        """The handle that `function` makes of `source`. It lives as long as `owner`."""
        if self.towers not in TOWERS:
            raise ValueError(f"towers is {self.towers!r}, but must be one of {', '.join(TOWERS)}")
        settings = [CSetting(c_string(name), c_string(value)) for name, value in self.settings.items()]
        options = CLoadOptions(
            struct_size=sizeof(CLoadOptions),
            settings=(CSetting * len(settings))(*settings),
            setting_count=len(settings),
            precision=c_string(self.precision),
            backend=c_string(self.backend),
            threads=_thread_count(self.threads),
            towers=TOWERS.index(self.towers),
            fingerprint=True,
        )
        handle = c_void_p()
        call(function, source, options, handle)
        _free_with(owner, free, handle)
        return handle


def _free_sessions(sessions: list[c_void_p]) -> None:
    for session in sessions:
        library.mmt_session_free(session)


class Sessions:
    """Lends each concurrent caller a session of its own.

    There is no lock to inherit across a fork, and a session that is in use at that moment is not on the list,
    so the child never sees it.
    """

    def __init__(self, threads: int | None, backend: str = "auto") -> None:
        self._options = CSessionOptions(
            sizeof(CSessionOptions), _thread_count(threads), c_string(backend), SECONDS_A_CALL
        )
        self._idle: list[c_void_p] = []
        _free_with(self, _free_sessions, self._idle)

    def borrow(self) -> "Loan":
        try:
            session = self._idle.pop()
        except IndexError:
            session = c_void_p()
        if not session:
            call("mmt_session_create", self._options, session)
        return Loan(session, self._idle)


class Loan:
    """A session for the length of a `with` block. contextlib's way would cost several times as much."""

    def __init__(self, session: c_void_p, idle: list[c_void_p]) -> None:
        self._session, self._idle = session, idle

    def __enter__(self) -> c_void_p:
        return self._session

    def __exit__(self, *exception: object) -> None:
        self._idle.append(self._session)
