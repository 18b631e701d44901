"""Files as the child reads and writes them: in chunks of base64."""

import base64
import codecs
import io
import os
import sys
from collections.abc import Callable
from typing import Any

CHUNK_BYTES = 1 << 19


def reader(file: Any) -> Callable[[], str]:
    """An empty chunk is the end."""
    # `read1` returns what a pipe has now, where `read` would wait for a whole chunk.
    read = getattr(file, "read1", file.read)
    if file is sys.__stdin__ or file is getattr(sys.__stdin__, "buffer", None):
        read = _read_stdin

    def read_chunk() -> str:
        chunk = read(CHUNK_BYTES)
        return base64.b64encode(chunk.encode() if isinstance(chunk, str) else chunk).decode()

    return read_chunk


def _read_stdin(size: int) -> bytes:
    """Python aborts at its exit if a thread still waits in `sys.stdin`."""
    return os.read(0, size)


def writer(file: Any) -> Callable[[str], None]:
    is_text = isinstance(file, io.TextIOBase) or isinstance(getattr(file, "encoding", None), str)
    # A chunk may end in the middle of a character.
    decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def write_chunk(encoded: str) -> None:
        chunk = base64.b64decode(encoded)
        if is_text:
            file.write(decoder.decode(chunk))
        elif isinstance(file, io.RawIOBase):
            while chunk:
                chunk = chunk[file.write(chunk) or 0 :]
        else:
            file.write(chunk)
        if hasattr(file, "flush"):
            file.flush()

    return write_chunk
