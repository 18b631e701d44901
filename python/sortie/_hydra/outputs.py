"""Where a multirun's output folders are, here and on the cluster, and bringing them back."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path

from .._api import Run

_IGNORE_ALL = "# Made by sortie: keeps these outputs out of git and out of the next upload.\n*\n"


class Outputs:
    def __init__(self, sweep_dir: str) -> None:
        self.local = Path(os.path.abspath(sweep_dir))
        here = Path.cwd()
        # A path outside the current folder is this machine's, and means nothing on the cluster.
        self.remote = str(self.local.relative_to(here) if here in self.local.parents else f"multirun/{self.local.name}")
        self._elsewhere: dict[str, Path] = {}

    def prepare(self) -> None:
        self.local.mkdir(parents=True, exist_ok=True)
        # A folder that holds anything else is the user's.
        if set(os.listdir(self.local)) <= {"multirun.yaml"} and self.local != Path.cwd():
            (self.local / ".gitignore").write_text(_IGNORE_ALL, encoding="utf-8")

    def place(self, subdir: str, number: int) -> tuple[Path, str]:
        """A job's folder here, and its path within the sweep's folder on the cluster."""
        folder = Path(os.path.abspath(self.local / subdir))
        if folder.is_relative_to(self.local):
            return folder, str(folder.relative_to(self.local))
        self._elsewhere[f"job-{number}"] = folder
        return folder, f"job-{number}"

    def fetch(self, run: Run) -> int:
        """Returns how many files the jobs have made outside their output folders."""
        # With `folder: separate`, each task's files are under a folder of its own.
        pattern = re.compile(rf"(?:task-\d+/)?{re.escape(self.remote)}/(.+)", re.DOTALL)
        made = run.files()
        inside = [file for file in made if pattern.fullmatch(file.path)]
        if inside:
            with tempfile.TemporaryDirectory(dir=self.local, prefix=".sortie-") as staging:
                for file in run.pull(paths=[self.remote], to=staging).files:
                    if found := pattern.fullmatch(file.path):
                        self._move(Path(staging, file.path), found[1])
        return len(made) - len(inside)

    def _move(self, source: Path, inner_path: str) -> None:
        top, _, rest = inner_path.partition("/")
        target = self._elsewhere[top] / rest if top in self._elsewhere else self.local / inner_path
        target.parent.mkdir(parents=True, exist_ok=True)
        target.unlink(missing_ok=True)
        shutil.move(source, target)
