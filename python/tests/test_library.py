"""The library's calls, from Python."""

import dataclasses
import io
import json
import os
import socket
import threading
from datetime import datetime, timedelta, timezone
from pathlib import Path

import numpy
import pytest
from support import TOOLS_PYTHON, until

import sortie


def output_of(run, **options):
    return b"".join(run.logs(follow=True, **options))


def test_a_run_from_submission_to_removal(user, cluster):
    user.write({"job.sh": r"printf 'caf\xc3\xa9 \xff\n'; echo made >out.txt; exit 3"})
    progress = []
    run = cluster.submit(name="first", run=["bash", "job.sh"], time="5m", on_progress=progress.append)

    assert output_of(run) == b"caf\xc3\xa9 \xff\n"
    status = run.wait()
    assert (status.state, status.exit_code, status.done, status.cluster) == ("failed", 3, True, "lab")
    assert isinstance(status, sortie.RunStatus)
    assert progress[-1].total_bytes > 0
    assert run.files() == [sortie.File(path="out.txt", size=5)]
    assert Path(run.pull(to=Path("back")).directory) == user.project / "back"
    assert Path("back/out.txt").read_text() == "made\n"
    assert [each.id for each in cluster.list(name="first", state=["failed"])] == [run.id]
    assert cluster.get("first").id == cluster.get(int(status.slurm_ids[0])).id == user.json("status", "first")[0]["id"]
    assert json.loads(json.dumps(dataclasses.asdict(run.status())))["attempts"][0]["exit_code"] == 3
    assert [each.id for each in cluster.remove({"older_than": timedelta(days=1)}, dry_run=True)] == []
    assert run.label(note="too short").note == "too short"
    assert [(row.id, row.bytes > 0) for row in cluster.du([run])] == [(run.id, True)]
    assert [each.freed.examples for each in cluster.remove({"state": "failed"}, files="*.txt")] == [
        [f"{run.id}/work/out.txt"]
    ]
    assert [each.id for each in cluster.remove([run])] == [run.id]


def test_only_the_librarys_names_change_case(cluster):
    script = """echo "$my_var $otherVar $learning_rate $seed"; echo '{"bestLoss": 1, "val_acc": 2}' >$SORTIE_RESULT"""
    sweep = {"learning_rate": numpy.array([1.0]), "seed": [2**63 + 1]}
    run = cluster.submit(
        {"env": {"my_var": 1e-05, "otherVar": Path("a/b")}, "name": "overridden"},
        name="cases",
        run=script,
        sweep=sweep,
        start_timeout=timedelta(minutes=10),
        gpus=None,
    )
    assert run.wait().state == "completed"
    assert output_of(run, task=0) == b"1e-05 a/b 1.0 9223372036854775809\n"
    (row,) = run.results()
    assert row.params == {"learning_rate": "1.0", "seed": "9223372036854775809"}
    assert row.result == {"bestLoss": 1, "val_acc": 2}
    job = run.status().job
    assert (job["name"], job["start_timeout"], list(job["env"])) == ("cases", "600s", ["my_var", "otherVar"])


def test_a_sweep_grows_and_its_tasks_are_named(cluster):
    run = cluster.submit(run='echo "$sample_name $SORTIE_ATTEMPT"', sweep=[{"sample_name": "a"}], task_id="sample_name")
    run.wait()
    assert run.extend(sweep={"sample_name": ("a", "b")}).wait().counts == {"completed": 2}
    run.retry(task=range(1, 2)).wait()
    assert [(task.id, task.attempt) for task in run.status().tasks] == [("a", 1), ("b", 2)]
    assert output_of(run, task="a") == b"a 1\n"


def test_calls_follow_the_current_folder_and_environment(user, cluster, monkeypatch):
    user.write({"other/only-here.txt": "here"})
    cluster.list()
    monkeypatch.chdir("other")
    monkeypatch.setenv("TOKEN", "set-later")
    run = cluster.submit(run='cat only-here.txt; test "$TOKEN" = set-later', secrets=["TOKEN"])
    assert (output_of(run), run.wait().state) == (b"here", "completed")

    monkeypatch.delenv("TOKEN")
    with pytest.raises(sortie.SortieError, match="TOKEN"):
        cluster.plan(run="true", secrets=["TOKEN"])

    os.mkdir("../gone")
    os.chdir("../gone")
    os.rmdir("../gone")
    assert cluster.get(run.id).id == run.id
    with pytest.raises(sortie.SortieError, match="current folder"):
        cluster.plan(run="true")


def test_errors_have_a_code_and_a_hint(cluster):
    def failure(call, *args, **kwargs):
        with pytest.raises(sortie.SortieError) as raised:
            call(*args, **kwargs)
        return raised.value

    refused = failure(cluster.submit, run="true", partition="nowhere")
    assert refused.code == "refused"
    assert "nowhere" in refused.message
    assert refused.hint in str(refused)
    misspelt = failure(cluster.submit, run="true", gpu=1)
    assert (misspelt.code, "gpus" in str(misspelt)) == ("invalid_job", True)
    assert failure(cluster.get, "no-such-run").code == "not_found"
    assert failure(sortie.connect, "no-such-cluster").code == "unknown_cluster"
    assert str(failure(cluster.exec, "ls -l")) == "`words` takes a list, not a value of type str."
    assert str(failure(cluster.list, all="no")) == "`all` takes True or False, not a value of type str."
    assert "`env.A` cannot be a value of type object" in str(failure(cluster.submit, run="true", env={"A": object()}))
    assert failure(cluster.submit, run="true", cpus=float("nan")).code == "invalid_job"
    with pytest.raises(TypeError, match=r"Cluster.list\(\).*'everything'"):
        cluster.list(everything=True)
    assert [run for run in cluster.list() if run.kind != "foreign"] == []


def test_a_timeout_or_an_event_stops_the_call_and_not_the_run(cluster):
    run = cluster.submit(run="echo started; sleep 600")
    assert next(run.logs(follow=True)) == b"started\n"
    with pytest.raises(sortie.SortieError) as timeout:
        run.wait(timeout=0.5)
    assert timeout.value.code == "timeout"

    stop = threading.Event()
    with pytest.raises(sortie.SortieError) as aborted:
        for _ in run.watch(signal=stop):
            stop.set()
    assert aborted.value.code == "aborted"
    threading.Timer(0.2, (later := threading.Event()).set).start()
    with pytest.raises(sortie.SortieError, match="aborted"):
        run.wait(signal=later)

    assert run.status().state == "running"
    run.cancel()
    assert [status.state for status in run.watch()][-1] == run.snapshot.state == "cancelled"


def test_files_and_streams_travel_both_ways(user, cluster):
    data = os.urandom(3_000_001)
    there = user.root.with_name(f"{user.root.name}-data")
    assert cluster.upload(io.BytesIO(data), there).files[0].size == len(data)
    back = io.BytesIO()
    cluster.download(there, back)
    assert back.getvalue() == data
    cluster.download(there, Path("copy"))
    cluster.upload(Path("copy"), f"{there}.2")
    assert Path(f"{there}.2").read_bytes() == data

    echoed = io.BytesIO()
    assert cluster.exec(["cat"], stdin=io.BytesIO(data), stdout=echoed).exit_code == 0
    assert echoed.getvalue() == data
    cluster.exec(["cat"], stdin=data, stdout=echoed)
    assert echoed.getvalue() == data * 2
    text = io.StringIO()
    cluster.exec(["cat"], stdin=("€" * 100_000).encode(), stdout=text)
    assert text.getvalue() == "€" * 100_000
    assert cluster.exec(["sh", "-c", "cat; echo $0 >&2; exit 4", 7], stdin="in").stderr == "7\n"


def test_a_failing_file_or_callback_ends_the_call_with_its_own_error(user, cluster):
    class Broken:
        chunks = [b"the first half"]

        def read(self, size):
            return self.chunks.pop()

        def write(self, data):
            raise OSError("The disk is full.")

    target = user.root.with_name(f"{user.root.name}-half")
    with pytest.raises(IndexError):
        cluster.upload(Broken(), target)
    with pytest.raises(OSError, match="The disk is full"):
        cluster.exec(["yes"], stdout=Broken())
    assert cluster.exec(["test", "-e", target]).exit_code == 1


def test_the_inventory_and_plans(user, cluster):
    user.write({"a.txt": "abc"})
    assert "cpu01" in [node.name for node in cluster.nodes()]
    assert sum(gpu.total for gpu in cluster.gpus()) > 0
    assert sum(partition.default for partition in cluster.partitions()) == 1
    assert any(check.ok for check in cluster.check())
    plan = cluster.plan(run="true", time=timedelta(hours=2))
    assert plan.files == [sortie.File(path="a.txt", size=3)]
    assert any(option.startswith("--time=") and "2" in option for option in plan.runs[0].options)
    assert abs(cluster.estimate_start(run="true") - datetime.now(timezone.utc)) < timedelta(days=400)


def test_an_allocation_with_commands_sockets_and_tunnels(user, cluster):
    states = []
    with cluster.up(name="dev", on_status=lambda status: states.append(status.state)) as nodes:
        (result,) = nodes.exec(["hostname"])
        assert result.stdout == f"{result.host}\n"
        assert "Host dev\n" in nodes.ssh_config()
        assert cluster.submit(run="true", in_=nodes).wait().allocation == nodes.id

        class InterruptOnOutput:
            def write(self, data):
                interrupt.set()

        interrupt = threading.Event()
        # Slurm may signal the sleep before the shell, and that must not end the loop.
        script = "trap 'exit 9' INT; echo ready; while :; do sleep 0.2 & wait; done"
        (ended,) = nodes.exec(["bash", "-c", script], stdout=InterruptOnOutput(), interrupt=interrupt)
        assert ended.exit_code == 9

        with socket.create_server(("127.0.0.1", 0)) as server, nodes.expose(server.getsockname()[1]) as tunnel:
            nodes.exec(["bash", "-c", f"echo inward >/dev/tcp/{tunnel.host}/{tunnel.port}"])
            with server.accept()[0] as connection:
                assert connection.recv(100) == b"inward\n"
        tunnel.wait_closed()
    assert states
    assert nodes.status().done


def test_a_worker_is_reached_by_a_socket_or_a_local_port(cluster):
    serve = f"exec {TOOLS_PYTHON} -m http.server $SORTIE_PORT"
    run = cluster.submit(groups={"web_server": {"run": serve, "port": "auto"}})
    ready = next(status for status in run.watch() if status.ready or status.done)
    (worker,) = ready.groups["web_server"]

    def first_line(connection):
        with connection, connection.makefile("rb") as reply:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return reply.read().splitlines()[0]

    assert first_line(run.dial(worker)) == b"HTTP/1.0 200 OK"
    with run.forward({"host": worker.host, "port": worker.port}) as tunnel:
        assert first_line(socket.create_connection((tunnel.host, tunnel.port))) == b"HTTP/1.0 200 OK"
    run.cancel()


def test_all_clusters_at_once(user):
    config = Path(os.environ["SORTIE_CONFIG"])
    clusters = {"lab": user.config, "twin": {**user.config, "root": f"{user.root}-twin"}}
    config.write_text(json.dumps({"clusters": clusters}))
    run = sortie.submit(run="true", cluster="twin")
    assert run.wait().cluster == "twin"

    def only_lab(cluster):
        if cluster.name == "twin":
            raise sortie.SortieError("refused", "Not here.")
        return {cluster.name: cluster.exec(["echo", "hi"]).stdout, "kept": object}

    notes = []
    with sortie.connect_all(on_note=notes.append) as everywhere:
        assert everywhere.get(run.id).id == run.id
        assert everywhere.ask(only_lab) == [{"lab": "hi\n", "kept": object}]
        assert until(lambda: notes, "the note") == ["Leaving out twin. Not here."]
        with pytest.raises(ZeroDivisionError):
            everywhere.ask(lambda cluster: 1 / 0)

    settings = {"ssh": {"host": "lab", "config_file": user.config["ssh"]["configFile"]}, "root": f"{user.root}-twin"}
    with sortie.connect(settings) as direct:
        assert direct.get().id == run.id
