"""The cluster's side: one job of a multirun. sortie ships this module with the run."""

from __future__ import annotations

import contextlib
import json
import os
from dataclasses import dataclass
from typing import Any

from hydra.core.singleton import Singleton
from hydra.core.utils import run_job, setup_globals
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, flag_override

MAX_RESULT_BYTES = 100_000


@dataclass
class JobRunner:
    context: HydraContext
    task_function: TaskFunction
    singletons: Any
    """Hydra's global state, with the user's resolvers and stored configs."""
    sweep_folder: str
    """Relative to the top of the run's folder."""

    def __call__(self, config: DictConfig, subfolder: str) -> Any:
        """Returns or raises what the task function does, so that a failed job is a failed task."""
        Singleton.set_state(self.singletons)
        setup_globals()
        hydra = config.hydra
        with flag_override(hydra, "readonly", False):
            # `get_original_cwd` and `to_absolute_path` then find the shipped project.
            hydra.runtime.cwd = as_literal(os.getcwd())
            hydra.sweep.dir = as_literal(os.path.join(os.environ["SORTIE_PROJECT"], self.sweep_folder))
            hydra.sweep.subdir = as_literal(subfolder)
        returned = run_job(
            task_function=self.task_function,
            config=config,
            job_dir_key="hydra.sweep.dir",
            job_subdir_key="hydra.sweep.subdir",
            hydra_context=self.context,
        )
        value = returned.return_value
        _record_result(value)
        return value


def as_literal(text: str) -> str:
    """So that OmegaConf sees no interpolation in it."""
    return text.replace("${", r"\${")


def _record_result(value: object) -> None:
    """For `sortie results` and the dashboard, if the value is plain data and the job has not written its own."""
    if value is None or os.environ["SORTIE_RANK"] != "0":
        return
    with contextlib.suppress(TypeError, ValueError, FileExistsError):
        text = json.dumps(value if isinstance(value, dict) else {"value": value}, default=_as_number)
        if len(text) <= MAX_RESULT_BYTES:
            with open(os.environ["SORTIE_RESULT"], "x", encoding="utf-8") as file:
                file.write(text)


def _as_number(value: Any) -> Any:
    """A scalar of NumPy's or PyTorch's."""
    if getattr(value, "ndim", None) != 0:
        raise TypeError("Not plain data.")
    return value.item()
