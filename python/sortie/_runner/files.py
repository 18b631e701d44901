"""The files through which the client and the runner talk. They are stored, so a change must still read the old ones.

The run's `attached` folder holds the inputs:

    settings.json  where the client ran, and where it imports from
    function       the pickle of a map's function
    calls          a pickle of (function or None, args, kwargs) for each call
    offsets        where each of those begins

The run's `returned` folder has a file TASK.RANK for each process, with a record for each call that has ended.
"""

from __future__ import annotations

import os
import struct
from collections.abc import Callable
from enum import IntEnum
from typing import BinaryIO, NamedTuple

SETTINGS = "settings.json"
FUNCTION = "function"
CALLS = "calls"
OFFSETS = "offsets"
# Pure Python packages, for where the cluster has not installed them.
FALLBACK = "fallback.zip"

# The runner ends its output with this, so the client knows that every call has a record.
SOME_FAILED = "sortie: not every call returned a value."

OFFSET = struct.Struct("<Q")
# The kind, the attempt, the call's number and the length of what follows.
_HEADER = struct.Struct("<BIQQ")


class Kind(IntEnum):
    # The writer has not finished this record.
    UNFINISHED = 0
    # A pickle of what the call returned.
    VALUE = 1
    # What `exceptions.pack` makes.
    EXCEPTION = 2
    # A sentence on why the call has neither.
    STOPPED = 3


class Record(NamedTuple):
    kind: Kind
    attempt: int
    call: int
    start: int
    end: int


def format_calls(calls: range) -> str:
    return f"{calls[0]}-{calls[-1]}"


def parse_calls(text: str) -> range:
    first, last = text.split("-")
    return range(int(first), int(last) + 1)


def read_records(file: BinaryIO) -> list[Record]:
    """The whole records. A writer that was killed may have left part of one more."""
    size = file.seek(0, os.SEEK_END)
    records = []
    position = 0
    while position + _HEADER.size <= size:
        file.seek(position)
        kind, attempt, call, length = _HEADER.unpack(file.read(_HEADER.size))
        start = position + _HEADER.size
        position = start + length
        if kind == Kind.UNFINISHED or position > size:
            break
        records.append(Record(Kind(kind), attempt, call, start, position))
    return records


def append_record(file: BinaryIO, kind: Kind, attempt: int, call: int, write: Callable[[BinaryIO], object]) -> None:
    """The content streams into the file, so its header is filled in last. If `write` fails, nothing is added."""
    position = file.tell()
    try:
        file.write(bytes(_HEADER.size))
        write(file)
        end = file.tell()
        file.seek(position)
        file.write(_HEADER.pack(kind, attempt, call, end - position - _HEADER.size))
        file.seek(end)
        file.flush()
    except Exception:
        file.seek(position)
        file.truncate()
        raise
