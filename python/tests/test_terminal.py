"""What the child process shares with the user: pipes, a terminal or a notebook."""

import os
import pty
import signal
import subprocess
import sys
import termios
import textwrap
import tty

import pytest
from jupyter_client.manager import start_new_kernel
from support import HARNESS, children_of, has_ended, start_python, until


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
        # A slow answer would otherwise be shown as the last known status, which has no lines of the log.
        cell("sortie._handles.REFRESH_SECONDS = 120")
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
