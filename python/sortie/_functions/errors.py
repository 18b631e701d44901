"""The errors of calls, apart from those that the user's function raises."""

from __future__ import annotations

import concurrent.futures
import pickle

from .._errors import SortieError


class RunFailed(SortieError):
    """The call neither returned nor raised, since its run was stopped or never got that far."""

    __module__ = "sortie"

    state: str
    """The run's state, such as `timeout` or `out_of_memory`."""
    reason: str | None


class RunCancelled(RunFailed, concurrent.futures.CancelledError):
    __module__ = "sortie"


class NotPicklable(SortieError, pickle.PicklingError, TypeError):
    """pickle itself raises either of those types."""

    __module__ = "sortie"


class RemoteError(Exception):
    """Stands for an exception whose type cannot be loaded on this machine."""

    __module__ = "sortie"


class RemoteTraceback(Exception):
    """The cause of every exception from the cluster, so that Python prints both tracebacks."""


def run_error(subject: str, state: str, reason: str | None, hint: str | None, details: str = "") -> RunFailed:
    error_type = RunCancelled if state == "cancelled" else RunFailed
    message = f"{subject} ended as {state}. {reason or ''}".strip() + details
    error = error_type("ended", message, hint)
    error.state = state
    error.reason = reason
    return error
