"""The future of one call, and the results of a `map`."""

from __future__ import annotations

import concurrent.futures
import contextlib
import threading
import time
from collections.abc import Iterator, Sequence
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, TypeVar

from .._call import POLL_SECONDS
from .._errors import SortieError
from .errors import RunCancelled, run_error

if TYPE_CHECKING:
    from .._api import Run
    from .follower import Follower
    from .outcomes import Outcome

T = TypeVar("T")


class Future(concurrent.futures.Future[T]):
    """A call on the cluster. Unlike other futures, it can be cancelled while it runs."""

    id: str
    """For `sortie.future`. It is the run's id, followed by `/N` for call N of a map."""
    run: Run
    task: int | None
    """For a call of a map: the task of the sweep that makes it."""

    def __init__(self, follower: Follower, id: str, task: int | None, *, shares_task: bool = False) -> None:
        super().__init__()
        self.id = id
        self.run = follower.run
        self.task = task
        self._follower = follower
        self._shares_task = shares_task
        self._values: list[Any] = []
        self._cancellation: str | None = None
        # The follower hears of a cancel before `cancel` has returned.
        self._settling = threading.RLock()

    def running(self) -> bool:
        return not self.done() and self._follower.is_running(self.task)

    def cancel(self) -> bool:
        """Cancels the call's run or task. Returns False if the call has ended, or shares its task with other calls."""
        # A done callback holds its own future's lock, and two of them may cancel each other's.
        if self.done() or self._shares_task:
            return self.cancelled()
        with self._settling:
            if self.done():
                return self.cancelled()
            status = self.run.cancel(task=self.task)
            if self.task is None and status.done and status.state != "cancelled":
                return False
            return self._mark_cancelled(status.reason if self.task is None else None)

    def result(self, timeout: float | None = None) -> T:
        """What the call returned. With several ranks, that of rank 0."""
        self.exception(timeout)
        return super().result()

    def results(self, timeout: float | None = None) -> list[T]:
        """What the call returned in each rank."""
        first = self.result(timeout)
        return [first, *self._values[1:]]

    def exception(self, timeout: float | None = None) -> BaseException | None:
        if not self.done():
            self._follower.ensure_started()
        try:
            return self._wait_for_exception(timeout)
        except concurrent.futures.CancelledError:
            raise run_error(self.id, "cancelled", self._cancellation, None) from None

    def _wait_for_exception(self, timeout: float | None) -> BaseException | None:
        """The main thread wakes now and then, or it would miss a Ctrl-C that comes just as it begins to wait."""
        deadline = None if timeout is None else time.monotonic() + timeout
        is_main_thread = threading.current_thread() is threading.main_thread()
        while is_main_thread and (deadline is None or time.monotonic() + POLL_SECONDS < deadline):
            with contextlib.suppress(concurrent.futures.TimeoutError):
                return super().exception(POLL_SECONDS)
        return super().exception(None if deadline is None else deadline - time.monotonic())

    def __repr__(self) -> str:
        return f"<sortie.Future {self.id} {self._describe_state()}>"

    def _describe_state(self) -> str:
        if not self.done():
            return "running" if self.running() else "pending"
        if self.cancelled():
            return "cancelled"
        error = self.exception()
        return f"returned {type(self.result()).__name__}" if error is None else f"raised {type(error).__name__}"

    def _mark_cancelled(self, reason: str | None) -> bool:
        with self._settling:
            if not self.done():
                self._cancellation = reason
                super().cancel()
                # This is what wakes `wait` and `as_completed`.
                self.set_running_or_notify_cancel()
            return self.cancelled()

    def _settle(self, outcome: Outcome) -> None:
        with self._settling:
            if self.done():
                return
            if isinstance(outcome, BaseException):
                self.set_exception(outcome)
            else:
                self._values = outcome
                self.set_result(outcome[0])


def as_completed(futures: Sequence[Future[T]]) -> Iterator[concurrent.futures.Future[T]]:
    """Unlike the standard library's, it never misses a Ctrl-C that comes just as it begins to wait."""
    ended: SimpleQueue[concurrent.futures.Future[T]] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left = len(futures)
    while left > 0:
        with contextlib.suppress(Empty):
            yield ended.get(timeout=POLL_SECONDS)
            left -= 1


class MapResults(Iterator[T]):
    """The results in order. After a call's exception, the next item is the next call's. Leaving it cancels nothing."""

    futures: Sequence[Future[T]]
    """One for each call."""

    def __init__(self, futures: Sequence[Future[T]], timeout: float | None = None) -> None:
        self.futures = futures
        self._next = 0
        self._deadline = None if timeout is None else time.monotonic() + timeout

    @property
    def run(self) -> Run:
        if not self.futures:
            raise SortieError("usage", "This map had no calls, so it has no run.")
        return self.futures[0].run

    @property
    def id(self) -> str:
        """The sweep's id. `sortie.future` takes it, and then gives the list of all results."""
        return self.run.id

    def cancel(self) -> None:
        """Cancels the sweep. Calls that have ended keep their results, and the others raise `RunCancelled`."""
        if self.futures:
            self.run.cancel()

    def __next__(self) -> T:
        if self._next == len(self.futures):
            raise StopIteration
        future = self.futures[self._next]
        # After a timeout or Ctrl-C, the same call is still the next one.
        try:
            error = future.exception(None if self._deadline is None else self._deadline - time.monotonic())
        except RunCancelled as cancellation:
            error = cancellation
        self._next += 1
        if isinstance(error, StopIteration):
            raise RuntimeError(f"{future.id} raised StopIteration, which would end this loop early.") from error
        return future.result()

    def __repr__(self) -> str:
        ended = sum(future.done() for future in self.futures)
        return f"<sortie.MapResults {self.id if self.futures else 'empty'}: {ended} of {len(self.futures)} done>"
