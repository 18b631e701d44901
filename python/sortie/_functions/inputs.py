"""Everything that is attached to a run: the pickled calls, the runner, and the packages that those need."""

from __future__ import annotations

import functools
import io
import json
import os
import re
import sys
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import cloudpickle

from .._runner import files
from .._runner.checkpoints import Call, checkpoint_method
from .errors import NotPicklable

_PACKAGE = Path(__file__).parent.parent
_START = '"$SORTIE_RUN_FOLDER/attached/start.py"'


class Inputs:
    """Pickles the calls into `folder`, one at a time. Calls of `shared` do not each get a copy of it."""

    def __init__(self, folder: Path, calls: Iterable[Call], shared: Callable[..., Any] | None) -> None:
        self.folder = folder
        self.count = 0
        self.name = ""
        self.can_checkpoint = False
        with open(folder / files.FUNCTION, "wb") as file:
            _dump(shared, file, f"The function {name_of(shared)}")
        with open(folder / files.CALLS, "wb") as file, open(folder / files.OFFSETS, "wb") as offsets:
            for function, args, kwargs in calls:
                self.name = self.name or name_of(function)
                self.can_checkpoint = self.can_checkpoint or checkpoint_method(function) is not None
                offsets.write(files.OFFSET.pack(file.tell()))
                subject = f"Call {self.count} of {self.name}" if shared else f"The call of {name_of(function)}"
                _dump((None if function is shared else function, args, kwargs), file, subject)
                self.count += 1

    def attachments(self, warning: str | None, fallback: Mapping[str, bytes]) -> dict[str, str]:
        """Local files, by their path in the `attached` folder. `warning` is the signal that asks for a checkpoint."""
        settings = {"folder": os.getcwd(), "path": _import_path(), "warning": warning}
        (self.folder / files.SETTINGS).write_text(json.dumps(settings), encoding="utf-8")
        (self.folder / files.FALLBACK).write_bytes(_fallback_archive(tuple(fallback.items())))
        runner = _PACKAGE / "_runner"
        attached = {
            **{path.name: path for path in self.folder.iterdir()},
            **dict(sources_of(runner, "_sortie_runner")),
            **dict(sources_of(Path(cloudpickle.__file__).parent, "cloudpickle")),
            "start.py": runner / "start.py",
        }
        return {name: str(path) for name, path in attached.items()}


def command(python: Sequence[str], calls: str) -> str:
    """`calls` is bash text."""
    words = " ".join(_quote(word) for word in python)
    return f"exec {words} {_START} {sys.version_info.major}.{sys.version_info.minor} {calls}"


def is_command(run: object) -> bool:
    return isinstance(run, str) and _START in run


def name_of(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>_") or "call"


def sources_of(package: Path, name: str) -> Iterator[tuple[str, Path]]:
    for path in sorted(package.rglob("*.py")):
        if not path.name.startswith("test_"):
            yield f"{name}/{path.relative_to(package).as_posix()}", path


def _dump(value: object, file: BinaryIO, subject: str) -> None:
    try:
        cloudpickle.dump(value, file)
    except OSError:
        raise
    except Exception as error:
        raise NotPicklable(
            "usage",
            f"{subject} cannot be pickled, so nothing was submitted: {error}",
            "Look at its arguments and at the global variables that it uses. "
            "Make open files, locks and connections inside the function.",
        ) from error


def _quote(word: str) -> str:
    """One word of bash. As in other paths on the cluster, only `~`, `$NAME` and `${NAME}` have a meaning."""
    escaped = re.sub(r'[\\"`]|\$(?![A-Za-z_]|\{[A-Za-z_]\w*\})', r"\\\g<0>", word)
    return '"' + re.sub(r"^~(?=/)", "$HOME", escaped) + '"'


def _import_path() -> list[str]:
    """Where this process imports the user's own modules from. The runner keeps the folders that are in the project."""
    entries = [os.path.realpath(entry) for entry in sys.path if isinstance(entry, str)]
    # An editable install may be found by a hook, and not through sys.path.
    for name, module in list(sys.modules.items()):
        # Asking a lazy module for an attribute would load it.
        file = None if "." in name else getattr(module, "__dict__", {}).get("__file__")
        if isinstance(file, str) and name != "__main__":
            folder = os.path.dirname(file)
            entries.append(os.path.dirname(folder) if os.path.basename(file) == "__init__.py" else folder)
    installed = tuple(os.path.join(os.path.realpath(prefix), "lib", "") for prefix in (sys.prefix, sys.base_prefix))
    real = dict.fromkeys(os.path.realpath(entry) for entry in dict.fromkeys(entries))
    return [entry for entry in real if not entry.startswith(installed)]


@functools.cache
def _fallback_archive(more: tuple[tuple[str, bytes], ...]) -> bytes:
    """A module of the project may well say `import sortie` at its top."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, source in [*((name, path.read_bytes()) for name, path in sources_of(_PACKAGE, "sortie")), *more]:
            archive.writestr(name, source)
    return content.getvalue()
