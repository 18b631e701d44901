from __future__ import annotations

import functools
import importlib.util
import inspect
import os
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import submitit
from submitit.core import core, utils

from . import parameters
from .job import SortieJob

# sortie sets these for several ranks. submitit's TorchDistributedEnvironment fails if it is not the first to set them.
_TORCH_VARIABLES = ("RANK", "LOCAL_RANK", "WORLD_SIZE", "LOCAL_WORLD_SIZE", "MASTER_ADDR", "MASTER_PORT")
_WITHOUT_TORCH_VARIABLES = ("env", *(word for name in _TORCH_VARIABLES for word in ("-u", name)))
_ENTRY_POINT = b"[submitit]\njob_environment = sortie._submitit.environment:SortieJobEnvironment\n"


class SortieExecutor(core.Executor):
    """What `submitit.AutoExecutor(folder, cluster="sortie")` uses. Its arguments come with the prefix `sortie_`."""

    job_class = SortieJob

    def __init__(
        self,
        folder: str | Path,
        cluster: str | None = None,
        python: str | None = None,
        max_num_timeout: int | None = None,
    ) -> None:
        from .._api import connect

        super().__init__(folder)
        slurm = _slurm_arguments_of_caller()
        # slurm_python names an interpreter on the cluster too.
        self._python = python or slurm.get("python") or "python3"
        self.max_num_timeout = slurm.get("max_num_timeout", 3) if max_num_timeout is None else max_num_timeout
        self._cluster = connect(cluster)
        self._slurm_parameters: dict[str, Any] = {}

    @classmethod
    def affinity(cls) -> int:
        # Never chosen unasked, so that installing sortie changes no other program.
        return 0

    @classmethod
    def _valid_parameters(cls) -> set[str]:
        return _AnyJobKey()

    def _convert_parameters(self, params: dict[str, Any]) -> dict[str, Any]:
        shared = {parameters.SLURM_NAMES.get(name, name): value for name, value in params.items()}
        slurm = {parameters.SLURM_NAMES.get(name, name): value for name, value in _slurm_arguments_of_caller().items()}
        for name, value in {**shared, **slurm}.items():
            # Of two parameters for one key, the later one counts.
            self._slurm_parameters.pop(name, None)
            self._slurm_parameters[name] = value
        return {}

    def _internal_process_submissions(self, delayed_submissions: list[utils.DelayedSubmission]) -> list[core.Job[Any]]:
        from .._functions.executor import Executor

        is_array = len(delayed_submissions) > 1
        calls = [(each.function, each.args, each.kwargs) for each in delayed_submissions]
        keys = self._job_keys()
        python = shlex.split(keys.pop("python", self._python))
        executor = Executor(self._cluster, python=[*_WITHOUT_TORCH_VARIABLES, *python], **keys)
        futures = executor._submit_calls(calls, is_sweep=is_array, chunksize=1, fallback=_submitit_files())
        first = futures[0]._follower.last_heard(futures[0].task)
        ranks = range(first.ranks if first else 1)
        jobs: list[core.Job[Any]] = []
        for future, submission in zip(futures, delayed_submissions):
            job: SortieJob[Any] = SortieJob(self.folder, future.id.replace("/", "_"), ranks)
            job._adopt(future, submission)
            jobs.append(job)
        return jobs

    def _job_keys(self) -> dict[str, Any]:
        from_slurm = parameters.job_keys(self._slurm_parameters)
        keys = {**from_slurm, **self.parameters}
        if "sbatch" in from_slurm and "sbatch" in self.parameters:
            keys["sbatch"] = {**from_slurm["sbatch"], **self.parameters["sbatch"]}
        # submitit requeues any job after a preemption.
        retry = {"attempts": self.max_num_timeout + 1, "signal": submitit.JobEnvironment.USR_SIG}
        given = self.parameters.get("retry", {})
        keys["retry"] = {
            **retry,
            **from_slurm.get("retry", {}),
            **(given if isinstance(given, Mapping) else {"attempts": given}),
        }
        keys["env"] = {
            "SUBMITIT_EXECUTOR": self.name(),
            "SUBMITIT_FOLDER": self._remote_folder(),
            **keys.get("env", {}),
        }
        return keys

    def _remote_folder(self) -> str:
        """For `JobEnvironment().paths`, which must lie in the run's copy of the project."""
        relative = os.path.relpath(self.folder)
        return self.folder.name if relative.startswith("..") else relative


class _AnyJobKey(set[str]):
    """Accepts `sortie_KEY` for any KEY, which sortie then checks itself.

    It lists none. submitit would read a listed name without a prefix, such as `partition`, as ours and not as Slurm's.
    """

    def __contains__(self, name: object) -> bool:
        return True


def _slurm_arguments_of_caller() -> dict[str, Any]:
    """AutoExecutor drops the `slurm_` arguments unless its cluster is "slurm", and a plug-in cannot ask for them.

    But they are what existing code has, and a job without its partition or account would be the wrong job.
    """
    frame = inspect.currentframe()
    while frame and frame.f_globals.get("__name__") != submitit.AutoExecutor.__module__:
        frame = frame.f_back
    given = frame.f_locals["kwargs"] if frame else {}
    return {name.removeprefix("slurm_"): value for name, value in given.items() if name.startswith("slurm_")}


@functools.cache
def _submitit_files() -> dict[str, bytes]:
    """submitit and what it imports, for a cluster that lacks them, and the entry point of this plug-in."""
    from .._functions.inputs import sources_of

    sources = dict(sources_of(Path(submitit.__file__).parent, "submitit"))
    extensions = importlib.util.find_spec("typing_extensions")
    if extensions and extensions.origin:
        sources["typing_extensions.py"] = Path(extensions.origin)
    return {
        **{name: path.read_bytes() for name, path in sources.items()},
        "sortie_submitit-0.dist-info/METADATA": b"Metadata-Version: 2.1\nName: sortie-submitit\nVersion: 0\n",
        "sortie_submitit-0.dist-info/entry_points.txt": _ENTRY_POINT,
    }
