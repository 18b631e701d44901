"""The Hydra launcher: Hydra's own suites, and whole programs."""

import json
import signal
import sys
from pathlib import Path

import pytest
from hydra.test_utils import launcher_common_tests
from support import TOOLS_PYTHON, until

ON_CLUSTER = f"hydra.launcher.python={TOOLS_PYTHON}"

pytestmark = [pytest.mark.usefixtures("user"), pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.mark.parametrize(("launcher_name", "overrides"), [("sortie", [ON_CLUSTER])])
class TestLauncher(launcher_common_tests.LauncherTestSuite):
    pass


@pytest.mark.parametrize(("launcher_name", "overrides"), [("sortie", [ON_CLUSTER, "hydra.sweeper.max_batch_size=2"])])
class TestBatchedSweeper(launcher_common_tests.BatchedSweeperTestSuite):
    pass


PROJECT = {
    "conf/config.yaml": "{lr: 1, PATH: none, gate: null, data: '${hydra:runtime.cwd}/data.txt'}",
    "data.txt": "frozen",
    "helper.py": "def loss(lr): return 1 / lr",
    "train.py": """
        import logging, os, time
        from pathlib import Path
        import helper, hydra
        from hydra.core.hydra_config import HydraConfig

        @hydra.main(config_path="conf", config_name="config", version_base=None)
        def main(cfg):
            logging.info(f"lr is {cfg.lr}")
            while cfg.gate and not os.path.exists(cfg.gate):
                time.sleep(0.1)
            assert cfg.data == hydra.utils.to_absolute_path("data.txt")
            assert cfg.data.startswith(os.environ["SORTIE_PROJECT"])
            seen = [Path(cfg.data).read_text(), os.getenv("SLURM_CPUS_PER_TASK"), os.getenv("my_var")]
            Path(HydraConfig.get().runtime.output_dir, "seen.txt").write_text(str(seen))
            return helper.loss(cfg.lr)

        if __name__ == "__main__":
            main()
        """,
}
MULTIRUN = [sys.executable, "train.py", "-m", "hydra/launcher=sortie", ON_CLUSTER]


def test_a_multirun_is_one_sweep_whose_outputs_come_back(user, cluster):
    user.write(PROJECT)
    settings = ["hydra.launcher.cpus=2", "+hydra.launcher.env.my_var=x"]
    printed = user.run(*MULTIRUN, *settings, "lr=0.5,0.25", "PATH=a").stdout

    (sweep,) = Path("multirun").glob("*/*")
    assert (sweep / "1/seen.txt").read_text() == "['frozen', '2', 'x']"
    assert "lr is 0.25" in (sweep / "1/train.log").read_text()
    assert "lr=0.5" in (sweep / "0/.hydra/overrides.yaml").read_text()
    run = cluster.get("train")
    assert f"Submitted as the sweep {run.id}." in printed
    rows = [(row.params["lr"], row.params["cfg.PATH"], row.result) for row in run.results()]
    assert rows == [("0.5", "a", {"value": 2}), ("0.25", "a", {"value": 4})]
    assert not [file for file in cluster.plan(run="true").files if file.path.startswith("multirun")]


def test_a_failed_job_raises_its_own_error_and_spoils_no_other(user, cluster):
    user.write({f"app/{name}": text for name, text in PROJECT.items()} | {"sortie.yaml": "time: 5m"})
    places = ["hydra.sweep.dir=out", "hydra.sweep.subdir=lr-${lr}", "hydra.job.chdir=true"]
    failed = user.run(*MULTIRUN, *places, "hydra.launcher.folder=separate", "lr=0,2", cwd="app", code=1)

    assert "ZeroDivisionError" in failed.stderr
    assert "return 1 / lr" in failed.stderr
    assert sorted(str(path) for path in Path("app/out").glob("*/seen.txt")) == [
        "app/out/lr-0/seen.txt",
        "app/out/lr-2/seen.txt",
    ]
    assert [row.state for row in cluster.get("train").results()] == ["failed", "completed"]


def test_detaching_and_ctrl_c_leave_the_jobs_running(user, cluster):
    user.write(PROJECT)
    gate = user.project.parent / "gate"
    user.run(*MULTIRUN, "hydra.launcher.detach=true", "hydra.launcher.name=detached", f"gate={gate}", "lr=4")
    program = user.start(*MULTIRUN, f"gate={gate}", "lr=4")
    until(lambda: "#0" in program.stdout.readline(), "the submission")
    program.send_signal(signal.SIGINT)
    assert "This has not stopped the jobs." in program.communicate()[0]

    gate.touch()
    for run in map(cluster.get, ["detached", "train"]):
        assert (run.wait().state, run.results()[0].result) == ("completed", {"value": 0.25})
    assert len(list(Path(cluster.get("detached").pull().directory).glob("multirun/*/*/0/seen.txt"))) == 1


SWEEPER = """
    import json
    from dataclasses import dataclass
    from hydra.core.config_store import ConfigStore
    from hydra.core.plugins import Plugins
    from hydra.plugins.sweeper import Sweeper

    @dataclass
    class Conf:
        _target_: str = "hydra_plugins.following.Following"

    ConfigStore.instance().store(group="hydra/sweeper", name="following", node=Conf)

    class Following(Sweeper):
        def setup(self, *, hydra_context, task_function, config):
            self.launcher = Plugins.instance().instantiate_launcher(hydra_context, task_function, config)

        def sweep(self, arguments):
            (first,) = self.launcher.launch([["lr=8"]], 0)
            (second,) = self.launcher.launch([[f"lr={first.return_value / 2}"]], 1)
            print(json.dumps([first.return_value, second.return_value, second.hydra_cfg.hydra.runtime.output_dir]))
    """


def test_a_sweeper_that_only_the_laptop_has_gets_the_values(user, tmp_path, monkeypatch):
    user.write({**PROJECT, tmp_path / "hydra_plugins/following.py": SWEEPER})
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    words = [*MULTIRUN, "hydra/sweeper=following", f"hydra.sweep.dir={tmp_path}/out"]
    assert json.loads(user.run(*words).stdout.splitlines()[-1]) == [0.125, 16, f"{tmp_path}/out/1"]
    assert (tmp_path / "out/1/seen.txt").exists()
    assert "this sweeper needs them" in user.run(*words, "hydra.launcher.detach=true", code=1).stderr


def test_mistakes_are_explained(user):
    user.write(PROJECT)
    refused = user.run(*MULTIRUN, "hydra.launcher.partition=nowhere", code=1).stderr
    assert ("nowhere" in refused, "Traceback" in refused) == (True, False)
    assert "has no module omegaconf" in user.run(*MULTIRUN, "hydra.launcher.python=python3", code=1).stderr


def test_packed_jobs_with_a_structured_config_and_a_callback(user, cluster):
    program = """
        import enum, os, pathlib
        from dataclasses import dataclass
        import hydra
        from hydra.core.config_store import ConfigStore
        from omegaconf import OmegaConf

        class Kind(enum.Enum):
            small = 1
            large = 2

        @dataclass
        class Config:
            kind: Kind = Kind.small

        ConfigStore.instance().store(name="config", node=Config)

        @hydra.main(config_name="config", version_base=None)
        def main(cfg):
            pathlib.Path(f"{cfg.kind.name}.txt").touch()
            return {"kind": OmegaConf.to_object(cfg).kind.value, "job": os.environ["SLURM_JOB_ID"]}

        main()
        """
    user.write({"train.py": program})
    callback = "+hydra.callbacks.log._target_=hydra.experimental.callbacks.LogJobReturnCallback"
    printed = user.run(*MULTIRUN, callback, "hydra.launcher.workers=1", "kind=small,large").stdout

    first, second = (row.result for row in cluster.get("train").results())
    assert (first["kind"], second["kind"], first["job"]) == (1, 2, second["job"])
    assert "Files outside the output folders: 2." in printed
    assert "Succeeded with return value" in next(Path("multirun").glob("*/*/1/train.log")).read_text()
