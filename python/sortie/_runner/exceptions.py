"""Carrying an exception from the cluster to the client, also one that pickle alone cannot rebuild."""

from __future__ import annotations

import pickle
import traceback
from collections.abc import Callable
from typing import Any, NamedTuple

import cloudpickle


class Packed(NamedTuple):
    # `ValueError: too large`
    summary: str
    traceback: str
    # A pickle of the exception, or of its type, args and attributes. Empty if even its type cannot be pickled.
    content: bytes


def pack(error: BaseException, advice: str = "") -> bytes:
    summary = "".join(traceback.format_exception_only(error)).strip()
    text = "".join(traceback.format_exception(error)) + advice
    return pickle.dumps((summary, text, _pickle_whole(error) or _pickle_parts(error)))


def rebuild(packed: Packed, loads: Callable[[bytes], Any]) -> BaseException:
    content = loads(packed.content)
    if isinstance(content, BaseException):
        return content
    error_type, args, attributes = content
    error: BaseException = error_type.__new__(error_type)
    error.args = args
    vars(error).update(attributes)
    return error


def _pickle_whole(error: BaseException) -> bytes:
    """pickle calls the type with the exception's `args`, which fails or garbles it if __init__ takes something else."""
    try:
        content: bytes = cloudpickle.dumps(error)
        copy = pickle.loads(content)
        return content if type(copy) is type(error) and str(copy) == str(error) else b""
    except Exception:
        return b""


def _pickle_parts(error: BaseException) -> bytes:
    try:
        args = tuple(_picklable(value) for value in error.args)
        attributes = {name: _picklable(value) for name, value in vars(error).items()}
        content: bytes = cloudpickle.dumps((type(error), args, attributes))
        return content
    except Exception:
        return b""


def _picklable(value: object) -> object:
    try:
        pickle.loads(cloudpickle.dumps(value))
        return value
    except Exception:
        return repr(value)
