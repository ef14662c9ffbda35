"""mmt.h as ctypes sees it. ctypes releases the GIL for the length of each call."""

import ctypes
import enum
import os
from ctypes import POINTER, Structure, c_bool, c_char, c_char_p, c_float, c_int, c_int32, c_size_t, c_uint64
from ctypes import c_void_p as pointer
from typing import Any


class Status(enum.IntEnum):
    """mmt_status: the kind of an error."""

    ARGUMENT = 1
    RESOURCES = 2
    FILE = 3
    FORMAT = 4
    UNSUPPORTED = 5
    SETTING = 6
    INPUT = 7
    LIMIT = 8
    TIMEOUT = 9


class Error(Exception):
    """A failure, with the library's message. `index` is the item's place, if one item of a batch failed."""

    def __init__(self, status: Status, message: str, index: int | None = None) -> None:
        super().__init__(status, message, index)
        self.status, self.message, self.index = status, message, index

    def __str__(self) -> str:
        return self.message if self.index is None else f"item {self.index}: {self.message}"


def _fields(kind: Any, names: str) -> list[tuple[str, Any]]:  # noqa: ANN401
    return [(name, kind) for name in names.split()]


class CError(Structure):
    _fields_ = [("status", c_int), ("message", c_char * 508)]

    def exception(self, index: int | None = None) -> Error:
        return Error(Status(self.status), self.message.decode(), index)


class CSetting(Structure):
    _fields_ = _fields(c_char_p, "name value")


class CLoadOptions(Structure):
    _fields_ = [
        ("struct_size", c_size_t),
        ("settings", POINTER(CSetting)),
        ("setting_count", c_size_t),
        *_fields(c_char_p, "precision backend"),
        ("threads", c_size_t),
        ("towers", c_int),
        ("fingerprint", c_bool),
    ]


class CTensorInfo(Structure):
    _fields_ = [
        *_fields(c_char_p, "name dtype"),
        ("rank", c_size_t),
        ("shape", c_size_t * 8),
        ("unknown", c_bool),
    ]


class CSettingInfo(Structure):
    _fields_ = _fields(c_char_p, "name value origin")


class CInfo(Structure):
    _fields_ = [
        *_fields(c_char_p, "family precision backend"),
        *_fields(c_size_t, "dim depth heads vocab_size max_tokens"),
        *_fields(c_size_t, "channels image_height image_width parameters"),
        ("one_modality", c_bool),
        ("classes", c_size_t),
        ("labels", POINTER(c_char_p)),
        ("scoring", c_int),
        ("fingerprint", c_uint64),
        ("tensors", POINTER(CTensorInfo)),
        ("tensor_count", c_size_t),
        ("settings", POINTER(CSettingInfo)),
        ("setting_count", c_size_t),
        ("kernels", c_char_p),
    ]


IMAGE_FILE, IMAGE_BYTES, IMAGE_PIXELS, IMAGE_FLOATS = 1, 2, 3, 4
TEXT_IDS, TEXT_UTF8, TEXT_TOKEN_FILE, TEXT_TOKEN_BYTES = 1, 2, 3, 4


class CImage(Structure):
    _fields_ = [("kind", c_int), ("data", c_char_p), *_fields(c_size_t, "size width height channels stride")]


class CText(Structure):
    _fields_ = [("kind", c_int), ("data", c_char_p), ("size", c_size_t), ("truncate", c_bool)]


class CInput(Structure):
    _fields_ = [("image", CImage), ("text", CText)]


class CSessionOptions(Structure):
    _fields_ = [
        *_fields(c_size_t, "struct_size threads"),
        ("backend", c_char_p),
        ("max_seconds", ctypes.c_double),
    ]


class CLayout(Structure):
    _fields_ = [
        *_fields(c_size_t, "tokens width depth heads pooled"),
        *_fields(c_size_t, "first_patch grid_height grid_width first_id id_count"),
        ("ids", POINTER(c_int32)),
        ("window", c_float * 4),
    ]


class CAttentionArgs(Structure):
    _fields_ = [
        *_fields(c_size_t, "struct_size heads queries keys key_dim value_dim"),
        *_fields(pointer, "q k v key_padding_mask"),
        ("causal", c_bool),
        ("scale", c_float),
    ]


_ERROR, _HANDLE, _INPUT = POINTER(CError), POINTER(pointer), POINTER(CInput)
_LOAD = [POINTER(CLoadOptions), _HANDLE, _ERROR]  # how a load ends: options, the result, an error
_OUT = [pointer, c_size_t, _ERROR]  # how a computation ends: floats, their capacity, an error
_PROTOTYPES: dict[str, list[Any]] = {  # the result, then the arguments
    "mmt_version": [c_char_p],
    "mmt_model_load": [c_int, c_char_p, *_LOAD],
    "mmt_model_random": [c_int, c_uint64, *_LOAD],
    "mmt_model_free": [None, pointer],
    "mmt_model_info": [POINTER(CInfo), pointer],
    "mmt_model_token": [c_char_p, pointer, c_int32],
    "mmt_session_create": [c_int, POINTER(CSessionOptions), _HANDLE, _ERROR],
    "mmt_session_free": [None, pointer],
    "mmt_session_threads": [c_size_t, pointer],
    "mmt_embed": [c_int, pointer, pointer, _INPUT, c_size_t, *_OUT],
    "mmt_predict": [c_int, pointer, pointer, _INPUT, c_size_t, *_OUT],
    "mmt_normalize": [None, pointer, c_size_t, c_size_t],
    "mmt_input_layout": [c_int, pointer, pointer, _INPUT, POINTER(POINTER(CLayout)), _ERROR],
    "mmt_token_states": [c_int, pointer, pointer, _INPUT, *_OUT],
    "mmt_attention_weights": [c_int, pointer, pointer, _INPUT, c_int, c_bool, *_OUT],
    "mmt_attention": [c_int, pointer, POINTER(CAttentionArgs), *_OUT],
    "mmt_nonlocal_load": [c_int, c_char_p, *_LOAD],
    "mmt_nonlocal_free": [None, pointer],
    "mmt_nonlocal_run": [c_int, pointer, pointer, pointer, POINTER(c_size_t), c_size_t, *_OUT],
}

library = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libmmt.so"))
for _name, (_result, *_arguments) in _PROTOTYPES.items():
    _function = getattr(library, _name)
    _function.restype, _function.argtypes = _result, _arguments


def call(name: str, *arguments: object) -> None:
    """Calls a function whose last argument is an mmt_error, and raises that error."""
    error = CError()
    if getattr(library, name)(*arguments, error):
        raise error.exception()


def c_string(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r:.80} has a NUL character")
    return encoded


def in_range(name: str, value: int, least: int, most: int) -> int:
    """ctypes would wrap an integer that does not fit."""
    if not least <= value <= most:
        raise ValueError(f"{name} is {value}, but must be from {least} to {most}")
    return value
