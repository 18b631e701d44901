from __future__ import annotations

import os
from collections.abc import Sequence
from typing import ClassVar

from submitit.core.job_environment import JobEnvironment


class SortieJobEnvironment(JobEnvironment):
    """What `submitit.JobEnvironment()` gives inside a job. Its `job_id` is the one that the client's job has."""

    _env: ClassVar[dict[str, str]] = {
        "job_id": "SORTIE_RUN_ID",
        "num_tasks": "SLURM_NTASKS",
        "num_nodes": "SORTIE_NUM_NODES",
        "node": "SORTIE_NODE_RANK",
        "global_rank": "SORTIE_RANK",
        "local_rank": "SLURM_LOCALID",
        "array_task_id": "SORTIE_TASK",
    }

    @property
    def array_job_id(self) -> str | None:
        return None if self.array_task_id is None else self.raw_job_id

    @property
    def hostnames(self) -> Sequence[str]:
        return os.environ["SORTIE_NODES"].split(",")
