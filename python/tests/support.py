"""What tests import besides the fixtures of conftest.py."""

import contextlib
import json
import os
import signal
import subprocess
import sys
import textwrap
import threading
import time
from pathlib import Path

if "SORTIE_TEST_HARNESS" not in os.environ:
    raise SystemExit("These tests need a wheel and a cluster. Run them with: npm run test:python")

HARNESS = json.loads(os.environ["SORTIE_TEST_HARNESS"])
REPOSITORY = Path(HARNESS["repository"])
TOOLS_PYTHON = str(Path(HARNESS["tools"], "bin", "python"))
"""A Python with Hydra, submitit, Optuna, Dask and NumPy, but without sortie. The cluster sees it too."""

HELD = {"hold": True}

# npm's cache and settings are in the real home folder, so this is read before a test user replaces it.
WITH_NODE = {
    **{name: value for name, value in os.environ.items() if not name.startswith(("npm_", "INIT_CWD"))},
    "PATH": HARNESS["pathWithNode"],
}


def until(condition, what, seconds=120):
    """Returns the condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.05)
    return value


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


def ctrl_c_without_waking():
    """A signal that comes just before the main thread blocks has the same effect as one that goes to another thread."""
    threading.Timer(0.5, lambda: signal.pthread_kill(threading.get_ident(), signal.SIGINT)).start()


class User:
    def __init__(self, made):
        self.env = made["env"]
        self.project = Path(made["project"])
        self.root = Path(made["root"])
        """sortie's folder on the cluster. Tests and jobs see it, like `project`, at the same path."""
        self.config = made["config"]
        """The cluster's entry in the config file."""
        self.cluster_home = Path(made["clusterHome"])
        self.cluster_directory = Path(made["clusterDirectory"])
        self.on_login = made["onLogin"]
        """The words that run a command on the login node, without SSH."""
        self._programs = []

    def write(self, files):
        """Takes {path in the project: text}, and removes the text's common indentation."""
        for name, text in files.items():
            path = self.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(textwrap.dedent(text))

    def start(self, *words, **options):
        """Starts a program in the project, with pipes for its output. It is killed after the test."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        program = subprocess.Popen(words, **{**pipes, "text": True, "start_new_session": True, **options})
        self._programs.append(program)
        return program

    def run(self, *words, code=0, **options):
        """Runs a program to its end, checks its exit code, and returns an object with `stdout` and `stderr`."""
        program = self.start(*words, **options)
        stdout, stderr = program.communicate()
        assert code in (None, program.returncode), f"{words} exited {program.returncode}:\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(words, program.returncode, stdout, stderr)

    def python(self, source, **options):
        """Runs a Python program as `__main__`, and returns what it printed."""
        return self.run(sys.executable, "-c", textwrap.dedent(source), **options).stdout

    def sortie(self, *words, **options):
        """Runs the wheel's `sortie` command."""
        return self.run("sortie", *words, **options)

    def json(self, *words):
        return json.loads(self.sortie(*words, "--json", code=None).stdout)

    def sh(self, script):
        """Runs bash on the login node as Slurm's administrator, and returns what it printed."""
        return self.run(*self.on_login, "bash", "--norc", "-c", script).stdout

    def stop_programs(self):
        for program in self._programs:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(program.pid, signal.SIGKILL)
            program.kill()
            program.wait()
