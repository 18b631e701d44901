"""The child process: threads, forks, signals, and the end of either side."""

import multiprocessing
import os
import pickle
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import children_of, ctrl_c_without_waking, has_ended, start_python, until

import sortie


def test_importing_loads_and_starts_nothing(user):
    source = "import sys; before = set(sys.modules); import sortie; print(*set(sys.modules) - before)"
    assert user.python(source) == "sortie\n"


def test_connections_share_one_child_which_ends_with_the_last(user):
    user.python(
        """
        import gc, os, sortie
        from support import children_of, until
        children = lambda: children_of(os.getpid())

        with sortie.connect() as first, sortie.connect() as second:
            run = first.submit(run="true")
            run.wait()
            assert len(children()) == 1
            first.close()
            assert second.get().id == run.id
        assert children() == []
        first.close()
        assert (repr(run), run.snapshot.state) == (f"<Run {run.id} on lab: completed>", "completed")
        try:
            run.status()
            raise SystemExit("A closed connection has answered.")
        except sortie.SortieError as error:
            assert error.code == "closed"

        # A run keeps its connection open, and nothing else does.
        run = sortie.connect().get()
        gc.collect()
        assert run.status().done
        del run
        until(lambda: not children(), "the child to end")
        """,
        env={**os.environ, "PYTHONPATH": os.path.dirname(__file__)},
    )


def test_threads_share_a_connection(cluster):
    def work(number):
        text = f"{number}\n" * 20_000
        assert cluster.exec(["cat"], stdin=text).stdout == text
        run = cluster.submit(run=["echo", str(number)])
        return b"".join(run.logs(follow=True)), run.wait().state

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(work, range(6))) == [(b"%d\n" % number, "completed") for number in range(6)]


def test_closing_ends_the_calls_of_other_threads(cluster):
    run = cluster.submit(run="echo up; sleep 600")
    chunks = run.logs(follow=True)
    next(chunks)
    with ThreadPoolExecutor() as threads:
        calls = [threads.submit(next, chunks), threads.submit(run.wait)]
        cluster.close()
        assert [call.exception().code for call in calls] == ["closed", "closed"]


def state_of(run):
    return run.wait().state


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_handles_work_in_other_processes(cluster, method):
    sweep = cluster.submit(run="exit $code", sweep={"code": [0, 1]})
    slurm_id = sweep.wait().slurm_ids[0]
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.map(state_of, [sweep, cluster.get(f"{slurm_id}_0")]) == ["failed", "completed"]
    error = pickle.loads(pickle.dumps(sortie.SortieError("usage", "What.", "Next.")))
    assert (error.code, str(error)) == ("usage", "What.\nNext.")


def test_a_forked_process_leaves_its_parents_connection_alone(user):
    source = """
        import os, sys, threading, sortie
        with sortie.connect() as cluster, cluster.up() as nodes:
            threading.Thread(target=lambda: [cluster.exec(["true"]) for _ in range(5)]).start()
            for uses_it in (True, False):
                if (pid := os.fork()) == 0:
                    if uses_it:
                        print(nodes.exec(["echo", "child"])[0].stdout, end="")
                    sys.exit()
                assert os.waitpid(pid, 0)[1] == 0
            print(nodes.status().state, nodes.exec(["echo", "parent"])[0].stdout, end="")
            for thread in threading.enumerate():
                if not thread.daemon and thread is not threading.current_thread():
                    thread.join()
        """
    assert user.python(source) == "child\nrunning parent\n"


def test_ctrl_c_stops_the_call_and_nothing_else(user):
    program = start_python(
        user,
        """
        import sys
        cluster = sortie.connect()
        run = cluster.submit(run="echo waiting; sleep 600")
        calls = [
            lambda: [print(chunk.decode(), end="") for chunk in run.logs(follow=True)],
            lambda: print("waiting") or run.wait(),
            lambda: cluster.exec(["sh", "-c", "echo $$; exec sleep 600"], stdout=sys.stdout),
        ]
        for call in calls:
            try:
                call()
            except KeyboardInterrupt:
                print(run.status().state)
        sys.stdin.read()
        """,
        stdin=subprocess.PIPE,
    )
    for _ in range(3):
        line = program.stdout.readline()
        # As a terminal and Jupyter do, to the whole process group.
        os.killpg(program.pid, signal.SIGINT)
        assert program.stdout.readline() == "running\n"
    until(lambda: user.sh(f"test -e /proc/{int(line)} || echo gone"), "the command to be killed")
    assert program.communicate() == ("", "")


def test_a_ctrl_c_that_does_not_wake_the_main_thread_still_stops_the_call(cluster):
    run = cluster.submit(run="sleep 600")
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_without_waking()
        run.wait(timeout=120)
    assert time.monotonic() - began < 100


def test_the_child_ends_with_its_parent_and_the_run_carries_on(user):
    program = start_python(
        user,
        """
        import os, sys
        run = sortie.connect().submit(run="sleep 600")
        # This one outlives its parent, and must not keep the parent's child alive.
        if os.fork() == 0:
            sys.stdin.read()
            os._exit(0)
        print(run.id)
        run.wait()
        """,
        stdin=subprocess.PIPE,
    )
    run_id = program.stdout.readline().strip()
    (child,) = children_of(program.pid)
    program.kill()
    until(lambda: has_ended(child), "the child to end")
    program.stdin.close()
    assert not user.json("status", run_id)[0]["done"]


def test_the_childs_death_is_a_clear_error(cluster):
    run = cluster.submit(run="echo up; sleep 600")
    chunks = run.logs(follow=True)
    next(chunks)
    threading.Timer(0.1, os.kill, (cluster._link.child.pid, signal.SIGKILL)).start()
    for call in (run.wait, lambda: next(chunks), cluster.list):
        with pytest.raises(sortie.SortieError, match=r"child process \(pid \d+\) was killed by signal 9") as raised:
            call()
        assert (raised.value.code, raised.value.hint) == ("closed", "Runs carry on. Connect again to reach them.")
    with sortie.connect() as again:
        assert again.get(run.id).status().state == "running"


def test_notes_are_logged_before_the_call_returns(cluster, caplog):
    cluster.submit(run="true", rebuild=True)
    assert [each.name for each in caplog.records if "nothing to rebuild" in each.message] == ["sortie"]
