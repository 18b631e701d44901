"""The Python examples, run as they are."""

import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from jupyter_client.manager import start_new_kernel
from support import REPOSITORY, TOOLS_PYTHON


def copy_example(user, name):
    shutil.copytree(REPOSITORY / "examples" / name, user.project, dirs_exist_ok=True)


def test_optuna_prunes_trials_by_cancelling_their_runs(user):
    copy_example(user, "optuna")
    # A trial that is to be pruned must not end first, however slow this machine is.
    source = (
        Path("search.py").read_text().replace("time.sleep(0.2)", "time.sleep(600 if rate < 0.01 and epoch > 3 else 0)")
    )
    Path("search.py").write_text(source.replace("(0.3, 0.2)", "(0.3, 0.2, 0.001)").replace("TRIALS = 8", "TRIALS = 4"))
    best = re.fullmatch(r"best rate (\S+), [12] of 4 trials pruned\n", user.run(sys.executable, "search.py").stdout)
    assert float(best[1]) >= 0.3
    states = [run["state"] for run in user.json("wait", "--experiment", "tune-rate")]
    assert len(states) == 4
    assert set(states) == {"completed", "cancelled"}


def test_a_notebook_gets_its_results_in_a_new_kernel(user):
    copy_example(user, "notebook")
    *cells, last = re.split(r"^# %%.*", Path("session.py").read_text(), flags=re.MULTILINE)[1:]
    _, estimate, error, sweep = run_in_kernel(cells)
    assert re.fullmatch(r"Estimate\(hits=7\d{3}, darts=10000\)", estimate)
    assert "TypeError" in error
    assert re.fullmatch(r"<sortie.MapResults throw-\w+: \d+ of 100 done>", sweep)
    assert float(run_in_kernel([last])[0]) == pytest.approx(3.14, abs=0.01)


def run_in_kernel(cells):
    """What each cell shows."""
    manager, client = start_new_kernel(startup_timeout=120)
    try:
        return [run_cell(client, cell) for cell in cells]
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)


def run_cell(client, cell):
    messages = []
    reply = client.execute_interactive(cell, output_hook=messages.append)["content"]
    assert reply["status"] == "ok", "\n".join(reply["traceback"])
    return "".join(each["content"]["data"]["text/plain"] for each in messages if each["msg_type"] == "execute_result")


def test_a_dask_client_on_the_laptop(user):
    copy_example(user, "dask")
    with open("sortie.yaml", "a") as job:
        print("activate:", json.dumps(f"PATH={Path(TOOLS_PYTHON).parent}:$PATH"), file=job)
    assert int(user.run(sys.executable, "laptop.py").stdout) == sum(number**2 for number in range(256))
    assert [run["done"] for run in user.json("wait", "dask")] == [True]
