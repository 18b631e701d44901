"""Fixtures for tests of the installed wheel against a real cluster. scripts/python/test.ts sets both up.

    npm run test:python                                              everything, in several processes
    npm run test:python -- python/tests/test_library.py -k logs      some tests, in one process

`import sortie` finds the wheel, never the checkout, and there is no Node on the PATH. All tests share one cluster.
Its `python3` has this Python's version and no packages. `TOOLS_PYTHON` also runs there, and has all that tests import.
"""

import json
import os
import socket

import pytest
from support import HARNESS, User

import sortie


@pytest.fixture
def user(monkeypatch, request):
    """A new user of the cluster `lab`. The test runs in their project folder, with their config and environment."""
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(HARNESS["users"])
        connection.sendall(b"password" if request.node.get_closest_marker("password") else b"key")
        with connection.makefile() as lines:
            made = User(json.loads(lines.readline()))
            for name in [name for name in os.environ if name.startswith(("SLURM_", "SBATCH_", "SSH_", "GIT_"))]:
                monkeypatch.delenv(name)
            # With it, every start of Node reads certificates for 50 ms.
            monkeypatch.delenv("NODE_EXTRA_CA_CERTS", raising=False)
            monkeypatch.delenv("SORTIE_CLUSTER", raising=False)
            for name, value in made.env.items():
                monkeypatch.setenv(name, value)
            monkeypatch.chdir(made.project)
            yield made
            made.stop_programs()
            monkeypatch.undo()
            # The other end now cancels the user's jobs and deletes their folders.
            connection.shutdown(socket.SHUT_WR)
            lines.read()


@pytest.fixture
def cluster(user):
    with sortie.connect() as opened:
        yield opened


def pytest_runtest_logreport(report):
    if report.when == "call" or not report.passed:
        _record(report)


def pytest_collectreport(report):
    if not report.passed:
        _record(report)


def _record(report):
    """For the report that ends the test command. A skipped test counts as failed."""
    if "PYTEST_XDIST_WORKER" in os.environ:
        return  # The main process hears of it too.
    # The end of a traceback says most.
    message = "\n".join(report.longreprtext.splitlines()[-40:])
    with open(HARNESS["results"], "a") as results:
        print(json.dumps({"passed": report.passed, "name": report.nodeid, "message": message}), file=results)
