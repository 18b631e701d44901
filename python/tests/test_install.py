"""The wheel: what is in it, the ways to install it, and the `sortie` command that it gives."""

import base64
import csv
import hashlib
import io
import json
import os
import re
import shutil
import struct
import subprocess
import sys
import tarfile
import urllib.request
import zipfile
from pathlib import Path

import cloudpickle
import pytest
from support import HARNESS, REPOSITORY, TOOLS_PYTHON, WITH_NODE

import sortie

WHEEL = Path(HARNESS["wheel"])
VERSION = json.loads((REPOSITORY / "package.json").read_text())["version"]


def build_wheel(*options):
    words = ["node", REPOSITORY / "scripts/python/wheel.mjs", "--quick", *options]
    return subprocess.run(words, env=WITH_NODE, capture_output=True, text=True)


def pip_install(environment, source, env=None):
    subprocess.run([TOOLS_PYTHON, "-m", "venv", "--without-pip", environment], check=True)
    pip = [TOOLS_PYTHON, "-m", "pip", "--python", environment / "bin/python", "install", "--no-cache-dir"]
    return subprocess.run([*pip, "--no-index", "--no-deps", source], env=env, capture_output=True, text=True)


def test_these_tests_use_the_wheel_and_have_no_node():
    assert not Path(sortie.__file__).is_relative_to(REPOSITORY)
    assert (shutil.which("node"), shutil.which("npm")) == (None, None)
    assert sortie.__version__ == VERSION


def test_the_wheel_holds_its_licences_and_a_true_record():
    assert re.fullmatch(rf"sortie_slurm-{VERSION}-py3-none-manylinux_2_\d+_{os.uname().machine}\.whl", WHEEL.name)
    info = f"sortie_slurm-{VERSION}.dist-info"
    with zipfile.ZipFile(WHEEL) as wheel:
        assert "sortie/py.typed" in wheel.namelist()
        assert {name.split("/")[0] for name in wheel.namelist()} <= {"sortie", "hydra_plugins", info}
        assert b"Node.js is licensed for use as follows" in wheel.read(f"{info}/licenses/NODE-LICENSE")
        assert b"json-rpc-2.0" in wheel.read(f"{info}/licenses/THIRD-PARTY-NOTICES.txt")
        assert wheel.read(f"{info}/licenses/LICENSE") == (REPOSITORY / "LICENSE").read_bytes()
        *rows, own = csv.reader(io.StringIO(wheel.read(f"{info}/RECORD").decode()))
        assert [name for name, *_ in [*rows, own]] == wheel.namelist()
        for name, digest, size in rows:
            content = wheel.read(name)
            expected = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).rstrip(b"=").decode()
            assert (digest, int(size)) == (f"sha256={expected}", len(content))


def test_the_command_runs_a_job_and_gives_its_exit_code(user):
    assert user.sortie("run", "--", "sh", "-c", 'echo "$0"; exit 7', "a 'b'", code=7).stdout == "a 'b'\n"
    assert user.run(sys.executable, "-m", "sortie", "--version").stdout == f"{VERSION}\n"


def test_the_dashboard_serves_its_page(user):
    url = user.start("sortie", "dashboard", "--no-open").stdout.readline().strip()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    assert b"app.js" in direct.open(url).read()
    assert len(direct.open(url.replace("/?", "/app.js?")).read()) > 10_000


def test_plain_ssh_lands_in_an_allocation(user, cluster):
    with cluster.up(name="dev") as nodes:
        block = user.sortie("ssh-config", "dev").stdout
        assert block.strip() == nodes.ssh_config().strip()
        user.write({"ssh_config": block})
        assert user.run("ssh", "-F", "ssh_config", "dev", "echo $SORTIE_RUN_ID").stdout == f"{nodes.id}\n"


def test_the_sandbox_starts_and_takes_a_job_from_python(user):
    user.sortie("sandbox", "up")
    with sortie.connect("sandbox") as sandbox:
        assert sandbox.submit(run="true").wait().state == "completed"
    user.sortie("sandbox", "down")


def test_on_a_login_node_and_inside_a_job(user):
    config = user.project.parent / "login.json"
    config.write_text(json.dumps({"clusters": {"lab": {"root": str(user.root)}}}))
    inner = "import sortie; cluster = sortie.connect(); print(cluster.current().id, cluster.submit(run='true').id)"
    outer = f"""if True:
        import shutil, sortie, sys
        assert not shutil.which("node")
        run = sortie.connect().submit(run=[sys.executable, "-c", {inner!r}])
        print(run.id, b"".join(run.logs(follow=True)).decode())
        """
    variables = [f"{name}={value}" for name, value in user.env.items() if name.startswith("XDG_")]
    # The login node has programs that this machine lacks, so it needs its own folder of links.
    programs = user.project.parent / "bin"
    user.sh(f"mkdir {programs} && ln -s /usr/bin/* {programs} && rm -f {programs}/{{node,nodejs}}")
    words = ["env", "-C", user.project, *variables, f"SORTIE_CONFIG={config}", f"PATH={programs}"]
    outer_id, current_id, inner_id = user.run(*user.on_login, *words, sys.executable, "-c", outer).stdout.split()
    assert outer_id == current_id
    assert user.json("wait", inner_id)[0]["state"] == "completed"


def test_uv_installs_it_as_a_tool_in_a_folder_with_a_space(user, tmp_path):
    installed = Path(cloudpickle.__file__).parent.parent
    (info,) = installed.glob("cloudpickle-*.dist-info")
    with zipfile.ZipFile(tmp_path / f"{info.stem}-py3-none-any.whl", "w") as wheel:
        for path in [*installed.glob("cloudpickle/*.py"), info / "METADATA", info / "WHEEL", info / "RECORD"]:
            wheel.write(path, path.relative_to(installed))
    folders = {"UV_TOOL_DIR": str(tmp_path / "my tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}
    install = [Path(TOOLS_PYTHON).with_name("uv"), "tool", "install", "--python", TOOLS_PYTHON, "--no-cache"]
    user.run(*install, "--offline", "--no-index", "--find-links", tmp_path, WHEEL, env={**os.environ, **folders})
    assert user.run(tmp_path / "bin/sortie", "exec", "--login", "--", "echo", "hello").stdout == "hello\n"

    (node,) = tmp_path.glob("my tools/**/_runtime/node")
    node.unlink()
    assert "Install sortie again" in user.run(tmp_path / "bin/sortie", "ls", code=1).stderr
    shutil.rmtree(tmp_path)


@pytest.fixture
def git_url(tmp_path):
    """A repository with the files of the checkout as they are now, committed or not."""
    copy = tmp_path / "repository"
    listed = subprocess.check_output(["git", "ls-files", "-zco", "--exclude-standard"], cwd=REPOSITORY, text=True)
    for name in listed.split("\0"):
        if (REPOSITORY / name).is_file() and not name.startswith("test/"):
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, copy / name)
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "Copy"]):
        subprocess.run(["git", *author, *words], cwd=copy, check=True)
    yield f"git+file://{copy}"
    shutil.rmtree(tmp_path)


@pytest.mark.timeout(400)
def test_pip_installs_from_a_git_url_where_there_is_node(git_url, tmp_path):
    refused = pip_install(tmp_path / "venv", git_url)
    assert refused.returncode == 1
    assert "there is no `node` on the PATH" in refused.stderr
    assert "Traceback" not in refused.stderr

    built = pip_install(tmp_path / "venv", git_url, {**WITH_NODE, "npm_config_prefer_offline": "true"})
    assert built.returncode == 0, built.stderr
    assert subprocess.check_output([tmp_path / "venv/bin/sortie", "--version"], text=True) == f"{VERSION}\n"


def node_archive(folder, name, program):
    """In the layout of those on nodejs.org. The program is only the start of one."""
    path = folder / f"{name}.tar.gz"
    with tarfile.open(path, "w:gz") as archive:
        for member, content in {"bin/node": program, "LICENSE": b"Node.js is licensed for use as follows"}.items():
            entry = tarfile.TarInfo(f"{name}/{member}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


LINUX_ARM = b"\x7fELF".ljust(18, b"\0") + struct.pack("<H", 183) + b"\0GLIBC_2.9\0GLIBC_2.28\0GLIBCXX_3.4.40\0"
MAC_ARM = struct.pack("<14I", 0xFEEDFACF, 0x0100000C, 0, 2, 1, 24, 0, 0, 0x32, 24, 1, 13 << 16 | 5 << 8, 0, 0)


@pytest.mark.parametrize(
    ("program", "options", "tag"),
    [
        (LINUX_ARM, [], "manylinux_2_28_aarch64"),
        (MAC_ARM, [], "macosx_13_0_arm64"),
        (MAC_ARM, ["--platform", "macosx_14_0_arm64"], "macosx_14_0_arm64"),
    ],
    ids=["linux", "mac", "stated"],
)
def test_a_wheel_for_another_platform_takes_the_node_of_an_archive(tmp_path, program, options, tag):
    built = build_wheel("--node-archive", node_archive(tmp_path, "node-v22.0.0", program), "--out", tmp_path, *options)
    path = Path(built.stdout.splitlines()[-1])
    assert path == tmp_path / f"sortie_slurm-{VERSION}-py3-none-{tag}.whl"
    with zipfile.ZipFile(path) as wheel:
        assert wheel.read("sortie/_runtime/node") == program


def test_a_wheel_that_could_not_start_is_refused(tmp_path):
    def complaint(archive, *options):
        built = build_wheel("--node-archive", archive, "--out", tmp_path / "out", *options)
        assert (built.returncode, "    at " in built.stderr, (tmp_path / "out").exists()) == (1, False, False)
        return built.stderr

    mac = node_archive(tmp_path, "node-v22.0.0-darwin-arm64", MAC_ARM)
    assert "this Node is for macosx_13_0_arm64" in complaint(mac, "--platform", "manylinux_2_28_x86_64")
    assert "needs 20.17 or later" in complaint(node_archive(tmp_path, "node-v18.20.0", MAC_ARM))
    assert "not a 64-bit program" in complaint(node_archive(tmp_path, "node-v22.0.0", b"#!/bin/sh"))
    assert "Cannot unpack" in complaint(REPOSITORY / "LICENSE")
    assert "There is no" in complaint(tmp_path / "missing.tar.gz")
