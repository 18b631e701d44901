"""The Python package mirrors the TypeScript library, and users' type checkers can rely on it."""

import re
import subprocess
import sys

from support import HARNESS, REPOSITORY, WITH_NODE

import sortie


def node(*words):
    return subprocess.run(["node", *words], cwd=REPOSITORY, env=WITH_NODE, capture_output=True, text=True)


def snake_case(name):
    return re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", name)


def test_the_generated_files_are_up_to_date():
    checked = node("scripts/python/generate.mjs", "--check")
    assert (checked.stderr, checked.returncode) == ("", 0)


def test_every_export_and_method_of_the_library_has_a_counterpart():
    """This reads the sources itself, so that it also notices what the generator overlooks."""
    exported = node("-e", "import('./dist/index.js').then((library) => console.log(...Object.keys(library)))")
    names = [name if name[0].isupper() else snake_case(name) for name in exported.stdout.split()]
    assert "connect_all" in names
    assert [name for name in names if not hasattr(sortie, name)] == []

    sources = "".join(path.read_text() for path in REPOSITORY.glob("src/**/*.ts"))
    for owner in (sortie.Cluster, sortie.Clusters, sortie.Run, sortie.Tunnel):
        (body,) = re.findall(rf"^export interface {owner.__name__} [^\n]*\{{$(.*?)^\}}", sources, re.M | re.S)
        methods = [snake_case(name) for name in re.findall(r"^  (\w+)[(<]", body, re.M)]
        assert methods
        assert [name for name in methods if not hasattr(owner, name) and not hasattr(owner, f"{name}_")] == []


def test_a_type_checker_sees_the_types(tmp_path):
    (tmp_path / "program.py").write_text(
        """import sortie
with sortie.connect("lab") as cluster:
    run = cluster.submit(run=["true"], gpus="a100:2", retry={"attempts": 3}, sweep={"lr": [0.1]})
    code: int | None = run.wait(timeout=60).exit_code
    chunk: bytes = next(run.logs(follow=True))
    cluster.submit(run="true", gpu=1)
    run.wait().exitCode
    run.wait().state == "finished"
"""
    )
    words = [HARNESS["mypy"], "--strict", "--python-executable", sys.executable, "--cache-dir=/dev/null", "program.py"]
    checked = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert re.findall(r"^program.py:(\d+): error", checked.stdout, re.M) == ["6", "7", "8"], checked.stdout
