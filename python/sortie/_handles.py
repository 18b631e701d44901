"""What the generated classes inherit: their tie to an object in the child, and what only Python needs."""

from __future__ import annotations

import contextlib
import os
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from . import _display
from ._child import Child
from ._errors import SortieError

Self = TypeVar("Self")

REFRESH_SECONDS = 2


class Link:
    """An object in the child, released with the last reference to this. One without a parent is a connection."""

    def __init__(self, child: Child, handle_id: int, parent: Link | None) -> None:
        self.child = child
        self.id = handle_id
        self.parent = parent
        self.is_released = False
        # Of several threads, only one can take this.
        self._once = [True]

    @property
    def is_inherited(self) -> bool:
        return self.child.owner != os.getpid()

    @property
    def is_closed(self) -> bool:
        return self.is_released or (self.parent is not None and self.parent.is_closed)

    def release(self) -> None:
        with contextlib.suppress(IndexError):
            self._once.pop()
            self.is_released = True
            self.child.send({"method": "release", "params": {"target": self.id}})
            if self.parent is None:
                self.child.leave()

    def __del__(self) -> None:
        # While Python exits, the modules that this needs may be gone. The child ends then anyway.
        with contextlib.suppress(Exception):
            self.release()


@dataclass(frozen=True)
class Origin:
    """The call that made a handle."""

    owner: Handle | None
    method: str
    arguments: dict[str, Any]


class Handle:
    """In another process, after a fork or a pickle, a handle opens its connection again when it is first used."""

    def __init__(self, link: Link, attributes: dict[str, Any], origin: Origin) -> None:
        vars(self).update(attributes)
        self._link: Link | None = link
        self._is_reopened = False
        self._reopen = self._way_to_reopen(origin)

    def _way_to_reopen(self, origin: Origin) -> Callable[[], Handle] | None:
        return partial(_connect_all, origin.arguments.get("interactive")) if origin.method == "connect_all" else None

    def _live_link(self) -> Link:
        link = self._link
        if link is None or link.is_inherited:
            if self._reopen is None:
                message = f"This {type(self).__name__} belongs to another process."
                raise SortieError("usage", message, "Open a new one in this process.")
            link = self._link = self._reopen()._live_link()
            self._is_reopened = True
        return link

    def _is_open_here(self) -> bool:
        return self._link is not None and not self._link.is_inherited

    def _note_result(self, result: object) -> None:
        """Hears what each of its calls returns."""

    def _last_known(self, name: str) -> Any:
        """A property's value after the connection has closed, or None."""

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_link": None}

    def __repr__(self) -> str:
        fields = [f"{name}={value!r}" for name, value in vars(self).items() if not name.startswith("_")]
        return f"<{' '.join([type(self).__name__, *fields])}>"


class Disposable(Handle):
    def __enter__(self: Self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        from ._remote import dispose

        dispose(self)


class BaseCluster(Handle):
    name: str

    def _way_to_reopen(self, origin: Origin) -> Callable[[], Handle]:
        settings = origin.arguments.get("cluster") or self.name
        return partial(_connect, settings, origin.arguments.get("interactive"))


class BaseRun(Handle):
    id: str

    def __init__(self, link: Link, attributes: dict[str, Any], origin: Origin) -> None:
        owner = origin.owner
        self._cluster: Handle | None = owner._cluster if isinstance(owner, BaseRun) else owner
        self._last_status: Any = None
        super().__init__(link, attributes, origin)

    def _way_to_reopen(self, origin: Origin) -> Callable[[], Handle] | None:
        if isinstance(origin.owner, BaseRun) and origin.owner.id == self.id:
            return origin.owner._reopen
        return partial(_find, self._cluster, origin.arguments.get("ref"), self.id)

    def _note_result(self, result: object) -> None:
        if type(result).__name__ == "RunStatus":
            self._last_status = result

    def _last_known(self, name: str) -> Any:
        return self._last_status if name == "snapshot" else None

    def _known_status(self: Any) -> Any:
        """Asks the child, but never the cluster."""
        with contextlib.suppress(SortieError):
            if self._is_open_here():
                return self.snapshot
        return self._last_status

    def __repr__(self) -> str:
        return _display.run_as_text(type(self).__name__, self.id, self._known_status())

    def _repr_html_(self: Any) -> str:
        """A notebook shows the status as it is now, unless the cluster is slow to answer."""
        too_slow = threading.Event()
        timer = threading.Timer(REFRESH_SECONDS, too_slow.set)
        timer.start()
        try:
            return _display.run_as_html(self.id, self.status(signal=too_slow), is_fresh=True)
        except SortieError:
            return _display.run_as_html(self.id, self._known_status(), is_fresh=False)
        finally:
            timer.cancel()


def _connect(cluster: Any, interactive: bool | None) -> Handle:
    from ._api import connect

    return connect(cluster, interactive=interactive)


def _connect_all(interactive: bool | None) -> Handle:
    from ._api import connect_all

    return connect_all(interactive=interactive)


def _find(cluster: Any, ref: str | None, run_id: str) -> Handle:
    """The reference may mean one task of the run, so it is tried first. A name may mean a newer run by now."""
    cluster = cluster or _connect_all(None)
    run: BaseRun = cluster.get(ref or run_id)
    if run.id != run_id:
        run = cluster.get(run_id)
    return run
