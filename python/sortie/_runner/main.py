"""Makes one task's calls, and records how each ended."""

from __future__ import annotations

import contextlib
import json
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, BinaryIO, NoReturn

import cloudpickle

from . import checkpoints, files, imports
from .files import Kind

MISSING_MODULE = (
    "sortie: {python} on the cluster has no module {name}. Install it with setup=, activate= or image=. "
    "A module of your own must lie in the project, and must not be ignored by git or .sortieignore.\n"
)


def main(attached: str, calls: str) -> NoReturn:
    with open(os.path.join(attached, files.SETTINGS), encoding="utf-8") as file:
        settings = json.load(file)
    imports.extend_path(attached, settings["folder"], settings["path"])
    # The user's code may read its arguments with argparse.
    del sys.argv[1:]
    task = Task(attached, files.parse_calls(calls), settings["warning"])
    sys.exit(None if task.run() else files.SOME_FAILED)


class Task:
    def __init__(self, attached: str, calls: range, warning: str | None) -> None:
        self.attached = attached
        self.calls = calls
        self.warning = warning
        self.attempt = int(os.environ["SORTIE_ATTEMPT"])
        self.is_first_rank = os.environ["SORTIE_RANK"] == "0"
        folder = os.path.join(os.path.dirname(attached), "returned")
        number = os.environ.get("SORTIE_TASK", "0")
        self.output_path = os.path.join(folder, f"{number}.{os.environ['SORTIE_RANK']}")
        self.checkpoint_path = os.path.join(folder, f"checkpoint.{number}")

    def run(self) -> bool:
        """Returns whether every call gave a value."""
        # Ranks work together, so they must all make the same calls, and none can go on after another has died.
        if len(self.calls) == 1 or int(os.environ.get("WORLD_SIZE", 1)) > 1:
            with open(self.output_path, "wb") as output:
                return self.make_calls(self.calls, output)
        return self.run_chunk()

    def run_chunk(self) -> bool:
        """Calls are made in a child, so that one which kills its process leaves the rest to the next child."""
        # An earlier attempt's values are kept, and its other calls are made again.
        while True:
            with open(os.open(self.output_path, os.O_RDWR | os.O_CREAT, 0o666), "r+b") as output:
                waiting = self.unmade_calls(output)
                if not waiting:
                    latest = {record.call: record.kind for record in files.read_records(output)}
                    return all(kind == Kind.VALUE for kind in latest.values())
                child = os.fork()
                if child == 0:
                    self.make_calls(waiting, output)
                    sys.exit(0)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
            if code == -signal.SIGTERM:
                # If Slurm is ending the job, this process's own TERM is about to come.
                time.sleep(2)
            with open(self.output_path, "r+b") as output:
                for call in self.unmade_calls(output)[:1]:
                    self.record_stop(output, call, _describe_death(code))

    def unmade_calls(self, output: BinaryIO) -> list[int]:
        """Also puts the file's position after its last whole record."""
        records = files.read_records(output)
        output.seek(records[-1].end if records else 0)
        output.truncate()
        made = {record.call for record in records if record.kind == Kind.VALUE or record.attempt == self.attempt}
        return [call for call in self.calls if call not in made]

    def make_calls(self, calls: Sequence[int], output: BinaryIO) -> bool:
        with (
            open(os.path.join(self.attached, files.CALLS), "rb") as inputs,
            open(os.path.join(self.attached, files.OFFSETS), "rb") as offsets,
        ):
            succeeded = True
            for call in calls:
                offsets.seek(call * files.OFFSET.size)
                inputs.seek(files.OFFSET.unpack(offsets.read(files.OFFSET.size))[0])
                succeeded &= self.make_call(call, inputs, output)
            return succeeded

    def make_call(self, call: int, inputs: BinaryIO, output: BinaryIO) -> bool:
        process = os.getpid()
        advice = ""
        try:
            value = self.evaluate(inputs)
            advice = "sortie: the call returned, but its value could not be pickled and stored.\n"
            files.append_record(output, Kind.VALUE, self.attempt, call, lambda file: cloudpickle.dump(value, file))
            if self.warning and self.is_first_rank:
                checkpoints.discard(self.checkpoint_path)
            return True
        except checkpoints.CheckpointFailed as failure:
            if self.is_first_rank:
                checkpoints.discard(self.checkpoint_path)
            self.record_stop(output, call, str(failure))
        except BaseException as error:
            # A process that the call has forked is leaving through sys.exit.
            if os.getpid() != process:
                raise
            self.record_exception(output, call, error, advice)
        return False

    def evaluate(self, inputs: BinaryIO) -> object:
        saved = checkpoints.load(self.checkpoint_path) if self.warning else None
        function, args, kwargs = saved or pickle.load(inputs)
        if function is None:
            function = self.shared_function
        with contextlib.ExitStack() as stack:
            # As under submitit, the first rank saves for all.
            if self.warning and self.is_first_rank and checkpoints.checkpoint_method(function):
                stack.enter_context(
                    checkpoints.on_signals((function, args, kwargs), self.checkpoint_path, self.warning)
                )
            return function(*args, **kwargs)

    @cached_property
    def shared_function(self) -> Callable[..., Any]:
        with open(os.path.join(self.attached, files.FUNCTION), "rb") as file:
            function: Callable[..., Any] = pickle.load(file)
            return function

    def record_exception(self, output: BinaryIO, call: int, error: BaseException, advice: str) -> None:
        import traceback

        from . import exceptions

        if isinstance(error, ModuleNotFoundError):
            advice += MISSING_MODULE.format(python=sys.executable, name=error.name)
        error.with_traceback(_without_own_frames(error))
        packed = exceptions.pack(error, advice)
        files.append_record(output, Kind.EXCEPTION, self.attempt, call, lambda file: file.write(packed))
        print("".join(traceback.format_exception(error)), advice, sep="", end="", file=sys.stderr)

    def record_stop(self, output: BinaryIO, call: int, why: str) -> None:
        files.append_record(output, Kind.STOPPED, self.attempt, call, lambda file: file.write(why.encode()))
        print(f"sortie: call {call}: {why}", file=sys.stderr)


def _without_own_frames(error: BaseException) -> Any:
    frames = error.__traceback__
    while frames and frames.tb_next and frames.tb_frame.f_code.co_filename == __file__:
        frames = frames.tb_next
    return frames


def _describe_death(code: int) -> str:
    if code >= 0:
        return f"Its process exited with {code} in the middle of the call."
    return f"Its process was killed by signal {-code} ({signal.strsignal(-code)})."
