"""One call into the child: waiting for its answer, serving its callbacks meanwhile, and stopping it."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from ._child import Child, Message, error_from_json, error_to_json
from ._errors import SortieError

# An event cannot be waited for together with a queue. And a Ctrl-C that comes just as the wait begins does not end it.
POLL_SECONDS = 0.1


class Call:
    """Callbacks run in the caller's thread, unless they may block. What they raise ends the call."""

    def __init__(self, child: Child) -> None:
        self.child = child
        self.kept: dict[int, Any] = {}
        """What callbacks have returned. It stays here, and the child gets its key."""
        self._inbox: SimpleQueue[Message | Callable[[], None]] = SimpleQueue()
        self._signal_id = next(child.ids)
        self._events: dict[int, threading.Event] = {}
        self._callback_ids: list[int] = []
        self._is_lasting = False

    def own_signal(self, event: threading.Event | None) -> Message:
        """The signal that stops this call: at Ctrl-C, or when the event is set."""
        if event is not None:
            self._events[self._signal_id] = event
        return {"$sortie": "signal", "id": self._signal_id}

    def signal(self, event: threading.Event) -> Message:
        signal_id = next(self.child.ids)
        self._events[signal_id] = event
        return {"$sortie": "signal", "id": signal_id}

    def callback(self, kind: str, function: Callable[..., Any]) -> Message:
        """`kind` is one of the markers of src/rpc/arguments.ts. The function takes and returns JSON values."""

        def receive(message: Message) -> None:
            if kind in ("function", "readable"):
                threading.Thread(target=self._serve_aside, args=(kind, function, message), daemon=True).start()
            elif self._is_lasting:
                self.child.note(lambda: self._serve(function, message))
            else:
                self._inbox.put(lambda: self._serve(function, message))

        callback_id = next(self.child.ids)
        self.child.callbacks[callback_id] = receive
        self._callback_ids.append(callback_id)
        return {"$sortie": kind, "id": callback_id}

    def request(self, method: str, params: Message) -> Any:
        if self._signal_id in self._events and self._events[self._signal_id].is_set():
            raise SortieError("aborted", "The call was aborted.")
        try:
            self.child.request(method, params, self._inbox.put)
            response = self._wait()
        except BaseException:
            self._abort(self._signal_id)
            raise
        self.child.wait_for_notes()
        if "error" in response:
            raise error_from_json(response["error"])
        return response["result"]

    def end(self, *, keep_callbacks: bool = False) -> None:
        self._is_lasting = keep_callbacks
        if keep_callbacks:
            # These came just after the response.
            while not self._inbox.empty():
                if callable(late := self._inbox.get()):
                    late()
        else:
            for callback_id in self._callback_ids:
                self.child.callbacks.pop(callback_id, None)

    def _wait(self) -> Message:
        is_main_thread = threading.current_thread() is threading.main_thread()
        while True:
            for signal_id, event in list(self._events.items()):
                if event.is_set():
                    del self._events[signal_id]
                    self._abort(signal_id)
            try:
                item = self._inbox.get(timeout=POLL_SECONDS if self._events or is_main_thread else None)
            except Empty:
                continue
            if isinstance(item, dict):
                return item
            item()

    def _abort(self, signal_id: int) -> None:
        self.child.send({"method": "abort", "params": {"signal": signal_id}})

    def _serve(self, function: Callable[..., Any], message: Message) -> None:
        try:
            result = function(*message["params"]["args"])
        except BaseException as error:
            if "id" in message:
                self.child.send({"id": message["id"], "error": error_to_json(error)})
            raise
        if "id" in message:
            self.child.send({"id": message["id"], "result": result})

    def _serve_aside(self, kind: str, function: Callable[..., Any], message: Message) -> None:
        def guarded(*args: Any) -> Any:
            try:
                return function(*args)
            except BaseException as error:
                # The library itself deals with a function's SortieError, as when one of several clusters is down.
                if kind != "function" or not isinstance(error, SortieError):
                    self._raise_in_caller(error)
                raise

        # The child and the caller have both been told.
        with contextlib.suppress(BaseException):
            self._serve(guarded, message)

    def _raise_in_caller(self, error: BaseException) -> None:
        def throw() -> None:
            raise error

        self._inbox.put(throw)
