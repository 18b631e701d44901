"""Making the frozen project importable as the original was on the client."""

from __future__ import annotations

import json
import os
import sys

from . import files


def extend_path(attached: str, client_folder: str, client_path: list[str]) -> None:
    root = _client_root(os.path.dirname(attached)) or client_folder
    copy = os.environ["SORTIE_PROJECT"]
    inside = [os.path.relpath(entry, root) for entry in client_path if os.path.commonpath([entry, root]) == root]
    entries = [os.path.normpath(os.path.join(copy, entry)) for entry in inside]
    # The shipped cloudpickle stays first, since it must be the one that made the pickles.
    sys.path[1:1] = [*entries, os.getcwd()]
    sys.path.append(os.path.join(attached, files.FALLBACK))


def _client_root(run_folder: str) -> str | None:
    """The folder that was shipped. The library chose it, and wrote it into the run's record."""
    with open(os.path.join(run_folder, "job.1.json"), encoding="utf-8") as file:
        workdir = json.load(file)["job"].get("workdir")
    local: str | None = workdir.get("local") if isinstance(workdir, dict) else None
    return local
