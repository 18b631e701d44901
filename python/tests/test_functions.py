"""Executor.submit and its futures. Functions are defined inside the tests, so that they travel by value."""

import asyncio
import concurrent.futures
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from pathlib import Path

import pytest
from support import until

import sortie

HELD = {"hold": True}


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
    source = (
        "import sortie\nwith sortie.Executor(sbatch={'hold': True}) as e:\n r = e.map(abs, [1]); print(r.id); next(r)"
    )
    program = user.start(sys.executable, "-uc", source)
    run_id = program.stdout.readline().strip()
    os.killpg(program.pid, signal.SIGINT)
    assert "KeyboardInterrupt" in program.communicate()[1]
    assert user.json("status", run_id)[0]["state"] == "pending"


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


def test_modules_come_from_the_frozen_project(user):
    user.write(
        {
            "sortie.yaml": "setup: echo built > made\nenv: {GREETING: hello}",
            "src/model/__init__.py": "import sortie\ndef size(): return 'frozen'",
            "scripts/helper.py": "def name(): return __file__",
            "scripts/launch.py": """
                import os, sys
                sys.path.append(os.path.join(os.path.dirname(__file__), "../src"))
                import helper, model, sortie

                class Result:
                    def label(self):
                        return LABEL

                LABEL = "old"
                future = sortie.Executor().submit(
                    lambda: (model.size(), helper.name(), open("made").read(), os.environ["GREETING"], Result())
                )
                open(model.__file__, "w").write("def size(): return 'edited'")
                *values, result = future.result()
                LABEL = "new"
                print(*values, type(result) is Result, result.label())
            """,
            "notes/README": "",
        }
    )
    size, path, *rest = user.run(sys.executable, "../scripts/launch.py", cwd="notes").stdout.split()
    assert (size, rest) == ("frozen", ["built", "hello", "True", "new"])
    assert Path(path).is_relative_to(user.root)


def test_exceptions_come_back_as_themselves(user):
    class Diverged(Exception):
        def __init__(self, step, loss):
            super().__init__(f"loss {loss} at step {step}")
            self.step = step
            self.lock = threading.Lock()

    def fail(kind):
        if kind == "own":
            raise Diverged(7, 1e9)
        if kind == "exit":
            sys.exit(3)
        if kind == "foreign":
            Path("only_there.py").write_text("class Oops(Exception): pass")
            raise __import__("only_there").Oops("far away")
        return threading.Lock() if kind == "value" else open("/no/such/file")

    executor = sortie.Executor()
    single = executor.submit(fail, "own")
    results = executor.map(fail, ["file", "exit", "foreign", "value"], chunksize=4)
    with pytest.raises(Diverged, match="^loss 1000000000.0 at step 7$") as own:
        single.result()
    assert own.value.step == 7
    shown = "".join(traceback.format_exception(own.value))
    assert "raise Diverged(7, 1e9)" in shown and single.id in shown
    assert single.run.wait().state == "failed"

    file, exit, foreign, value = (future.exception() for future in results.futures)
    assert (type(file), file.filename) == (FileNotFoundError, "/no/such/file")
    assert (type(exit), exit.code) == (SystemExit, 3)
    assert (type(foreign), str(foreign)) == (sortie.RemoteError, "only_there.Oops: far away")
    assert isinstance(value, TypeError) and "value could not be pickled" in str(value.__cause__)


def test_bad_calls_fail_before_anything_is_submitted(user, cluster):
    executor = sortie.Executor(cluster)
    lock = threading.Lock()
    with pytest.raises(pickle.PicklingError, match="The call of print cannot be pickled.*lock"):
        executor.submit(print, lock)
    with pytest.raises(sortie.SortieError, match="Call 1 of abs cannot be pickled"):
        executor.map(abs, [1, lock])
    with pytest.raises(TypeError, match="The function lambda cannot be pickled"):
        executor.map(lambda _: lock, [1])
    with pytest.raises(TypeError, match="'int' object is not callable"):
        executor.submit(abs(1))
    with pytest.raises(ValueError, match="chunksize"):
        executor.map(abs, [1], chunksize=0)
    with pytest.raises(sortie.SortieError, match="takes no run"):
        sortie.Executor(run="true")
    with pytest.raises(sortie.SortieError, match="gpus"):
        sortie.Executor(cluster, gpu=1).submit(abs, 1)
    assert list(executor.map(abs, [])) == []
    assert [run for run in cluster.list(all=True) if run.kind != "foreign"] == []
    with pytest.raises(sortie.SortieError, match="not a call of a Python function"):
        sortie.future(cluster.submit(run="true").id)


def test_what_the_cluster_lacks_is_named(user, cluster):
    import numpy

    # The distribution's Python is never the oldest one that sortie supports, which these tests run on.
    other = user.sh("/usr/bin/python3 -V").split()[1].rpartition(".")[0]
    version = sortie.Executor(cluster, python="/usr/bin/python3").submit(abs, 1)
    interpreter = sortie.Executor(cluster, python="~/no such/$USER/`python`").submit(abs, 1)
    module = sortie.Executor(cluster).submit(numpy.zeros, 3)
    with pytest.raises(sortie.RunFailed, match=rf"pickled by Python 3\.{sys.version_info.minor}, .* is Python {other}"):
        version.result()
    with pytest.raises(sortie.RunFailed, match=rf"{user.cluster_home}/no such/\w+/`python`: No such file"):
        interpreter.result()
    with pytest.raises(ModuleNotFoundError, match="numpy") as missing:
        module.result()
    assert "on the cluster has no module numpy" in str(missing.value.__cause__)


def test_a_stopped_run_raises_its_reason(user, cluster):
    def fill_memory():
        filling = b"x" * 300_000_000
        time.sleep(600)
        return filling

    late = sortie.Executor(cluster, time="10m").submit(time.sleep, 600)
    large = sortie.Executor(cluster, memory="100M", sbatch={"acctg-freq": "task=1"}).submit(fill_memory)
    held = sortie.Executor(cluster, sbatch=HELD).submit(abs, 1)
    user.sortie("cancel", held.id)
    until(late.running, "the call to start")
    user.sh(f"scontrol update job {late.run.snapshot.slurm_ids[0]} EndTime=now+1")
    for future, state in [(held, "cancelled"), (large, "out_of_memory"), (late, "timeout")]:
        error = future.exception()
        assert isinstance(error, sortie.RunFailed) and error.state == state
        assert future.run.status().reason in str(error)
    assert isinstance(held.exception(), concurrent.futures.CancelledError)


def test_every_rank_makes_the_call(user):
    def on_rank(failing):
        rank = int(os.environ["RANK"])
        if rank == failing:
            raise KeyError(rank)
        time.sleep(0 if failing is None else 600)
        return rank

    executor = sortie.Executor(ranks=3)
    fine, broken = executor.submit(on_rank, None), executor.submit(on_rank, 2)
    assert (fine.result(), fine.results()) == (0, [0, 1, 2])
    assert repr(broken.exception()) == "KeyError(2)"


def test_calls_run_inside_an_allocation_or_a_remote_folder(user, cluster):
    folder = user.root.with_name(f"{user.root.name}-code")
    folder.mkdir()
    (folder / "there.py").write_text("NAME = 'remote'")
    remote = sortie.Executor(cluster, workdir={"remote": folder}).map(lambda _: __import__("there").NAME, "ab")
    with cluster.up(name="dev") as nodes:
        inside = sortie.Executor(cluster, in_=nodes.id).submit(os.getenv, "SLURM_JOB_ID")
        assert [inside.result()] == nodes.snapshot.slurm_ids
    assert list(remote) == ["remote", "remote"]


def test_the_projects_file_chooses_the_cluster(user):
    user.write({"sortie.yaml": "cluster: elsewhere"})
    with pytest.raises(sortie.SortieError, match="elsewhere"):
        sortie.Executor().submit(abs, -1)
    assert sortie.Executor(["lab"]).submit(abs, -1).result() == 1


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


def test_large_values_stream(user):
    # 1 GB keeps the same bound, and takes a minute.
    size = 150_000_000
    output = user.python(f"""
        import os, re, sortie

        def peak(pid="self"):
            return int(re.search(r"VmHWM:\\s*(\\d+)", open(f"/proc/{{pid}}/status").read())[1]) * 1024

        def reverse(data):
            return data[::-1], peak()

        data = os.urandom(1000) * ({size} // 1000)
        future = sortie.Executor(memory="4G", max_upload_bytes=1000).submit(reverse, data)
        ends = data[:1000], data[-1000:]
        del data
        result, there = future.result()
        assert len(result) == {size} and ends == (result[:-1001:-1], result[999::-1])
        print(peak(), peak(future.run._link.child.pid), there)
    """)
    here, child, there = map(int, output.split())
    assert here + child < 3 * size and there < 3 * size
