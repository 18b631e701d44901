"""The laptop's side: each batch of a multirun becomes one sweep, with a task for each job."""

from __future__ import annotations

import concurrent.futures
import copy
import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra import version
from hydra.core.config_store import ConfigStore
from hydra.core.hydra_config import HydraConfig
from hydra.core.singleton import Singleton
from hydra.core.utils import JobReturn, JobStatus, configure_log, filter_overrides, setup_globals
from hydra.errors import CompactHydraException
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf, flag_override

from .._errors import SortieError
from .._functions.executor import Executor
from .._functions.futures import Future, as_completed
from .._functions.resume import AXIS
from .job import JobRunner, as_literal
from .outputs import Outputs

log = logging.getLogger("sortie.hydra")

_BASIC_SWEEPER = "hydra._internal.core_plugins.basic_sweeper.BasicSweeper"


@dataclass
class Job:
    number: int
    overrides: Sequence[str]
    config: DictConfig
    folder: Path
    remote_subfolder: str


class Multirun:
    def __init__(
        self, context: HydraContext, task_function: TaskFunction, config: DictConfig, *, detach: bool, **keys: Any
    ) -> None:
        if not isinstance(detach, bool):
            raise CompactHydraException(f"hydra.launcher.detach must be true or false, and is {detach!r}.")
        if detach and config.hydra.sweeper._target_ != _BASIC_SWEEPER:
            raise CompactHydraException(
                "With hydra.launcher.detach=true no job returns a value, and this sweeper needs them. Leave it out."
            )
        self._context = context
        self._task_function = task_function
        self._config = config
        self._detach = detach
        self._keys = {**keys, "name": keys.get("name") or config.hydra.job.name}
        self._executor: Executor | None = None

    def launch(self, job_overrides: Sequence[Sequence[str]], first_number: int) -> list[JobReturn]:
        if not job_overrides:
            return []
        setup_globals()
        configure_log(self._config.hydra.hydra_logging, self._config.hydra.verbose)
        outputs = Outputs(str(self._config.hydra.sweep.dir))
        outputs.prepare()
        jobs = [self._compose(number, each, outputs) for number, each in enumerate(job_overrides, first_number)]
        try:
            futures = self._submit(jobs, outputs)
        except SortieError as error:
            # Hydra prints this kind of error without a traceback.
            raise CompactHydraException(str(error)) from error
        run = futures[0].run
        later = f"To wait for them and fetch their files: sortie wait {run.id}; sortie pull {run.id}"
        try:
            log.info(f"Submitted as the sweep {run.id}. To see its output: sortie logs {run.id}")
            for job in jobs:
                log.info(f"\t#{job.number} : {' '.join(filter_overrides(job.overrides))}")
            if self._detach:
                log.info(later)
                return [_job_return(job, JobStatus.COMPLETED, None) for job in jobs]
            returns = _wait(jobs, futures)
            if others := outputs.fetch(run):
                log.info(f"Files outside the output folders: {others}. To fetch them: sortie pull {run.id}")
        except BaseException:
            log.warning(f"This has not stopped the jobs. {later}")
            raise
        return returns

    def _compose(self, number: int, overrides: Sequence[str], outputs: Outputs) -> Job:
        config = self._context.config_loader.load_sweep_config(self._config, list(overrides))
        with flag_override(config, ["readonly", "struct"], False):
            config.hydra.job.id = number
            config.hydra.job.num = number
            # Their classes are those of plug-ins, which the cluster may lack.
            for name in ("sweeper", "launcher"):
                plain = OmegaConf.to_container(config.hydra[name], enum_to_str=True)
                config.hydra[name] = None
                config.hydra[name] = plain
        outer = HydraConfig.instance().cfg
        try:
            HydraConfig.instance().set_config(config)
            subdir = str(config.hydra.sweep.subdir)
        finally:
            HydraConfig.instance().cfg = outer
        return Job(number, overrides, config, *outputs.place(subdir, number))

    def _submit(self, jobs: list[Job], outputs: Outputs) -> list[Future[Any]]:
        # One connection serves all batches.
        self._executor = self._executor or Executor(**self._keys)
        context, singletons = _portable(self._context)
        runner = JobRunner(context, self._task_function, singletons, outputs.remote)
        calls: list[Any] = [(runner, (job.config, job.remote_subfolder), {}) for job in jobs]
        return self._executor._submit_calls(calls, is_sweep=True, shared=runner, chunksize=1, params=_params(jobs))


def _wait(jobs: list[Job], futures: list[Future[Any]]) -> list[JobReturn]:
    job_of: dict[concurrent.futures.Future[Any], Job] = dict(zip(futures, jobs))
    returns = {}
    for future in as_completed(futures):
        job = job_of[future]
        error = concurrent.futures.CancelledError() if future.cancelled() else future.exception()
        if error is None:
            returns[job.number] = _job_return(job, JobStatus.COMPLETED, future.result())
        else:
            log.error(f"\t#{job.number} failed. {type(error).__name__}: {error}")
            returns[job.number] = _job_return(job, JobStatus.FAILED, error)
    return [returns[job.number] for job in jobs]


def _job_return(job: Job, status: JobStatus, value: Any) -> JobReturn:
    """As Hydra's own launcher would give it, with this machine's paths."""
    task_config = copy.deepcopy(job.config)
    with flag_override(task_config, ["readonly", "struct"], False):
        del task_config["hydra"]
    hydra = job.config.hydra
    with flag_override(hydra, "readonly", False):
        hydra.runtime.output_dir = as_literal(str(job.folder))
    changes_folder = not version.base_at_least("1.2") if hydra.job.chdir is None else hydra.job.chdir
    return JobReturn(
        overrides=list(hydra.overrides.task),
        cfg=task_config,
        hydra_cfg=job.config,
        working_dir=str(job.folder if changes_folder else Path.cwd()),
        task_name=hydra.job.name,
        status=status,
        _return_value=value,
    )


def _portable(context: HydraContext) -> tuple[HydraContext, Any]:
    """Copies of the context and of Hydra's global state, without the configs of plug-ins that the cluster may lack."""
    state = Singleton.get_state()
    state["instances"].pop(HydraConfig, None)
    store = state["instances"][ConfigStore]
    for group in ("sweeper", "launcher"):
        store.repo["hydra"].pop(group, None)
    # The context refers to the store too.
    return copy.deepcopy(context, {id(ConfigStore.instance()): store}), state


def _params(jobs: list[Job]) -> list[dict[str, str]]:
    """Each job's overrides, as columns for `sortie results` and the dashboard."""
    pairs = [[each.lstrip("+~").partition("=") for each in job.overrides] for job in jobs]
    values = [{key: value for key, _, value in own if not re.match("hydra[./]", key)} for own in pairs]
    columns: dict[str, tuple[str, str]] = {}
    for key in dict.fromkeys(key for own in values for key in own):
        # A column is also a variable of the task. It must not replace PATH or http_proxy, or another column.
        name = f"cfg.{key}" if key.isupper() or key == AXIS or key.endswith("_proxy") else key
        columns.setdefault(re.sub(r"\W", "_", name), (name, key))
    return [{name: own.get(key, "") for name, key in columns.values()} for own in values]
