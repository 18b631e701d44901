"""The thread that follows one run, and settles its futures as their tasks end."""

from __future__ import annotations

import concurrent.futures
import contextlib
import os
import tempfile
import threading
import time
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._errors import SortieError
from . import library
from .futures import Future
from .library import TaskChange
from .outcomes import EndedTask

if TYPE_CHECKING:
    from .._api import Run

# A shared file system may hide a node's writes from the login node for a minute.
_PAUSES_FOR_LATE_FILES = (0.2, 0.5, 1, 2, 4, 8, 15, 15, 15, 15)


class Follower:
    def __init__(self, run: Run, chunks: Mapping[int, range], *, is_sweep: bool, only: int | None = None) -> None:
        """`chunks` are the calls of each task. With `only`, that call alone gets a future."""
        self.run = run
        self.created = time.monotonic()
        self._chunks = chunks
        self._tasks: dict[int, TaskChange] = {}
        self._cancelled_here: set[int] = set()
        self._has_heard = threading.Event()
        self._process: int | None = None
        self.futures: dict[int, Future[Any]] = {
            call: Future(self, f"{run.id}/{call}", task, shares_task=len(calls) > 1)
            if is_sweep
            else Future(self, run.id, None)
            for task, calls in chunks.items()
            for call in calls
            if only in (None, call)
        }

    def start(self) -> list[Future[Any]]:
        futures = list(self.futures.values())
        self.ensure_started()
        return futures

    def ensure_started(self) -> None:
        """A forked process has none of its parent's threads."""
        if self._process != os.getpid():
            self._process = os.getpid()
            # A daemon, since the program may end while its runs carry on.
            threading.Thread(target=self._follow, name=f"sortie {self.run.id}", daemon=True).start()

    def wait(self) -> None:
        for future in list(self.futures.values()):
            with contextlib.suppress(concurrent.futures.CancelledError):
                future.exception()

    def last_heard(self, task: int | None) -> TaskChange | None:
        """Waits for the first report. None if the run could not be followed."""
        if self.futures:
            self.ensure_started()
            self._has_heard.wait()
        return self._tasks.get(task or 0)

    def is_running(self, task: int | None) -> bool:
        heard = list(self._tasks.values()) if task is None else [self._tasks.get(task)]
        return any(each and each.state == "running" for each in heard)

    def cancel_waiting(self) -> None:
        """Cancels the tasks that have not started, by the cluster's word."""
        if not self.futures:
            return
        status = self.run.status()
        states = {task.index: task.state for task in status.tasks or []} or {0: status.state}
        waiting = {task for task, state in states.items() if state == "pending"}
        futures = [future for future in self.futures.values() if (future.task or 0) in waiting]
        self._cancelled_here = waiting
        if len(waiting) == len(states):
            self.run.cancel()
        else:
            library.cancel_tasks(self.run, waiting)
        for future in futures:
            future._mark_cancelled(None)

    def _follow(self) -> None:
        try:
            for changes in library.watch_tasks(self.run):
                self._tasks.update({change.index: change for change in changes})
                self._has_heard.set()
                self._collect([change for change in changes if change.done and self._open_calls(change.index)])
                if all(future.done() for future in reversed(self.futures.values())):
                    return
            raise SortieError("cluster_error", f"The record of {self.run.id} is damaged: {self.run.snapshot.reason}")
        except BaseException as error:
            for future in self.futures.values():
                future._settle(_lost_track_error(future.id, error))
        finally:
            # A large result is then freed as soon as its future is.
            self.futures = {}
            self._has_heard.set()

    def _open_calls(self, task: int) -> list[int]:
        calls = self._chunks.get(task, ())
        return [call for call in calls if call in self.futures and not self.futures[call].done()]

    def _collect(self, tasks: list[TaskChange]) -> None:
        for pause in (*_PAUSES_FOR_LATE_FILES, None):
            tasks = self._fetch_and_settle(tasks, may_wait=pause is not None) if tasks else []
            if not tasks or pause is None:
                return
            time.sleep(pause)

    def _fetch_and_settle(self, tasks: list[TaskChange], *, may_wait: bool) -> list[TaskChange]:
        """Returns the tasks whose files have yet to show."""
        late = []
        with tempfile.TemporaryDirectory(prefix="sortie-") as folder:
            library.fetch_returned(self.run, tasks=[task.index for task in tasks], to=folder)
            for task in tasks:
                ended = EndedTask(self.run.id, task, self._chunks[task.index], Path(folder))
                if may_wait and ended.is_awaiting_files():
                    late.append(task)
                    continue
                for call in self._open_calls(task.index):
                    future = self.futures[call]
                    if task.state == "cancelled" and task.index in self._cancelled_here:
                        future._mark_cancelled(task.reason)
                    else:
                        future._settle(ended.outcome(call, future.id))
        return late


def _lost_track_error(id: str, cause: BaseException) -> SortieError:
    error = SortieError(
        cause.code if isinstance(cause, SortieError) else "internal",
        f"Could not get the result of {id}: {cause}",
        f"This has not stopped the run. To try again: sortie.future({id!r})",
    )
    error.__cause__ = cause
    return error
