"""How a call that fails, or cannot be made, is reported."""

import concurrent.futures
import pickle
import sys
import threading
import time
import traceback
from pathlib import Path

import pytest
from support import HELD, until

import sortie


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
    # Slurm refuses a time that has passed when the request reaches it.
    user.sh(f"scontrol update job {late.run.snapshot.slurm_ids[0]} EndTime=now+7")
    for future, state in [(held, "cancelled"), (large, "out_of_memory"), (late, "timeout")]:
        error = future.exception()
        assert isinstance(error, sortie.RunFailed) and error.state == state
        assert future.run.status().reason in str(error)
    assert isinstance(held.exception(), concurrent.futures.CancelledError)
