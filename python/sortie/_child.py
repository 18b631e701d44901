"""The child process that runs the TypeScript library, and the JSON-RPC pipe to it. src/rpc is the other end.

All connections of a process share one child. It starts with the first, and ends with the last or with its parent.
Only its reader and writer threads touch the pipe, so that Ctrl-C can never leave half a message in it.
"""

from __future__ import annotations

import contextlib
import fcntl
import itertools
import json
import logging
import os
import signal
import socket
import threading
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from .__main__ import NODE, REINSTALL, RUNTIME
from ._errors import SortieError

Message = dict[str, Any]
Receiver = Callable[[Message], None]

CHILD_FD = 3
READ_BYTES = 1 << 20
EXIT_SECONDS = 10
NOTES_SECONDS = 2

_lock = threading.Lock()
_current: Child | None = None
_pipes: set[socket.socket] = set()


def join_child() -> Child:
    """Counts one more connection, until `Child.leave`."""
    global _current
    with _lock:
        if _current is None or _current.ending:
            _current = Child()
        _current.connections += 1
        return _current


def _forget_child() -> None:
    """A forked process starts a child of its own. If it kept the pipe open, the parent's child would outlive it."""
    global _current
    _current = None
    while _pipes:
        _pipes.pop().close()
    _lock.release()


os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_forget_child)


def closed_error() -> SortieError:
    return SortieError("closed", "The connection has been closed.", "Runs carry on. Connect again to reach them.")


class Child:
    def __init__(self) -> None:
        self.owner = os.getpid()
        self.connections = 0
        self.ending: SortieError | None = None
        """Why the child takes no more requests."""
        self.ids = itertools.count(1)
        self.callbacks: dict[int, Receiver] = {}
        self._waiting: dict[int, Receiver] = {}
        # Its `put` is safe even in a finalizer, which may run while this thread is in the middle of another.
        self._outbox: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._notes: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._notes_thread: threading.Thread | None = None
        self._environment = _current_environment()
        self._pipe, theirs = socket.socketpair()
        with theirs:
            self.pid = _spawn(theirs, self._environment)
        self._pipe.settimeout(None)
        _pipes.add(self._pipe)
        self._reader = threading.Thread(target=self._read, name="sortie-reader", daemon=True)
        self._reader.start()
        threading.Thread(target=self._write, name="sortie-writer", daemon=True).start()

    def request(self, method: str, params: Message, receiver: Receiver) -> None:
        """The receiver gets exactly one response, even if the child dies."""
        request_id = next(self.ids)
        self._waiting[request_id] = receiver
        if self.ending:
            self._fail(request_id, self.ending)
        elif method == "call":
            state = {"cwd": _current_folder(), "env": _current_environment()}
            self._outbox.put(lambda: self._send_call(request_id, params, state))
        else:
            self.send({"id": request_id, "method": method, "params": params})

    def send(self, message: Message) -> None:
        self._outbox.put(lambda: self._send_now(message))

    def note(self, callback: Callable[[], None]) -> None:
        """Runs a callback that belongs to no call, such as `on_note`. They run in order, in a thread of their own."""
        if self._notes_thread is None:
            self._notes_thread = threading.Thread(target=self._run_notes, name="sortie-notes", daemon=True)
            self._notes_thread.start()
        self._notes.put(callback)

    def wait_for_notes(self) -> None:
        """So that a call's notes come before its result."""
        if self._notes_thread not in (None, threading.current_thread()) and not self.ending:
            done = threading.Event()
            self._notes.put(done.set)
            done.wait(NOTES_SECONDS)

    def leave(self) -> None:
        """Counts one connection less. It never blocks, so a finalizer may call it."""
        self._outbox.put(self._leave_now)

    def wait_if_unused(self) -> None:
        """After `leave`: waits for the child's end, if no connection is left."""
        counted = threading.Event()
        self._outbox.put(counted.set)
        if self.ending or (counted.wait(EXIT_SECONDS) and self.ending):
            self._reader.join(EXIT_SECONDS)

    def _leave_now(self) -> None:
        with _lock:
            self.connections -= 1
            if self.connections == 0 and not self.ending:
                self.ending = closed_error()
                self._pipe.shutdown(socket.SHUT_WR)

    def _send_call(self, request_id: int, params: Message, state: Message) -> None:
        """The child keeps its environment, so only the changes are sent."""
        before, now = self._environment, state["env"]
        changes = {name: now.get(name) for name, _ in before.items() ^ now.items()}
        self._environment = now
        self._send_now({"id": request_id, "method": "call", "params": {**params, **state, "env": changes}})

    def _send_now(self, message: Message) -> None:
        self._pipe.sendall(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")

    def _run_notes(self) -> None:
        while callback := self._notes.get():
            try:
                callback()
            except Exception:
                logging.getLogger("sortie").exception("A callback of sortie's failed.")

    def _write(self) -> None:
        while step := self._outbox.get():
            # If the child has died, the reader finds out and says so.
            with contextlib.suppress(OSError):
                step()
        with _lock:
            _pipes.discard(self._pipe)
            self._pipe.close()

    def _read(self) -> None:
        try:
            buffer = bytearray()
            while data := self._pipe.recv(READ_BYTES):
                buffer += data
                if b"\n" in data:
                    *lines, buffer = buffer.split(b"\n")
                    for line in lines:
                        self._receive(json.loads(line))
        except ConnectionError:
            pass  # It has died with requests unread.
        finally:
            self._end()

    def _receive(self, message: Message) -> None:
        if "method" not in message:
            receiver = self._waiting.pop(message["id"], None)
        else:
            receiver = self.callbacks.get(message["params"]["id"])
        if receiver:
            receiver(message)
        elif "method" in message and "id" in message:
            self.send({"id": message["id"], "error": {"code": -32000, "message": "The call has ended."}})

    def _end(self) -> None:
        with contextlib.suppress(OSError):
            self._pipe.shutdown(socket.SHUT_RDWR)
        how = _reap(self.pid)
        self.ending = self.ending or SortieError(
            "closed",
            f"sortie's child process (pid {self.pid}) {how}, and the connection ended with it.",
            "Runs carry on. Connect again to reach them.",
        )
        for request_id in list(self._waiting):
            self._fail(request_id, self.ending)
        self.callbacks.clear()
        self._outbox.put(None)
        self._notes.put(None)

    def _fail(self, request_id: int, error: SortieError) -> None:
        if receiver := self._waiting.pop(request_id, None):
            receiver({"error": error_to_json(error)})


def error_to_json(error: BaseException) -> Message:
    if not isinstance(error, SortieError):
        return {"code": -32000, "message": repr(error)}
    return {"code": -32000, "message": error.message, "data": {"code": error.code, "hint": error.hint}}


def error_from_json(error: Message) -> SortieError:
    data = error.get("data", {})
    return SortieError(data.get("code", "internal"), error["message"], data.get("hint"))


def _spawn(pipe: socket.socket, environment: dict[str, str]) -> int:
    """The child stays in this process group and keeps the terminal, where ssh asks for a second factor."""
    # Copying a descriptor onto itself would leave it to be closed at exec.
    source = fcntl.fcntl(pipe, fcntl.F_DUPFD_CLOEXEC, CHILD_FD + 1)
    try:
        words = [NODE, os.path.join(RUNTIME, "rpc.js")]
        return os.posix_spawn(NODE, words, environment, file_actions=[(os.POSIX_SPAWN_DUP2, source, CHILD_FD)])
    except OSError as error:
        message = f"sortie cannot start its Node runtime, {NODE}: {error.strerror}."
        raise SortieError("internal", message, REINSTALL) from None
    finally:
        os.close(source)


def _reap(pid: int) -> str:
    """Waits for the process, and says how it ended."""
    try:
        code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    except ChildProcessError:
        return "has ended"  # The program collects its children itself.
    return f"exited with code {code}" if code >= 0 else f"was killed by signal {-code} ({signal.strsignal(-code)})"


def _current_environment() -> dict[str, str]:
    """Another thread may remove a variable meanwhile."""
    return {name: value for name in os.environ if (value := os.environ.get(name)) is not None}


def _current_folder() -> str | None:
    try:
        return os.getcwd()
    except OSError:
        return None
