"""The child process: threads, forks, signals, terminals, notebooks, and the end of either side."""

import contextlib
import multiprocessing
import os
import pickle
import pty
import signal
import subprocess
import sys
import termios
import textwrap
import threading
import time
import tty
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel
from support import HARNESS, until

import sortie


def children_of(pid):
    """The Node processes that it has started."""
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_child = int((folder / "stat").read_text().rpartition(")")[2].split()[1]) == pid
            if is_child and b"rpc.js" in (folder / "cmdline").read_bytes():
                found.append(int(folder.name))
    return found


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "Z"
    except OSError:
        return True


def start_python(user, source, **options):
    return user.start(sys.executable, "-uc", "import sortie\n" + textwrap.dedent(source), **options)


def test_importing_loads_and_starts_nothing(user):
    source = "import sys; before = set(sys.modules); import sortie; print(*set(sys.modules) - before)"
    assert user.python(source) == "sortie\n"


def test_connections_share_one_child_which_ends_with_the_last(user):
    user.python(
        """
        import gc, os, sortie
        from test_process import children_of, until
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
    # A signal that comes just before the main thread blocks has the same effect as one that goes to another thread.
    threading.Timer(0.5, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGINT)).start()
    began = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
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


def test_the_parents_pipes_stay_its_own(user):
    program = start_python(
        user,
        """
        import os, sys
        with sortie.connect() as cluster, cluster.up() as nodes:
            code = nodes.shell(words=["sh", "-c", "read line; echo $line; exit 5"])
            print(code, [os.get_blocking(fd) for fd in range(3)])
            print(sys.stdin.readline(), end="")
            cluster.exec(["true"], stdin=sys.stdin)
        """,
        stdin=subprocess.PIPE,
    )
    print("for the shell", file=program.stdin, flush=True)
    assert program.stdout.readline() == "for the shell\n"
    assert program.stdout.readline() == "5 [True, True, True]\n"
    print("for Python", file=program.stdin, flush=True)
    assert (program.wait(), program.stdout.read(), program.stderr.read()) == (0, "for Python\n", "")


class Terminal:
    """A Python program with a terminal of its own."""

    def __init__(self, user, source, then="true"):
        self.fd, self.far_end = pty.openpty()
        self.text = ""
        ends = {"stdin": self.far_end, "stdout": self.far_end, "stderr": self.far_end, "start_new_session": False}
        python = [sys.executable, "-c", "import sortie\n" + textwrap.dedent(source)]
        self.program = user.start("setsid", "--ctty", "sh", "-c", f'"$@"; {then}', "sh", *python, **ends)

    def expect(self, text):
        while text not in self.text:
            self.text += os.read(self.fd, 1000).decode()

    def type(self, line):
        os.write(self.fd, f"{line}\n".encode())


@pytest.mark.password
def test_a_prompt_reaches_the_terminal(user):
    source = """
        import sortie
        try:
            print(sortie.connect().exec(["echo", "logged", "in"]).stdout)
        except sortie.SortieError as error:
            print(error.code, error.hint)
        """
    assert user.python(source).startswith("login_required Run `sortie cluster login lab`")
    terminal = Terminal(user, source)
    terminal.expect("password:")
    terminal.type(HARNESS["password"])
    terminal.expect("logged in")
    assert user.python(source) == "logged in\n\n"


def test_a_shell_takes_the_terminal_and_the_child_leaves_it_alone_afterwards(user):
    source = """
        import os, time
        nodes = sortie.connect().up()
        print("exit code", nodes.shell(words=["sh", "-c", "test -t 0 && echo Name: && read name && exit $name"]))
        print("pid", os.getpid(), "waits")
        time.sleep(600)
        """
    terminal = Terminal(user, source, then="sleep 600")
    terminal.expect("Name:")
    terminal.type("7")
    terminal.expect("waits")
    assert "exit code 7" in terminal.text
    parent = int(terminal.text.split()[-2])
    (child,) = children_of(parent)
    # As a shell's line editor does, as soon as Python has ended.
    tty.setraw(terminal.far_end)
    os.kill(parent, signal.SIGKILL)
    until(lambda: has_ended(child), "the child to end")
    assert not termios.tcgetattr(terminal.far_end)[3] & termios.ICANON


def test_a_notebook_shows_a_run_and_interrupts_a_call(user):
    manager, client = start_new_kernel(startup_timeout=120)

    def cell(source, on_output=lambda: None):
        outputs = []

        def collect(message):
            if message["msg_type"] in ("execute_result", "stream", "error"):
                outputs.append(message["content"])
                on_output()

        client.execute_interactive(source, output_hook=collect, timeout=120)
        return outputs

    try:
        cell("import sortie; cluster = sortie.connect(); run = cluster.submit(run='echo \"<b>\"; sleep 600')")
        interrupts = [manager.interrupt_kernel]
        printed, stopped = cell(
            "for chunk in run.logs(follow=True): print(chunk.decode(), end='', flush=True)",
            lambda: interrupts and interrupts.pop()(),
        )
        assert (printed["text"], stopped["ename"]) == ("<b>\n", "KeyboardInterrupt")
        (shown,) = cell("run.status(); run")
        assert shown["data"]["text/plain"].endswith(" on lab: running>")
        assert ">running" in shown["data"]["text/html"]

        (shown,) = cell("run.kill('KILL'); run.wait(); run.status(); run")
        assert "&lt;b&gt;" in shown["data"]["text/html"]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
