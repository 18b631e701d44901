from __future__ import annotations

import concurrent.futures
import os
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, ParamSpec, TypeVar

from .._errors import SortieError
from .._runner import files
from .._runner.checkpoints import Call
from . import chunks, inputs, library, resume
from .follower import Follower
from .futures import Future, MapResults

P = ParamSpec("P")
T = TypeVar("T")

# The function is the command, and the arguments of `map` are the sweep.
_REFUSED_KEYS = ("run", "script", "jobs", "groups", "sweep", "samples", "task_id", "file", "args")
_KEYS_OF_MAP_ONLY = ("workers", "slots", "parallel", "folder")
# The first, and as many requeues as submitit allows.
_CHECKPOINT_ATTEMPTS = 4


class Executor(concurrent.futures.Executor):
    """Runs Python functions on a cluster: a call as one run, and a `map` as one sweep.

    cluster: A name, a list of names or an open cluster. Without it, the cluster is chosen as the CLI does.
    python: The interpreter on the cluster, or the words of a command that starts it.
    keys: Any job keys, and the options of `Cluster.submit`.
    """

    def __init__(
        self,
        cluster: library.ClusterChoice = None,
        *,
        python: str | os.PathLike[str] | Sequence[str] = "python3",
        **keys: Any,
    ) -> None:
        self._keys = {name: value for name, value in keys.items() if value is not None}
        _refuse_keys(self._keys)
        self._python = _words_of(python)
        self._target = library.Target(cluster)
        self._followers: weakref.WeakSet[Follower] = weakref.WeakSet()
        self._lock = threading.Lock()
        self._is_shut_down = False
        self._has_used_key = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Queues `fn(*args, **kwargs)`, and returns when Slurm has taken it."""
        return self._submit_calls([(_checked(fn), args, kwargs)], is_sweep=False)[0]

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int | None = None,
    ) -> MapResults[T]:
        """Queues all calls as one sweep, with `chunksize` of them in each task."""
        if chunksize is not None and (not isinstance(chunksize, int) or chunksize < 1):
            raise ValueError(f"chunksize must be a whole number of at least 1, and is {chunksize!r}.")
        calls: Iterable[Call] = ((fn, args, {}) for args in zip(*iterables))
        return MapResults(self._submit_calls(calls, is_sweep=True, shared=_checked(fn), chunksize=chunksize), timeout)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """`cancel_futures` cancels what has not started. Futures keep working afterwards."""
        with self._lock:
            self._is_shut_down = True
            followers = list(self._followers)
        if cancel_futures:
            # The newest first, or it could start in the room that an older one leaves.
            for follower in sorted(followers, key=lambda each: each.created, reverse=True):
                follower.cancel_waiting()
        if wait:
            for follower in followers:
                follower.wait()

    def __enter__(self) -> Executor:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> Literal[False]:
        # After Ctrl-C, the user wants the prompt back. The runs carry on.
        self.shutdown(wait=error_type is not KeyboardInterrupt)
        return False

    def _submit_calls(
        self,
        calls: Iterable[Call],
        *,
        is_sweep: bool,
        shared: Callable[..., Any] | None = None,
        chunksize: int | None = None,
        fallback: Mapping[str, bytes] | None = None,
        params: Sequence[Mapping[str, str]] | None = None,
    ) -> list[Future[Any]]:
        """`fallback` has more files for the end of sys.path on the cluster. `params` has more columns for each task."""
        self._check_open()
        with tempfile.TemporaryDirectory(prefix="sortie-") as folder:
            pickled = inputs.Inputs(Path(folder), calls, shared)
            if pickled.count == 0:
                return []
            keys = {"name": pickled.name, **self._keys}
            if is_sweep:
                tasks = self._split(pickled, chunksize)
                axis = [files.format_calls(each) for each in tasks]
                rows = params and [{**columns, resume.AXIS: value} for columns, value in zip(params, axis)]
                keys = {"folder": "shared", **keys, "sweep": rows or {resume.AXIS: axis}}
                keys["run"] = inputs.command(self._python, f'"${resume.AXIS}"')
            else:
                tasks = [range(1)]
                keys = {name: value for name, value in keys.items() if name not in _KEYS_OF_MAP_ONLY}
                keys["run"] = inputs.command(self._python, files.format_calls(tasks[0]))
            if pickled.can_checkpoint:
                keys["retry"] = _with_requeues(keys.get("retry"))
            warning = keys["retry"]["signal"] if pickled.can_checkpoint else None
            run = self._target.submit(keys, pickled.attachments(warning, fallback or {}))
        if "key" in keys:
            self._has_used_key = True
            follower = resume.follower_of_key(run, pickled.count, is_sweep=is_sweep)
        else:
            follower = Follower(run, dict(enumerate(tasks)), is_sweep=is_sweep)
        with self._lock:
            self._followers.add(follower)
        return follower.start()

    def _check_open(self) -> None:
        if self._is_shut_down:
            raise RuntimeError("cannot schedule new futures after shutdown")
        if self._has_used_key:
            raise SortieError(
                "usage",
                f"The key {self._keys['key']} names one run, and this executor has submitted it.",
                "Use map for many calls under one key, or an executor with another key.",
            )

    def _split(self, pickled: inputs.Inputs, chunksize: int | None) -> list[range]:
        keys = self._keys
        # A checkpoint is that of one call, and ranks cannot go on to the next call if one of them has failed.
        if pickled.can_checkpoint or keys.get("ranks", 1) != 1 or keys.get("nodes", 1) != 1:
            chunksize = 1
        workers, slots = keys.get("workers"), keys.get("slots", 1)
        # The library explains a value that is wrong.
        is_packed = str(workers).isdigit() and str(slots).isdigit()
        return chunks.split(pickled.count, chunksize, int(str(workers)) * int(slots) if is_packed else None)


def _refuse_keys(keys: Mapping[str, Any]) -> None:
    for name in _REFUSED_KEYS:
        if name in keys:
            raise SortieError(
                "usage",
                f"An Executor takes no {name}, since the function and its arguments say what to run.",
                "For a command or a job file, use sortie.connect().submit().",
            )


def _words_of(python: object) -> list[str]:
    words: Sequence[Any] = python if isinstance(python, list | tuple) else [python]
    if not words or not all(word and isinstance(word, str | os.PathLike) for word in words):
        raise SortieError("usage", f"python must name an interpreter, and is {python!r}.", 'Write python="python3".')
    return [os.fspath(word) for word in words]


def _checked(function: Callable[..., T]) -> Callable[..., T]:
    if not callable(function):
        raise TypeError(f"{type(function).__name__!r} object is not callable. Pass the function, then its arguments.")
    return function


def _with_requeues(retry: object) -> dict[str, Any]:
    given: dict[str, Any] = dict(retry) if isinstance(retry, Mapping) else {"attempts": retry or _CHECKPOINT_ATTEMPTS}
    causes = given.get("on", ["node_failed"])
    causes = [causes] if isinstance(causes, (str, int)) else causes
    on = list(dict.fromkeys([*causes, "timeout", "preempted"]))
    return {"attempts": _CHECKPOINT_ATTEMPTS, "signal": "USR2", **given, "on": on}
