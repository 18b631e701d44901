from __future__ import annotations

import concurrent.futures
import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from submitit.core import core, utils

if TYPE_CHECKING:
    from .._functions.futures import Future
    from .._functions.library import TaskChange

R = TypeVar("R", covariant=True)

# sortie's states that sacct spells differently.
_SLURM_STATES = {"node_failed": "NODE_FAIL"}


class SortieJob(core.Job[R]):
    """A view of a future. `job_id` is the run's id, followed by `_N` for task N of an array."""

    def __init__(self, folder: Path | str, job_id: str, tasks: Sequence[int] = (0,)) -> None:
        self._known_future: Future[Any] | None = None
        self._known_submission: utils.DelayedSubmission | None = None
        super().__init__(folder, job_id, tasks)

    def _adopt(self, future: Future[Any], submission: utils.DelayedSubmission) -> None:
        for job in (self, *self._sub_jobs):
            assert isinstance(job, SortieJob)
            job._known_future = future
            job._known_submission = submission

    @property
    def future(self) -> Future[Any]:
        """sortie's own future, with the run as `future.run`."""
        if self._known_future is None:
            from .._functions.resume import future

            run_id, _, task = self.job_id.rpartition("_")
            self._known_future = future(f"{run_id}/{task}" if run_id and task.isdecimal() else self.job_id)
        return self._known_future

    def submission(self) -> utils.DelayedSubmission:
        if self._known_submission is None:
            raise RuntimeError(f"Only the process that submitted {self.job_id} has its submission.")
        return self._known_submission

    def done(self, force_check: bool = False) -> bool:
        return self.future.done()

    def wait(self) -> None:
        with contextlib.suppress(concurrent.futures.CancelledError):
            self.future.exception()

    def cancel(self, check: bool = True) -> None:
        try:
            self.future.cancel()
        except Exception:
            if check:
                raise

    @property
    def state(self) -> str:
        future = self.future
        task = self._task()
        if not future.done():
            return "PENDING" if task and task.state == "pending" else "RUNNING"
        state = "cancelled" if future.cancelled() else (task.state if task else "unknown")
        return _SLURM_STATES.get(state, state.upper())

    def get_info(self, mode: str = "force") -> dict[str, str]:
        nodes = self.future.run.snapshot.nodes if self.future.task is None else []
        return {"JobID": self.job_id, "State": self.state, "NodeList": ",".join(nodes)}

    def exception(self) -> utils.UncompletedJobError | None:
        from .._functions.errors import RemoteTraceback

        try:
            cause = self.future.exception()
        except concurrent.futures.CancelledError as cancellation:
            cause = cancellation
        if cause is None:
            return None
        if isinstance(cause.__cause__, RemoteTraceback):
            error: utils.UncompletedJobError = utils.FailedJobError(
                f"Job (task={self.task_id}) failed during processing with trace:\n{cause.__cause__}"
            )
        else:
            error = utils.UncompletedJobError(f"Job {self.job_id} has not produced any output: {cause}")
        error.__cause__ = cause
        return error

    def results(self) -> list[R]:
        if error := self.exception():
            raise error
        values = self.future.results()
        return values if self._sub_jobs else [values[self.task_id or 0]]

    def _get_logs_string(self, name: str) -> str | None:
        """Both streams are in one log. It is also saved at `paths.stdout` and `paths.stderr`."""
        future = self.future
        task = self._task()
        if task is None or task.state == "pending":
            return None
        rank = self.task_id if task.ranks > 1 else None
        text = b"".join(future.run.logs(task=future.task, rank=rank)).decode(errors="replace")
        self._paths.folder.mkdir(parents=True, exist_ok=True)
        for path in (self._paths.stdout, self._paths.stderr):
            path.write_text(text, encoding="utf-8")
        return text

    def _task(self) -> TaskChange | None:
        return self.future._follower.last_heard(self.future.task)

    def _register_in_watcher(self) -> None:
        """The future follows the run, so nothing polls."""

    def __del__(self) -> None:
        if getattr(self, "_cancel_at_deletion", False):
            self.cancel(check=False)

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_known_future": None, "_known_submission": None}
