"""What the generated types are made of."""

import os
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

T = TypeVar("T")

StrPath = str | os.PathLike[str]

Duration = str | float | timedelta
"""Text with a unit, such as "90s" or "1h30m", or a number of seconds."""

Scalar = str | int | float | bool
"""A single value. It reaches the job as text."""


class Readable(Protocol):
    """An open file, or anything else with `read`."""

    def read(self, size: int, /) -> bytes | str: ...


class Writable(Protocol):
    """An open file, or anything else with `write`. It gets text if it is a text file, and otherwise bytes."""

    def write(self, data: Any, /) -> object: ...


class Record:
    """A result. It prints without the fields that are None."""

    def __repr__(self) -> str:
        fields = [f"{name}={value!r}" for name, value in vars(self).items() if value is not None]
        return f"{type(self).__name__}({', '.join(fields)})"


if TYPE_CHECKING:
    from typing_extensions import Unpack as Unpack
else:

    class Unpack:
        """Python has this only from 3.11 on. When the program runs, `Unpack[Job]` is `Job`."""

        def __class_getitem__(cls, keys):
            return keys
