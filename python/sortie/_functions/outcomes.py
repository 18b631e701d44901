"""From a task's state and its returned files to what each of its calls gave."""

from __future__ import annotations

import contextlib
import functools
import io
import pickle
import sys
from pathlib import Path
from typing import Any

from .._runner import exceptions, files
from .._runner.files import Kind, Record
from .errors import RemoteError, RemoteTraceback, run_error
from .library import TaskChange

# A value for each rank, or the error.
Outcome = list[Any] | BaseException


class EndedTask:
    def __init__(self, run_id: str, task: TaskChange, calls: range, folder: Path) -> None:
        self._run_id = run_id
        self._task = task
        self._calls = calls
        self._paths = [folder / f"{task.index}.{rank}" for rank in range(task.ranks)]
        self._records = [self._read_records(path) for path in self._paths]

    def is_awaiting_files(self) -> bool:
        """Whether the runner has written more than has come. A shared file system can show it late."""
        if self._task.state == "completed":
            return any(len(records) < len(self._calls) for records in self._records)
        has_finished = any(files.SOME_FAILED in line for line in self._task.last_lines or [])
        return has_finished and len(self._records[self._task.failed_rank or 0]) < len(self._calls)

    def outcome(self, call: int, subject: str) -> Outcome:
        records = [each.get(call) for each in self._records]
        values = [record for record in records if record and record.kind == Kind.VALUE]
        # Of a lone call, the task's end says more: a process that it started may have been killed for memory.
        if len(values) == len(records) and (self._task.state == "completed" or len(self._calls) > 1):
            try:
                return [self._load_value(rank, record) for rank, record in enumerate(values)]
            except Exception as error:
                return error
        ranks = [self._task.failed_rank or 0, *range(len(records))]
        for rank in ranks:
            if (record := records[rank]) and record.kind != Kind.VALUE:
                return self._recorded_error(rank, record, subject)
        return self._stopped_error(subject)

    def _read_records(self, path: Path) -> dict[int, Record]:
        with contextlib.suppress(FileNotFoundError), open(path, "rb") as file:
            return {record.call: record for record in files.read_records(file) if self._is_current(record)}
        return {}

    def _is_current(self, record: Record) -> bool:
        """A new attempt makes a chunk's failed calls again. It may have ended before it got that far."""
        return record.attempt >= self._task.attempt or record.kind == Kind.VALUE

    def _load_value(self, rank: int, record: Record) -> Any:
        with open(self._paths[rank], "rb") as file:
            file.seek(record.start)
            return _Unpickler(file).load()

    def _recorded_error(self, rank: int, record: Record, subject: str) -> BaseException:
        with open(self._paths[rank], "rb") as file:
            file.seek(record.start)
            content = file.read(record.end - record.start)
        if record.kind == Kind.STOPPED:
            return self._stopped_error(subject, content.decode())
        place = f"{subject}, rank {rank}" if self._task.ranks > 1 else subject
        error = _load_exception(exceptions.Packed(*pickle.loads(content)), place)
        if self._task.state == "failed" or len(self._calls) > 1:
            return error
        # The exception is only how the function noticed, say, that a worker of its own was killed.
        stopped = self._stopped_error(subject)
        stopped.__cause__ = error
        return stopped

    def _stopped_error(self, subject: str, own_reason: str | None = None) -> BaseException:
        task = self._task
        logs = f"sortie logs {self._run_id}" + (f" --task {task.index}" if subject != self._run_id else "")
        hint = " ".join(task.hints or []) or f"Its output: {logs}"
        if task.state == "completed":
            return run_error(subject, task.state, "Its result is missing or cut short on the cluster.", hint)
        if own_reason:
            reason = own_reason if task.state == "failed" else f"{own_reason} {task.reason or ''}".strip()
            return run_error(subject, task.state, reason, hint)
        lines = "".join(f"\n  {line}" for line in task.last_lines or [])
        return run_error(subject, task.state, task.reason, hint, lines and f"\nThe end of its output:{lines}")


def _load_exception(packed: exceptions.Packed, place: str) -> BaseException:
    try:
        error = exceptions.rebuild(packed, lambda content: _Unpickler(io.BytesIO(content)).load())
    except Exception:
        error = RemoteError(packed.summary)
    # A frozen dataclass would refuse plain assignment.
    object.__setattr__(error, "__cause__", RemoteTraceback(f"in {place}\n{packed.traceback.rstrip()}"))
    return error


class _Unpickler(pickle.Unpickler):
    """cloudpickle would overwrite the methods of a class from `__main__` with copies that see old global variables."""

    def find_class(self, module: str, name: str) -> Any:
        found = super().find_class(module, name)
        if not module.startswith("cloudpickle") or name != "_class_setstate":
            return found
        return lambda cls, state: cls if _is_defined_here(cls) else found(cls, state)


def _is_defined_here(cls: type) -> bool:
    module: object = sys.modules.get(cls.__module__)
    return functools.reduce(lambda owner, name: getattr(owner, name, None), cls.__qualname__.split("."), module) is cls
