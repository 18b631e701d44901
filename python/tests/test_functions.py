"""Where a call runs, and what travels with it. Functions are defined inside the tests, so that they travel by value."""

import os
import sys
import time
from pathlib import Path

import pytest

import sortie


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
