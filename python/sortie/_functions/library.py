"""The calls that the TypeScript library has for futures alone. They are not in its public types, so not generated."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from .._api import Cluster, Clusters, Run, connect, connect_all
from .._basic_types import StrPath, Unpack
from .._remote import remote
from ..types import ClusterConfig, Job, Progress, RunState

ClusterChoice = str | Sequence[str] | ClusterConfig | Cluster | None

_CANCELS_AT_ONCE = 100
# Futures that are looked up one by one share a connection, for as long as any of them is in use.
_lookups: weakref.WeakValueDictionary[object, Cluster | Clusters] = weakref.WeakValueDictionary()


@dataclass(frozen=True)
class TaskChange:
    """As in src/runs/task-changes.ts."""

    index: int
    state: RunState
    done: bool
    attempt: int
    reason: str | None
    last_lines: list[str] | None
    hints: list[str] | None
    ranks: int
    failed_rank: int | None


# Of the options of `Cluster.submit`, only those that an Executor takes. Any other name counts as a job key.
@remote
def submit(
    self: Cluster | Clusters,
    job: Job | None = None,
    /,
    *,
    attach: Mapping[str, str],
    dotenv: Sequence[StrPath] | None = None,
    cwd: StrPath | None = None,
    in_: str | None = None,
    max_upload_bytes: int | None = None,
    rebuild: bool | None = None,
    on_progress: Callable[[Progress], object] | None = None,
    **keys: Unpack[Job],
) -> Run: ...


@remote
def watch_tasks(self: Run) -> Iterator[list[TaskChange]]: ...


@remote
def fetch_returned(self: Run, *, tasks: Sequence[int], to: str) -> None: ...


class Target:
    """Where an executor submits to. Its connection lasts as long as any of its futures."""

    def __init__(self, cluster: ClusterChoice) -> None:
        self._keys: dict[str, Any] = {}
        self._connection: Cluster | Clusters
        if isinstance(cluster, Cluster):
            self._connection = cluster
        elif isinstance(cluster, str | Mapping):
            self._connection = connect(cluster)
        else:
            # The library chooses for each job, from this list or by the project's sortie.yaml.
            self._connection = connect_all()
            self._keys = {"cluster": cluster}

    def submit(self, keys: Mapping[str, Any], attach: Mapping[str, str]) -> Run:
        return submit(self._connection, attach=attach, **keys, **self._keys)


def find_run(ref: str, cluster: str | Cluster | None) -> Run:
    if isinstance(cluster, Cluster):
        return cluster.get(ref)
    # The environment says where the config is.
    key = (cluster, os.getpid(), frozenset(os.environ.items()))
    connection = _lookups.get(key)
    if connection is None or connection._live_link().child.ending:
        connection = _lookups[key] = connect(cluster) if cluster else connect_all()
    return connection.get(ref)


def cancel_tasks(run: Run, tasks: Iterable[int]) -> None:
    """The library joins the cancels that are made together into one request."""
    with ThreadPoolExecutor(_CANCELS_AT_ONCE) as threads:
        list(threads.map(lambda task: run.cancel(task=task), tasks))
