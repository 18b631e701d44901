"""Saving a callable's state at the time limit or at a preemption, for the next attempt to go on from."""

from __future__ import annotations

import contextlib
import os
import pickle
import signal
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import cloudpickle

Call = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]

# As of `timeout`.
EXIT_CODE = 124


class CheckpointFailed(Exception):
    """The earlier attempt was interrupted, and left nothing to go on from."""


def checkpoint_method(function: object) -> Callable[..., Any] | None:
    method = getattr(function, "__submitit_checkpoint__", None) or getattr(function, "checkpoint", None)
    # A class that has such a method is called to make an instance, and has no state itself.
    return method if callable(method) and not isinstance(function, type) else None


def load(path: str) -> Call | None:
    try:
        with open(path, "rb") as file:
            saved: Call | str = pickle.load(file)
    except FileNotFoundError:
        return None
    if isinstance(saved, str):
        raise CheckpointFailed(saved)
    return saved


def discard(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


@contextlib.contextmanager
def on_signals(call: Call, path: str, warning: str) -> Iterator[None]:
    """While the call runs, the warning of the time limit or Slurm's TERM saves it and ends the process."""
    signals = [signal.Signals[f"SIG{warning.upper().removeprefix('SIG')}"], signal.SIGTERM]
    owner = os.getpid()

    def save_and_exit(number: int, _frame: object) -> None:
        # A forked worker, such as a data loader's, has inherited the handler and only an old copy of the state.
        if os.getpid() != owner:
            if number == signal.SIGTERM:
                signal.signal(number, signal.SIG_DFL)
                signal.raise_signal(number)
            return
        for each in signals:
            signal.signal(each, signal.SIG_IGN)
        _save(call, path)
        _exit()

    earlier = [signal.signal(each, save_and_exit) for each in signals]
    try:
        yield
    finally:
        for each, handler in zip(signals, earlier):
            signal.signal(each, handler)


def _save(call: Call, path: str) -> None:
    try:
        _write(_next_call(call), path)
    except Exception:
        import traceback

        _write(f"The call was interrupted, and its checkpoint failed.\n{traceback.format_exc()}", path)


def _next_call(call: Call) -> Call | str:
    function, args, kwargs = call
    method = checkpoint_method(function)
    assert method is not None
    resumed = method(*args, **kwargs)
    if resumed is None:
        return "The call was interrupted, and its checkpoint method returned None, so it was not resumed."
    # submitit's DelayedSubmission.
    if all(hasattr(resumed, name) for name in ("function", "args", "kwargs")):
        return resumed.function, resumed.args, resumed.kwargs
    # functools.partial.
    if all(hasattr(resumed, name) for name in ("func", "args", "keywords")):
        return resumed.func, resumed.args, resumed.keywords
    if callable(resumed):
        return resumed, args, kwargs
    raise TypeError(f"checkpoint must return the callable to go on with, such as self, and not {resumed!r}.")


def _write(saved: Call | str, path: str) -> None:
    with open(f"{path}.new", "wb") as file:
        cloudpickle.dump(saved, file)
    os.replace(f"{path}.new", path)


def _exit() -> NoReturn:
    """An exception could be caught by the user's code, which would then carry on."""
    # The signal may have come in the middle of a print.
    with contextlib.suppress(RuntimeError, OSError, ValueError):
        sys.stdout.flush()
        sys.stderr.flush()
    os._exit(EXIT_CODE)
