"""Executor.map, and calls that are made again: by a retry, or from a checkpoint."""

import functools
import os
import signal
import time
from pathlib import Path

import pytest
from support import until

import sortie


def test_a_map_is_one_sweep_that_any_process_can_read(user):
    results = sortie.Executor(parallel=2).map(pow, (n for n in range(5)), [2] * 9)
    assert list(results) == [0, 1, 4, 9, 16]
    [status] = user.json("wait", results.id)
    assert (status["kind"], status["name"], status["counts"]) == ("sweep", "pow", {"completed": 5})
    assert sortie.future(results.id).result() == [0, 1, 4, 9, 16]
    assert sortie.future(results.futures[3].id).result() == 9
    with pytest.raises(sortie.SortieError, match="has no call 5"):
        sortie.future(f"{results.id}/5")


def test_many_calls_are_chunked_and_packed_into_workers(user):
    def square(number):
        return 1 / 0 if number == 1234 else (number**2, os.environ["SLURM_JOB_ID"])

    results = sortie.Executor(workers=2, slots=2, cpus=2).map(square, range(5000))
    assert isinstance(results.futures[1234].exception(), ZeroDivisionError)
    squares, jobs = zip(*(future.result() for future in results.futures if future is not results.futures[1234]))
    assert list(squares) == [number**2 for number in range(5000) if number != 1234]
    assert len(set(jobs)) <= 2
    assert results.run.wait().counts == {"completed": 15, "failed": 1}
    assert sortie.future(f"{results.id}/4999").result()[0] == 4999**2

    results.run.retry()
    assert isinstance(sortie.future(f"{results.id}/1234").exception(), ZeroDivisionError)


def test_one_failed_call_spoils_no_other_and_a_retry_makes_only_those(user):
    def risky(number):
        attempt = int(os.environ["SORTIE_ATTEMPT"])
        if attempt == 1 and number == 1:
            raise ValueError(number)
        if attempt == 1 and number == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        if attempt == 1 and number == 3:
            os._exit(0)
        if attempt == 1 and number == 4:
            raise StopIteration
        return attempt

    results = sortie.Executor().map(risky, range(8), chunksize=6)
    assert next(results) == 1
    for error, text in [
        (ValueError, "1"),
        (sortie.RunFailed, "killed by signal 9"),
        (sortie.RunFailed, "exited with 0"),
        (RuntimeError, "StopIteration"),
    ]:
        with pytest.raises(error, match=text):
            next(results)
    assert list(results) == [1, 1, 1]
    assert results.run.wait().counts == {"failed": 1, "completed": 1}
    assert isinstance(sortie.future(results.id).exception(), ValueError)

    results.run.retry()
    assert sortie.future(results.id).result() == [1, 2, 2, 2, 2, 1, 1, 1]


def test_a_cancel_keeps_the_calls_that_have_ended(user):
    def nap(seconds):
        print("napping", seconds)
        return time.sleep(seconds) or seconds

    results = sortie.Executor().map(nap, [0, 600, 0, 600], chunksize=3)
    first, second, third, alone = results.futures
    until(lambda: "napping 600" in user.sortie("logs", results.id, "--task", "0").stdout, "the second call")
    assert not second.cancel()
    assert alone.cancel()
    until(lambda: results.run.status().tasks[1].state == "cancelled", "the task to end")
    until(second.running, "the other task to be seen running")
    results.cancel()
    assert first.result() == 0
    assert [type(future.exception()) for future in (second, third)] == [sortie.RunCancelled] * 2


def counter(resume):
    """A callable that counts to 1 in its first attempt, and then waits to be interrupted."""

    class Counter:
        count = 0

        def __call__(self, step):
            self.count += step
            print("counted", self.count)
            while self.count == 1:
                time.sleep(0.05)
            return self.count, os.environ["SORTIE_ATTEMPT"]

        def checkpoint(self, step):
            return resume(self)

    return Counter()


def until_counted(future):
    until(lambda: b"counted" in b"".join(future.run.logs(task=future.task)), "the call to start")


def test_a_checkpoint_at_the_time_limit(user):
    future = sortie.Executor(time="1m").submit(counter(lambda self: functools.partial(self, 10)), 1)
    assert future.result() == (11, "2")
    assert not list(Path(future.run.snapshot.directory).parent.glob("returned/checkpoint*"))


def test_a_checkpoint_at_a_preemption(user, cluster):
    # No other test needs both of these GPUs.
    scavenger = sortie.Executor(cluster, partition="scavenge", gpus="v100:2")
    resumed = scavenger.map(counter(lambda self: self), [1]).futures[0]
    packed = sortie.Executor(cluster, workers=1).map(counter(lambda self: self), [1]).futures[0]
    declined = sortie.Executor(cluster).submit(counter(lambda self: None), 1)
    broken = sortie.Executor(cluster).submit(counter(lambda self: 1 / 0), 1)
    for future in (resumed, packed, declined, broken):
        until_counted(future)
    cluster.submit(run="true", gpus="v100:2")
    worker, *jobs = (future.run.snapshot.slurm_ids[0] for future in (packed, declined, broken))
    user.sh(f"scontrol requeue {worker}_0 {' '.join(jobs)}")
    assert resumed.result() == packed.result() == (2, "2")
    with pytest.raises(sortie.RunFailed, match="returned None"):
        declined.result()
    with pytest.raises(sortie.RunFailed, match="(?s)checkpoint failed.*ZeroDivisionError"):
        broken.result()
