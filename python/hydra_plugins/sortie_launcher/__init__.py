"""`hydra/launcher=sortie`. Hydra imports this at the start of every program, so the work is in sortie._hydra."""

from collections.abc import Sequence
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig

from sortie.types import Job

# The multirun itself says what to run.
_NOT_SETTINGS = ("run", "script", "jobs", "groups", "sweep", "samples", "sample_seed", "task_id")


class SortieLauncher(Launcher):
    def __init__(self, **settings: Any) -> None:
        self._settings = settings

    def setup(self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig) -> None:
        from sortie._hydra.multirun import Multirun

        self._multirun = Multirun(hydra_context, task_function, config, **self._settings)

    def launch(self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int) -> Sequence[JobReturn]:
        return self._multirun.launch(job_overrides, initial_job_idx)


ConfigStore.instance().store(
    group="hydra/launcher",
    name="sortie",
    provider="sortie",
    node={
        "_target_": f"{__name__}.SortieLauncher",
        "_convert_": "all",
        "python": "python3",
        "detach": False,
        **{key: None for key in [*Job.__annotations__, "dotenv", "in_", "rebuild"] if key not in _NOT_SETTINGS},
    },
)
