"""Futures: waiting for them, cancelling them, and finding them again."""

import asyncio
import concurrent.futures
import os
import signal
import time
from pathlib import Path

import pytest
from support import HELD, ctrl_c_without_waking, start_python, until

import sortie


def waiter(user):
    """A function that ends when the test makes the file `go`."""
    path = str(user.project.parent / "go")

    def wait(value=None):
        while not os.path.exists(path):
            time.sleep(0.05)
        return value

    return wait, Path(path)


def test_a_call_is_an_ordinary_run_that_outlives_its_process(user):
    wait, go = waiter(user)
    future_id = user.python(f"""
        import os, time, sortie
        from dataclasses import dataclass

        @dataclass
        class Fit:
            rate: float
            cpus: str

        def train(rate):
            while not os.path.exists({str(go)!r}):
                time.sleep(0.05)
            print("training")
            return Fit(rate, os.environ["SLURM_CPUS_PER_TASK"])

        print(sortie.Executor(cluster="lab", cpus=2, workers=3).submit(train, rate=0.1).id)
    """).strip()
    assert (future_id, "train", "job") in [(run["id"], run["name"], run["kind"]) for run in user.json("ls")]
    future = sortie.future(future_id)
    with pytest.raises(concurrent.futures.TimeoutError):
        future.result(timeout=0.01)
    go.touch()
    assert vars(future.result()) == {"rate": 0.1, "cpus": "2"}
    assert user.sortie("logs", future_id).stdout == "training\n"
    assert future.run.files() == []
    assert sortie.future(future_id, cluster="lab").result().rate == 0.1

    user.sortie("rm", future_id)
    with pytest.raises(sortie.SortieError) as missing:
        sortie.future(future_id)
    assert missing.value.code == "not_found"


def test_futures_work_with_the_standard_library(user):
    wait, go = waiter(user)
    with sortie.Executor() as executor:
        assert isinstance(executor, concurrent.futures.Executor)
        slow, doomed, quick = executor.submit(wait, "slow"), executor.submit(wait), executor.submit(pow, 2, exp=5)
        assert next(concurrent.futures.as_completed([slow, doomed, quick])) is quick

        until(doomed.running, "the call to start")
        assert doomed.cancel() and doomed.cancelled() and not doomed.running()
        assert concurrent.futures.wait([slow, doomed, quick], timeout=0).not_done == {slow}
        with pytest.raises(concurrent.futures.CancelledError, match=doomed.id):
            doomed.result()
        assert doomed.run.wait().state == "cancelled"

        async def finish():
            go.touch()
            return await asyncio.wrap_future(slow)

        assert asyncio.run(finish()) == "slow"
    assert (quick.result(), quick.cancel(), repr(quick)) == (32, False, f"<sortie.Future {quick.id} returned int>")
    with pytest.raises(RuntimeError, match="after shutdown"):
        executor.submit(abs, 1)


def test_shutdown_cancels_only_what_has_not_started(user):
    wait, go = waiter(user)
    running = sortie.Executor()
    waiting = sortie.Executor(sbatch=HELD)
    started, call, calls = running.submit(wait, 1), waiting.submit(abs, 1), waiting.map(abs, [1, 2])
    until(started.running, "the call to start")
    waiting.shutdown(cancel_futures=True)
    running.shutdown(wait=False, cancel_futures=True)
    assert all(future.cancelled() for future in [call, *calls.futures])
    assert [each.run.wait().state for each in (call, calls)] == ["cancelled"] * 2
    go.touch()
    assert started.result() == 1


def test_ctrl_c_leaves_the_run_alone(user):
    source = f"""
        with sortie.Executor(sbatch={HELD}) as executor:
            results = executor.map(abs, [1])
            print(results.id)
            next(results)
        """
    program = start_python(user, source)
    run_id = program.stdout.readline().strip()
    os.killpg(program.pid, signal.SIGINT)
    assert "KeyboardInterrupt" in program.communicate()[1]
    assert user.json("status", run_id)[0]["state"] == "pending"


def test_a_ctrl_c_that_does_not_wake_the_main_thread_still_stops_the_wait(user):
    executor = sortie.Executor(sbatch=HELD)
    future = executor.submit(abs, 1)
    began = time.monotonic()
    for wait in (future.result, executor.shutdown):
        with pytest.raises(KeyboardInterrupt):
            ctrl_c_without_waking()
            wait()
        assert time.monotonic() - began < 100
    assert future.cancel()


def test_a_forked_process_can_wait_for_a_future(user):
    _, go = waiter(user)
    output = user.python(f"""
        import os, sortie
        future = sortie.Executor().submit(os.system, "until test -e {go}; do sleep 0.1; done")
        if os.fork() == 0:
            open({str(go)!r}, "w")
            print(future.result(), flush=True)
            os._exit(0)
        os.wait()
        print(future.result())
    """)
    assert output == "0\n0\n"


def test_a_result_that_the_file_system_shows_late_is_waited_for(user):
    first = sortie.Executor().submit(abs, -1)
    assert first.result() == 1
    file = Path(first.run.snapshot.directory).with_name("returned") / "0.0"
    whole = file.read_bytes()
    file.write_bytes(whole[:-1])
    again = sortie.future(first.id)
    with pytest.raises(concurrent.futures.TimeoutError):
        again.result(timeout=2)
    file.write_bytes(whole)
    assert again.result() == 1


def test_a_key_gives_the_same_run_again(user):
    first = sortie.Executor(key="k")
    results = first.map(abs, [-1, -2, -3], chunksize=2)
    again = sortie.Executor(key="k").map(abs, [-1, -2, -3], chunksize=1)
    assert (again.id, list(again)) == (results.id, [1, 2, 3])
    with pytest.raises(sortie.SortieError, match="names one run"):
        first.submit(abs, 5)
    with pytest.raises(sortie.SortieError, match="made other calls"):
        sortie.Executor(key="k").submit(abs, 5)
