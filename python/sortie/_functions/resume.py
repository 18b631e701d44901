"""Futures for calls that were submitted earlier, perhaps by another process."""

from __future__ import annotations

import concurrent.futures
from typing import TYPE_CHECKING, Any

from .._errors import SortieError
from .._runner import files
from . import inputs, library
from .follower import Follower
from .futures import Future

if TYPE_CHECKING:
    from .._api import Cluster, Run

# The sweep's one parameter: which calls a task makes, as `FIRST-LAST`.
AXIS = "calls"


def future(id: str, cluster: str | Cluster | None = None) -> Future[Any]:
    """The future with this id, from any process. The id of a whole `map` gives the list of its results.

    Without `cluster`, the run is looked for on every configured cluster.
    """
    ref, has_call, call = str(id).partition("/")
    run = library.find_run(ref, cluster)
    chunks, is_sweep = _chunks_of(run)
    if not has_call:
        follower = Follower(run, chunks, is_sweep=is_sweep)
        return _gather(follower) if is_sweep else follower.start()[0]
    count = sum(map(len, chunks.values()))
    if not (is_sweep and call.isdecimal() and int(call) < count):
        hint = f"Its calls are {run.id}/0 to {run.id}/{count - 1}." if is_sweep else f"Its one call is {run.id}."
        raise SortieError("not_found", f"{run.id} has no call {call}.", hint)
    return Follower(run, chunks, is_sweep=True, only=int(call)).start()[0]


def follower_of_key(run: Run, count: int, *, is_sweep: bool) -> Follower:
    """The key may have belonged to an earlier run, whose calls are spread differently."""
    chunks, was_sweep = _chunks_of(run)
    if (sum(map(len, chunks.values())), was_sweep) != (count, is_sweep):
        raise SortieError("conflict", f"The key belongs to {run.id}, which made other calls.", "Use another key.")
    return Follower(run, chunks, is_sweep=is_sweep)


def _chunks_of(run: Run) -> tuple[dict[int, range], bool]:
    status = run.status()
    if not inputs.is_command((status.job or {}).get("run")):
        raise SortieError(
            "usage",
            f"{run.id} is not a call of a Python function, so it has no future.",
            f"To work with the run: sortie.connect().get({run.id!r})",
        )
    if status.kind != "sweep":
        return {0: range(1)}, False
    return {task.index: files.parse_calls(task.params[AXIS]) for task in status.tasks or []}, True


def _gather(follower: Follower) -> Future[Any]:
    whole: Future[Any] = Future(follower, follower.run.id, None)
    parts = list(follower.futures.values())
    left = len(parts)

    def count_down(_: concurrent.futures.Future[Any]) -> None:
        nonlocal left
        left -= 1
        if left > 0:
            return
        errors = [error for part in parts if (error := part.exception()) is not None]
        whole._settle(errors[0] if errors else [[part.result() for part in parts]])

    for part in parts:
        part.add_done_callback(count_down)
    follower.start()
    return whole
