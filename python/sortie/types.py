# Generated from the TypeScript library by `npm run generate`. Do not edit.
"""What the library takes, as typed dicts, and what it returns, as frozen dataclasses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypedDict

from ._basic_types import Duration, Record, Scalar, StrPath

__all__ = [
    "AttemptStatus",
    "BatchScript",
    "Check",
    "ChildJob",
    "ClusterConfig",
    "ClusterConfigContainer",
    "ClusterGroupResultsRuns",
    "ClusterRemoveRuns",
    "DiskSize",
    "DiskUsage",
    "Dockerfile",
    "Endpoint",
    "ErrorCode",
    "ExecResult",
    "Exported",
    "Failure",
    "File",
    "Freed",
    "Gpu",
    "GpuCount",
    "Group",
    "Job",
    "JobAfter",
    "JobLink",
    "JobNotify",
    "JobRetry",
    "JobRetryGrow",
    "JobSetup",
    "JobWorkdir",
    "Node",
    "NodeJob",
    "Partition",
    "Plan",
    "PlanRun",
    "PlanRunArray",
    "PlanRunFirstTask",
    "PlanRunPartition",
    "Progress",
    "PulledRun",
    "RemoteWorkdir",
    "ResultGroup",
    "ResultRow",
    "RunDiff",
    "RunDiffFile",
    "RunFilter",
    "RunKind",
    "RunState",
    "RunStatus",
    "RunStatusGit",
    "RunStatusHost",
    "RunStatusLink",
    "RunStatusPacking",
    "SshConfig",
    "Statistics",
    "TaskResources",
    "TaskStatus",
    "Transfer",
    "Usage",
    "UsageReport",
    "UsageSample",
    "WastefulRun",
    "Worker",
]

ErrorCode = Literal[
    "aborted",
    "ambiguous",
    "closed",
    "cluster_error",
    "conflict",
    "connection_failed",
    "disk_full",
    "ended",
    "image_failed",
    "internal",
    "invalid_config",
    "invalid_job",
    "login_required",
    "newer_format",
    "not_found",
    "refused",
    "sandbox_unavailable",
    "setup_failed",
    "slurm_unavailable",
    "timeout",
    "too_large",
    "unknown_cluster",
    "usage",
]
"""What went wrong, as a name that programs can rely on. Later versions may add names."""

RunKind = Literal["allocation", "foreign", "job", "pipeline", "sweep"]
"""The set may grow."""

RunState = Literal[
    "cancelled",
    "completed",
    "failed",
    "node_failed",
    "out_of_memory",
    "pending",
    "preempted",
    "running",
    "suspended",
    "timeout",
    "unknown",
]
"""The set may grow: `done` says whether a run has ended."""


class _BatchScript(TypedDict):
    text: str
    """Starts with #!. Its #SBATCH lines are only comments here."""


class BatchScript(_BatchScript, total=False):
    """A script that runs as under `sbatch`: once, by its own interpreter, free to call `srun`."""

    file_name: str
    """The name of its file, which errors and `squeue` show."""
    job_name: str
    """Slurm's name for the job, if that is not the run's. It is SLURM_JOB_NAME."""
    args: Sequence[str]
    array: str | int
    """Task indices in Slurm's form: 0-9, or 1,3,10-20:2."""
    output: str
    """A Slurm file name pattern, as are error and input."""
    error: str
    input: str
    append: bool
    """Add to output and error files that exist, instead of emptying them."""
    components: Sequence[Mapping[str, Scalar]]
    """The sbatch options of the second and later components of a heterogeneous job."""


class ClusterConfig(TypedDict, total=False):
    """One entry of the config's `clusters`."""

    ssh: str | SshConfig
    """An alias or `user@host[:port]`. Left out on a login node."""
    preset: str
    slurm_cluster: str
    """Slurm's `--clusters`, for a cluster that is reached from another's login node."""
    root: str
    defaults: Job
    prolog: str
    gpus: Mapping[str, str]
    features: Mapping[str, str]
    container: ClusterConfigContainer
    proxy: str


class ClusterConfigContainer(TypedDict, total=False):
    runtime: Literal["apptainer", "enroot", "podman", "singularity"]
    mounts: Mapping[str, str]
    env: Mapping[str, str]


class ClusterGroupResultsRuns(TypedDict):
    experiment: str


class ClusterRemoveRuns(TypedDict):
    older_than: Duration


class _Dockerfile(TypedDict):
    dockerfile: str


class Dockerfile(_Dockerfile, total=False):
    """An image to build from a Dockerfile."""

    context: str
    target: str
    args: Mapping[str, Scalar]
    ssh: str | bool | Sequence[str]
    cache_from: str | Sequence[str]


class Endpoint(TypedDict):
    host: str
    port: int | None


class Group(TypedDict, total=False):
    """Nodes that have one role. A group inherits the resources and the image that it does not state."""

    nodes: int
    """Number of nodes."""
    ranks: Literal["gpus"] | int
    """Copies of the command per node, or "gpus" for one per GPU."""
    cpus: Literal["share"] | int
    """CPUs per rank, or "share". A share is the same fraction of a node's CPUs as the job has of its GPUs."""
    memory: str
    """Memory per node, such as 32G, or "share". An amount needs a unit."""
    gpus: str | int | Sequence[str | int]
    """GPUs per node: 2, a100, a100:2, or a list of alternatives."""
    partition: str
    """Slurm partition, or auto for every one that can serve the job."""
    features: str | Sequence[str]
    """Features that every node must have."""
    exclusive: bool
    """Share the nodes with no other job."""
    mpi: str
    """srun's --mpi, such as pmix."""
    run: str | Sequence[str]
    """What each of the group's ranks runs."""
    port: Literal["auto"] | int
    """The port that each rank listens on, or auto for a free one."""
    bind: str
    """The address to listen on."""
    env: Mapping[str, Scalar]
    """Environment variables for this group only."""
    image: str | Dockerfile
    """A container to run in: a registry reference, a .sif or .sqsh file, an image archive, or a Dockerfile to
    build.
    """


class Job(TypedDict, total=False):
    """A job description: the same object as a job file."""

    name: str
    """The run's name. By default, that of its file or script."""
    cluster: str | Sequence[str]
    """A configured cluster. Given a list, sortie takes the one that can start the job first."""
    nodes: int
    """Number of nodes."""
    ranks: Literal["gpus"] | int
    """Copies of the command per node, or "gpus" for one per GPU."""
    cpus: Literal["share"] | int | str
    """CPUs per rank, or "share". A share is the same fraction of a node's CPUs as the job has of its GPUs. In a
    sweep, "{threads}" takes it from that column.
    """
    memory: str
    """Memory per node, such as 32G, or "share". An amount needs a unit. In a sweep, "{mem}" takes it from that
    column.
    """
    gpus: str | int | Sequence[str | int]
    """GPUs per node: 2, a100, a100:2, or a list of alternatives. In a sweep, "{gpus}" takes it from that column."""
    partition: str
    """Slurm partition, or auto for every one that can serve the job."""
    features: str | Sequence[str]
    """Features that every node must have."""
    exclusive: bool
    """Share the nodes with no other job."""
    mpi: str
    """srun's --mpi, such as pmix."""
    time: str | float
    """Time limit: 90m, 1h30m, 2d, or one of Slurm's forms. In a sweep, "{time}" takes it from that column."""
    account: str
    """Slurm account."""
    qos: str
    """Slurm quality of service."""
    start_timeout: Duration
    """Cancel the run if it has not started and become ready within this time."""
    sbatch: Mapping[str, Scalar]
    """Any other sbatch option. Give its long name; true stands for an option that takes no value."""
    workdir: StrPath | bool | RemoteWorkdir | JobWorkdir
    """The folder to ship. false ships nothing, and {remote: PATH} runs in a folder on the cluster. With {remote:
    PATH, sync: true}, that folder is first brought up to date with the project. With {local: PATH, start:
    SUBFOLDER}, the job starts in that subfolder, wherever it is submitted from.
    """
    files: Mapping[str, str]
    """More files or folders to ship. Each entry maps a path in the run's folder to a local path."""
    links: Mapping[str, str | JobLink]
    """Symbolic links. Each entry maps a path in the run's folder to a path on the cluster or in another run."""
    here: bool
    """On a login node: run in the current folder with this shell's environment, and copy nothing."""
    env: Mapping[str, Scalar]
    """Environment variables. Values are taken exactly as typed: nothing in them is expanded."""
    secrets: Sequence[str]
    """The names of variables whose values are secret. They are read from the caller's environment or --dotenv."""
    image: str | Dockerfile
    """A container to run in: a registry reference, a .sif or .sqsh file, an image archive, or a Dockerfile to
    build.
    """
    mounts: Mapping[str, str]
    """Folders to mount in the container. Each entry maps a path in the container to a path on the cluster."""
    setup: str | JobSetup
    """Bash text that runs once before the job. With inputs, runs share what it builds, and it runs again only
    when the text, an input file, the prolog or the image changes.
    """
    activate: str
    """Bash text that is sourced before every rank, exec and shell."""
    run: str | Sequence[str]
    """The command: bash text or a list of words. It runs once per rank on every node."""
    once: bool
    """Run the command once, on the first node. Otherwise it runs once per rank."""
    script: BatchScript
    """A batch script, in place of run. It runs as sbatch would run it."""
    experiment: str
    """A label shared by related runs."""
    note: str
    """What this run is for, in your own words."""
    key: str
    """Submitting this key again returns the same run. Each experiment has its own keys."""
    params: Mapping[str, Scalar]
    """Values that `sortie results` shows as columns. The job itself does not get them."""
    sweep: str | Sequence[Mapping[str, Scalar]] | Mapping[str, Scalar | Sequence[Scalar | Sequence[Scalar]]]
    """The values of the tasks: a grid, a list of rows, or a CSV, TSV or JSONL file."""
    samples: int
    """Draw this many points of the sweep at random, instead of running all."""
    sample_seed: int
    """Repeat the draw that had this seed. Without it, sortie chooses a seed and records it."""
    parallel: int
    """How many tasks of a sweep may run at once."""
    task_id: str
    """The sweep's column that names each task. --task, on: each, pull and extend then go by these ids."""
    workers: int
    """Run a sweep's tasks in at most this many Slurm jobs at once. The resource keys then describe one such
    worker.
    """
    slots: int
    """How many tasks a worker runs at once. They share its CPUs and GPUs evenly. Default: 1."""
    folder: Literal["separate", "shared"]
    """Whether the tasks of a sweep work in one shared copy of the project, or in separate ones. Default:
    separate.
    """
    after: str | Sequence[str | JobAfter] | JobAfter
    """Runs to wait for."""
    retry: int | JobRetry
    """When to run the job again. A number is the most attempts, counting the first."""
    notify: JobNotify
    """Whom to mail, and what bash text to run, once the whole run has ended in any way."""
    groups: Mapping[str, Group]
    """Sets of nodes that have different roles. The top-level run is then their controller."""
    jobs: Mapping[str, Job]
    """The jobs of a pipeline. The other top-level keys are defaults for them."""


class _JobAfter(TypedDict):
    ref: str


class JobAfter(_JobAfter, total=False):
    on: Literal["each", "end", "failure", "success"]


class _JobLink(TypedDict):
    run: str


class JobLink(_JobLink, total=False):
    path: str


class JobNotify(TypedDict, total=False):
    mail: str
    run: str


class JobRetry(TypedDict, total=False):
    attempts: int
    on: Sequence[Literal["failed", "node_failed", "out_of_memory", "preempted", "timeout"] | int]
    signal: str
    warn: Duration
    grow: JobRetryGrow


class JobRetryGrow(TypedDict, total=False):
    memory: float
    time: float


class _JobSetup(TypedDict):
    run: str


class JobSetup(_JobSetup, total=False):
    inputs: Sequence[str]
    on: Literal["login", "node"]


class _JobWorkdir(TypedDict):
    local: str


class JobWorkdir(_JobWorkdir, total=False):
    start: str


class _RemoteWorkdir(TypedDict):
    remote: str


class RemoteWorkdir(_RemoteWorkdir, total=False):
    sync: bool
    local: str
    start: str


class RunFilter(TypedDict, total=False):
    """Selects the ended runs that pass every test that is given. Of a list, any one value will do."""

    older_than: Duration
    """They ended longer ago than this."""
    state: RunState | Sequence[RunState]
    experiment: str | Sequence[str]
    among: Sequence[str]
    """They have one of these ids, such as those that a dry run gave."""


class _SshConfig(TypedDict):
    host: str


class SshConfig(_SshConfig, total=False):
    user: str
    port: int
    identity_file: StrPath
    host_key: str
    """A public key (`ssh-ed25519 AAAA...`) that the host must present."""
    proxy_jump: str
    proxy_command: str
    config_file: StrPath


@dataclass(frozen=True, kw_only=True, repr=False)
class AttemptStatus(Record):
    attempt: int
    started_at: str
    ended_at: str | None
    exit_code: int | None
    nodes: list[str]
    memory_bytes: int | None = None
    """What it had, with `retry.grow`. Memory is for each node."""
    time_limit_seconds: float | None = None
    capped: list[Literal["memory", "time"]] | None = None
    """What could not grow any further: it had the most that its partition and QOS allow."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(Record):
    name: str
    ok: bool
    detail: str
    hint: str | None


@dataclass(frozen=True, kw_only=True, repr=False)
class ChildJob(Record):
    """A job that a run has submitted with `sbatch`. Its Slurm id is a ref, so `get` gives the rest."""

    slurm_id: str
    state: RunState
    done: bool
    exit_code: int | None


@dataclass(frozen=True, kw_only=True, repr=False)
class DiskSize(Record):
    """Space on the cluster's disk, as a quota counts it."""

    bytes: int
    files: int
    """Folders and symbolic links count too."""
    partial: bool | None = None
    """The true size is larger: the count ran out of time, or could not read something."""


@dataclass(frozen=True, kw_only=True, repr=False)
class DiskUsage(Record):
    id: str
    """A run's id, the folder of a shared build in the store, `uploads` or `other`."""
    kind: RunKind | Literal["environment", "image", "other", "uploads"]
    """The set may grow."""
    cluster: str
    bytes: int
    files: int
    """Folders and symbolic links count too."""
    partial: bool | None = None
    """The true size is larger: the count ran out of time, or could not read something."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ExecResult(Record):
    host: str
    exit_code: int
    stdout: str
    stderr: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Exported(Record):
    file: str
    bytes: int
    left_out: list[str]
    """A sentence on each thing that the run had and the archive has not, such as a secret, an image or a link's
    target.
    """


@dataclass(frozen=True, kw_only=True, repr=False)
class Failure(Record):
    """The rank that failed first."""

    group: str | None
    rank: int
    node: str


@dataclass(frozen=True, kw_only=True, repr=False)
class File(Record):
    path: str
    size: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Freed(Record):
    """What deleting a run, or some of its files, frees."""

    examples: list[str] | None = None
    """With `files`: the first few, as `RUN/PATH` within the store's `runs` folder."""
    bytes: int
    files: int
    """Folders and symbolic links count too."""
    partial: bool | None = None
    """The true size is larger: the count ran out of time, or could not read something."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Gpu(Record):
    cluster: str
    type: str
    total: int
    free: int
    unusable: int | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class GpuCount(Record):
    type: str
    total: int
    free: int
    unusable: int | None = None
    """Idle but not free, because their node has no free CPU or memory for a job. Absent if there are none."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Node(Record):
    name: str
    state: str
    """`idle`, `mixed`, `allocated`, `draining`, `drained`, `down`, `reserved`, `maintenance` or another of
    Slurm's.
    """
    cpus: int
    """CPUs and memory leave out what the site keeps for the system. Nothing is free on a node that takes no jobs."""
    free_cpus: int
    memory_bytes: int
    free_memory_bytes: int
    gpus: list[GpuCount]
    features: list[str]
    partitions: list[str]
    reason: str | None
    """Why an administrator or Slurm took it out of service."""
    cluster: str
    jobs: list[NodeJob] | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class NodeJob(Record):
    slurm_id: str
    user: str
    name: str
    state: str


@dataclass(frozen=True, kw_only=True, repr=False)
class Partition(Record):
    name: str
    default: bool
    state: str
    """`up`, `down`, `drain` or `inactive`."""
    hidden: bool
    max_time_seconds: float | None
    default_time_seconds: float | None
    nodes: int
    free_nodes: int
    """Nodes that are wholly idle."""
    cpus: int
    free_cpus: int
    gpus: list[GpuCount]
    min_nodes: int
    max_nodes: int | None
    max_cpus_per_node: int | None
    max_memory_bytes_per_node: int | None
    qos: str | None
    """The QOS whose limits hold for all its jobs."""
    allowed_accounts: list[str] | None
    allowed_qos: list[str] | None
    cluster: str
    waiting_jobs: int | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Plan(Record):
    """What `submit` would send."""

    cluster: str
    runs: list[PlanRun]
    files: list[File]
    upload_bytes: int
    """Of these files, what the cluster is not known to have."""


@dataclass(frozen=True, kw_only=True, repr=False)
class PlanRun(Record):
    name: str
    kind: RunKind
    options: list[str]
    """The arguments of `sbatch`, or of `srun` for a run inside an allocation."""
    script: str
    """The steps of the job as bash, for reading. Secrets appear by name only."""
    partitions: list[PlanRunPartition] | None = None
    """With `partition: auto`: the partitions that the job is offered to, and when Slurm would start it in each."""
    tasks: int | None = None
    workers: int | None = None
    """Of a packed sweep: the most workers at once, and the tasks that each runs at once."""
    slots: int | None = None
    arrays: list[PlanRunArray] | None = None
    """Every Slurm array of a sweep. `options` has only the first. A task's number is its index plus `offset`."""
    first_tasks: list[PlanRunFirstTask] | None = None
    """A sweep's first five tasks. `command` is as a shell would take it, with a line for each group that has one."""


@dataclass(frozen=True, kw_only=True, repr=False)
class PlanRunArray(Record):
    indices: str
    offset: int
    parallel: int | None = None
    """Its share of `parallel`, where the arrays differ."""
    options: list[str] | None = None
    """Where tasks differ in their resources: its own options, in place of the run's."""


@dataclass(frozen=True, kw_only=True, repr=False)
class PlanRunFirstTask(Record):
    index: int
    params: dict[str, str]
    command: str


@dataclass(frozen=True, kw_only=True, repr=False)
class PlanRunPartition(Record):
    name: str
    estimated_start_at: str | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Progress(Record):
    action: Literal["download", "upload"]
    bytes: int
    total_bytes: int


@dataclass(frozen=True, kw_only=True, repr=False)
class PulledRun(Record):
    run: str
    """The run's id."""
    directory: str
    """Where the files are now."""
    files: list[File]
    """What was copied."""
    unchanged: int
    """How many files were there already."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ResultGroup(Record):
    """The tasks that have the same values in the columns that results are grouped by."""

    group: dict[str, Any]
    """Those values, by column."""
    count: int
    """How many of the tasks have completed. Only they are in the statistics."""
    incomplete: int
    """How many have not."""
    statistics: dict[str, Statistics]
    """By column, such as `val.loss`."""


@dataclass(frozen=True, kw_only=True, repr=False)
class ResultRow(Record):
    index: int
    id: str | None = None
    """Only in a sweep with `task_id`."""
    pruned: bool | None = None
    """Only for a task that was pruned."""
    params: dict[str, str]
    """The job's `params`, and the task's values in the sweep."""
    state: RunState
    result: dict[str, Any] | None
    """The JSON object that the task wrote to `$SORTIE_RESULT`."""
    run: str
    elapsed_seconds: float | None
    peak_memory_bytes: int | None
    """Null if it was not measured, as for a task that a worker ran."""
    commit: str | None
    """The git commit of the code that made the result. Null for code that is not in git."""
    dirty: bool | None = None
    """Only if that code had uncommitted changes."""
    code_version: int | None = None
    """Only if the run's tasks ran different code or commands. The oldest of those is 1."""
    problem: str | None = None
    """Why a result file could not be read."""


@dataclass(frozen=True, kw_only=True, repr=False)
class RunDiff(Record):
    text: str
    """A unified diff in git's form: the settings first, as the file `(settings)`. Empty if nothing differs."""
    files: list[RunDiffFile]
    settings: list[str]
    """The job keys that differ between two runs."""


@dataclass(frozen=True, kw_only=True, repr=False)
class RunDiffFile(Record):
    path: str
    change: Literal["added", "changed", "removed"]


@dataclass(frozen=True, kw_only=True, repr=False)
class RunStatus(Record):
    id: str
    name: str
    cluster: str
    kind: RunKind
    experiment: str | None
    note: str | None
    keep: bool
    """`remove` leaves it and its files alone."""
    slurm_ids: list[str]
    children: list[str]
    """The Slurm ids of the jobs that it has submitted with `sbatch`, and of those that these have submitted."""
    child_jobs: list[ChildJob] | None = None
    """The state of each of them, if there are any."""
    state: RunState
    done: bool
    stale: bool
    """Slurm could not be asked: this is the last known state."""
    reason: str | None
    exit_code: int | None
    attempt: int
    nodes: list[str]
    directory: str | None
    submitted_at: str | None
    started_at: str | None
    ended_at: str | None
    estimated_start_at: str | None = None
    """Slurm's estimate, while pending."""
    expires_at: str | None = None
    """When the time limit ends it, while running."""
    command: str | None = None
    """What it runs, as a shell would take it. A pipeline has a line for each job. A listing cuts a long one
    short.
    """
    git: RunStatusGit | None = None
    from_: str | None = None
    """The run whose code and settings it started from, with `--from`."""
    key: str | None = None
    ready: bool | None = None
    """Of an allocation or a run with groups: every node is set up and every port is open."""
    hosts: list[RunStatusHost] | None = None
    """Of an allocation: each node's name and address."""
    idle_seconds: float | None = None
    """Of an allocation; null is never."""
    allocation: str | None = None
    """The allocation that this run is inside."""
    pipeline: str | None = None
    """The pipeline that this run is part of."""
    groups: dict[str, list[Worker]] | None = None
    counts: dict[RunState, int] | None = None
    packing: RunStatusPacking | None = None
    """Of a packed sweep: the most workers at once, the slots of each, and how many workers are running."""
    jobs: dict[str, RunStatus] | None = None
    failure: Failure | None = None
    freed: Freed | None = None
    """Only from `remove`, in a dry run or with `files`."""
    tasks: list[TaskStatus] | None = None
    usage: Usage | None = None
    last_lines: list[str] | None = None
    """The end of the output of what failed."""
    hints: list[str] | None = None
    """What to do next."""
    attempts: list[AttemptStatus] | None = None
    links: dict[str, RunStatusLink] | None = None
    """Its links into other runs, by their path. `run` is the id that a name stood for at submission."""
    job: Job | None = None
    """The description as submitted."""


@dataclass(frozen=True, kw_only=True, repr=False)
class RunStatusGit(Record):
    commit: str | None
    dirty: bool


@dataclass(frozen=True, kw_only=True, repr=False)
class RunStatusHost(Record):
    host: str
    address: str


@dataclass(frozen=True, kw_only=True, repr=False)
class RunStatusLink(Record):
    run: str
    path: str


@dataclass(frozen=True, kw_only=True, repr=False)
class RunStatusPacking(Record):
    workers: int
    slots: int
    running: int


@dataclass(frozen=True, kw_only=True, repr=False)
class Statistics(Record):
    """Of the finite numbers in one column."""

    count: int
    mean: int | None
    std: int | None
    """The sample standard deviation, which divides by `count - 1`. Null for fewer than two numbers."""


@dataclass(frozen=True, kw_only=True, repr=False)
class TaskResources(Record):
    """What a task asks Slurm for. Memory and GPUs are for each node, and CPUs for each rank."""

    cpus: int | None = None
    memory_bytes: int | None = None
    time_limit_seconds: float | None = None
    gpus: int | None = None
    gpu_type: str | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class TaskStatus(Record):
    index: int
    id: str | None
    """Its value in the `task_id` column. Null in a sweep without one."""
    pruned: bool
    """It was given up with `cancel --prune`, so it does not fail the sweep."""
    params: dict[str, str]
    state: RunState
    exit_code: int | None
    attempt: int
    commit: str | None
    """The git commit of the code that it ran, or is to run. Null for code that is not in git."""
    dirty: bool | None = None
    """Only if that code had uncommitted changes."""
    directory: str
    reason: str | None
    started_at: str | None
    ended_at: str | None
    usage: Usage | None = None
    resources: TaskResources | None = None
    """If resources come from the sweep's columns."""
    attempts: list[AttemptStatus] | None = None
    """If it has had more than one."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Transfer(Record):
    directory: str
    """Where the files are now."""
    files: list[File]
    """What was copied."""
    unchanged: int
    """How many files were there already."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Usage(Record):
    cpu_seconds: float
    peak_memory_bytes: int
    """Of the node that used most."""
    elapsed_seconds: float
    cpus: int | None = None
    """What the run held, over all its nodes."""
    memory_bytes: int | None = None
    """What the run held on each node."""
    time_limit_seconds: float | None = None
    gpu_percent: float | None = None
    """The mean over samples and GPUs."""
    peak_gpu_memory_bytes: int | None = None
    gpu_memory_bytes: int | None = None
    partial: bool | None = None
    """CPU time and memory leave out some of what the program started with its own `srun`."""


@dataclass(frozen=True, kw_only=True, repr=False)
class UsageReport(Record):
    """What the user's jobs have held in a period. Hours are those held, whether or not they were used."""

    cluster: str
    since: str
    """The start of the period. Of a job that began earlier, only the rest counts."""
    source: Literal["accounting", "records"]
    """`records` are sortie's own. They lack the jobs that were submitted without it, and the runs that were
    removed.
    """
    cpu_hours: float
    gpu_hours: float | None
    """Null where accounting does not track GPUs."""
    jobs: int
    """Slurm jobs that ran. Each task of an array is one."""
    fair_share: float | None
    """From 0 to 1; higher starts sooner. Null where the site does not schedule by fair share."""
    account: str | None
    """The account that the fair share is of."""
    wasteful: list[WastefulRun]
    """The runs and jobs that left most idle: GPU hours first, then CPU hours."""


@dataclass(frozen=True, kw_only=True, repr=False)
class UsageSample(Record):
    """Use at one moment, over all ranks."""

    seconds: float
    cpus: float
    memory_bytes: int
    gpu_percent: float | None = None
    gpu_memory_bytes: int | None = None


@dataclass(frozen=True, kw_only=True, repr=False)
class WastefulRun(Record):
    id: str
    """A run's id, or the Slurm id of a job that was submitted without sortie."""
    name: str
    cpu_hours: float
    gpu_hours: float | None
    idle_cpu_hours: float | None
    """Null where the use was not measured."""
    idle_gpu_hours: float | None


@dataclass(frozen=True, kw_only=True, repr=False)
class Worker(Record):
    host: str
    address: str
    port: int | None
