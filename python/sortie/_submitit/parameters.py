"""From submitit's parameters, the shared ones and Slurm's, to job keys."""

from __future__ import annotations

import math
import warnings
from collections.abc import Mapping
from typing import Any

# The shared parameters, by the names that submitit's Slurm executor has for them.
SLURM_NAMES = {
    "name": "job_name",
    "timeout_min": "time",
    "tasks_per_node": "ntasks_per_node",
}

_KEYS = {
    "job_name": "name",
    "ntasks_per_node": "ranks",
    "cpus_per_task": "cpus",
    "nodes": "nodes",
    "partition": "partition",
    "account": "account",
    "qos": "qos",
    "array_parallelism": "parallel",
}
# sortie has one log for both streams, and decides itself when to use srun.
_WITHOUT_EFFECT = ("stderr_to_stdout", "use_srun")
_CONDITIONS = {"afterok": "success", "afternotok": "failure", "afterany": "end", "aftercorr": "each"}
_UNSUPPORTED = ("srun_args", "teardown")


def job_keys(slurm: Mapping[str, Any]) -> dict[str, Any]:
    """`slurm` has the arguments of `SlurmExecutor.update_parameters`, and `mem_gb`."""
    more = {name.replace("-", "_"): value for name, value in (slurm.get("additional_parameters") or {}).items()}
    # submitit's own default.
    keys: dict[str, Any] = {"time": "5"}
    sbatch: dict[str, Any] = {}
    for name, value in {**slurm, **more}.items():
        if value is None or name in _WITHOUT_EFFECT or name == "additional_parameters":
            continue
        if name in _UNSUPPORTED:
            if value:
                warnings.warn(f"sortie has no equivalent of slurm_{name}, so it is left out.", stacklevel=2)
        elif name in _KEYS:
            keys[_KEYS[name]] = value
        elif (converted := _convert(name, value)) is not None:
            keys.update(converted)
        else:
            sbatch[name.replace("_", "-")] = value
    # With several tasks, each would have to see only its own GPUs, and sortie refuses the option.
    if "gpus-per-task" in sbatch and keys.get("ranks", 1) == 1:
        keys["gpus"] = sbatch.pop("gpus-per-task")
    return {**keys, **({"sbatch": sbatch} if sbatch else {})}


def _convert(name: str, value: Any) -> dict[str, Any] | None:
    """None for a parameter that goes to sbatch as it is."""
    if name == "time":
        return {"time": str(value)}
    if name == "mem_gb":
        return {"memory": f"{math.ceil(value * 1024)}M" if value else "0"}
    if name == "mem":
        return {"memory": f"{value}M" if str(value).isdigit() and int(value) else str(value)}
    if name in ("gpus_per_node", "num_gpus"):
        return {"gpus": value} if value else {}
    if name == "gres" and (value == "gpu" or str(value).startswith("gpu:")) and "," not in value:
        return {"gpus": value.removeprefix("gpu").removeprefix(":") or 1}
    if name == "constraint":
        return {"features": value.split(",")}
    if name == "dependency" and (needs := _needs(value)):
        return {"after": needs}
    if name == "exclusive" and isinstance(value, bool):
        return {"exclusive": value}
    if name == "setup":
        # Under submitit, a line that fails does not stop the job.
        return {"activate": "\n".join(["set +e", *value])}
    if name == "signal_delay_s":
        return {"retry": {"warn": f"{value}s"}}
    return None


def _needs(dependency: str) -> list[dict[str, str]] | None:
    """From `afterok:ID:ID,afterany:ID`."""
    parts = [part.split(":") for part in dependency.split(",")]
    if "?" in dependency or any(kind not in _CONDITIONS for kind, *_ in parts):
        return None
    return [{"ref": ref, "on": _CONDITIONS[kind]} for kind, *refs in parts for ref in refs]
