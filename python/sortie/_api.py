# Generated from the TypeScript library by `npm run generate`. Do not edit.
# mypy: disable-error-code="empty-body"
"""The library's calls. `remote` gives each its body."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from socket import socket
from threading import Event

from ._basic_types import Duration, Readable, Scalar, StrPath, T, Unpack, Writable
from ._handles import BaseCluster, BaseRun, Disposable
from ._remote import remote, remote_property
from .types import (
    Check,
    ClusterConfig,
    ClusterGroupResultsRuns,
    ClusterRemoveRuns,
    DiskSize,
    DiskUsage,
    Endpoint,
    ExecResult,
    Exported,
    File,
    Gpu,
    Job,
    Node,
    Partition,
    Plan,
    Progress,
    PulledRun,
    ResultGroup,
    ResultRow,
    RunDiff,
    RunFilter,
    RunState,
    RunStatus,
    Transfer,
    UsageReport,
    UsageSample,
    Worker,
)

__all__ = ["Allocation", "Cluster", "Clusters", "Run", "Tunnel", "connect", "connect_all", "submit"]


class Cluster(BaseCluster, Disposable):
    name: str

    @remote
    def submit(
        self,
        job: Job | None = None,
        /,
        *,
        file: StrPath | None = None,
        format: str | None = None,
        args: Sequence[str] | None = None,
        sbatch_args: Sequence[str] | None = None,
        dotenv: Sequence[StrPath] | None = None,
        cwd: StrPath | None = None,
        from_: str | None = None,
        task: str | int | Sequence[str | int] | None = None,
        in_: str | None = None,
        sync: bool | None = None,
        max_upload_bytes: int | None = None,
        rebuild: bool | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
        **keys: Unpack[Job],
    ) -> Run:
        """Options:
        file: A job file, batch script, SkyPilot task or Oumi job. The job's own keys override it. `CLUSTER:PATH`
        is a batch script that lies on the cluster.
        args: The file's arguments.
        sbatch_args: For a batch script: options as on sbatch's command line, such as `['--array=2,7', '-n', '6']`.
        cwd: Where relative paths and the project are found. The default is the current folder.
        from_: Take the frozen code and the settings of this run, in place of a file and the project. `args`
        replace its command.
        task: With `from`: only these tasks of that sweep, with the code that they had.
        in_: Queue inside this allocation.
        sync: Sets `sync` of the job's remote workdir, so that the folder is first brought up to date with the
        project.
        rebuild: Build the setup and the images anew. Runs that use the old builds keep them.
        """
        ...

    @remote
    def plan(
        self,
        job: Job | None = None,
        /,
        *,
        file: StrPath | None = None,
        format: str | None = None,
        args: Sequence[str] | None = None,
        sbatch_args: Sequence[str] | None = None,
        dotenv: Sequence[StrPath] | None = None,
        cwd: StrPath | None = None,
        from_: str | None = None,
        task: str | int | Sequence[str | int] | None = None,
        in_: str | None = None,
        sync: bool | None = None,
        max_upload_bytes: int | None = None,
        rebuild: bool | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
        **keys: Unpack[Job],
    ) -> Plan:
        """What `submit` would send. Changes nothing.

        Options:
        file: A job file, batch script, SkyPilot task or Oumi job. The job's own keys override it. `CLUSTER:PATH`
        is a batch script that lies on the cluster.
        args: The file's arguments.
        sbatch_args: For a batch script: options as on sbatch's command line, such as `['--array=2,7', '-n', '6']`.
        cwd: Where relative paths and the project are found. The default is the current folder.
        from_: Take the frozen code and the settings of this run, in place of a file and the project. `args`
        replace its command.
        task: With `from`: only these tasks of that sweep, with the code that they had.
        in_: Queue inside this allocation.
        sync: Sets `sync` of the job's remote workdir, so that the folder is first brought up to date with the
        project.
        rebuild: Build the setup and the images anew. Runs that use the old builds keep them.
        """
        ...

    @remote
    def estimate_start(
        self,
        job: Job | None = None,
        /,
        *,
        file: StrPath | None = None,
        format: str | None = None,
        args: Sequence[str] | None = None,
        sbatch_args: Sequence[str] | None = None,
        dotenv: Sequence[StrPath] | None = None,
        cwd: StrPath | None = None,
        from_: str | None = None,
        task: str | int | Sequence[str | int] | None = None,
        in_: str | None = None,
        sync: bool | None = None,
        max_upload_bytes: int | None = None,
        rebuild: bool | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
        **keys: Unpack[Job],
    ) -> datetime:
        """Slurm's guess at when the job would start. Raises if it cannot run here.

        Options:
        file: A job file, batch script, SkyPilot task or Oumi job. The job's own keys override it. `CLUSTER:PATH`
        is a batch script that lies on the cluster.
        args: The file's arguments.
        sbatch_args: For a batch script: options as on sbatch's command line, such as `['--array=2,7', '-n', '6']`.
        cwd: Where relative paths and the project are found. The default is the current folder.
        from_: Take the frozen code and the settings of this run, in place of a file and the project. `args`
        replace its command.
        task: With `from`: only these tasks of that sweep, with the code that they had.
        in_: Queue inside this allocation.
        sync: Sets `sync` of the job's remote workdir, so that the folder is first brought up to date with the
        project.
        rebuild: Build the setup and the images anew. Runs that use the old builds keep them.
        """
        ...

    @remote
    def up(
        self,
        job: Job | None = None,
        /,
        *,
        idle: Duration | None = None,
        detach: bool | None = None,
        on_status: Callable[[RunStatus], object] | None = None,
        signal: Event | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        file: StrPath | None = None,
        format: str | None = None,
        args: Sequence[str] | None = None,
        sbatch_args: Sequence[str] | None = None,
        dotenv: Sequence[StrPath] | None = None,
        cwd: StrPath | None = None,
        in_: str | None = None,
        sync: bool | None = None,
        max_upload_bytes: int | None = None,
        rebuild: bool | None = None,
        **keys: Unpack[Job],
    ) -> Allocation:
        """Options:
        detach: Return when it is queued, not when it is ready.
        on_status: Hears each change until it is ready.
        file: A job file, batch script, SkyPilot task or Oumi job. The job's own keys override it. `CLUSTER:PATH`
        is a batch script that lies on the cluster.
        args: The file's arguments.
        sbatch_args: For a batch script: options as on sbatch's command line, such as `['--array=2,7', '-n', '6']`.
        cwd: Where relative paths and the project are found. The default is the current folder.
        in_: Queue inside this allocation.
        sync: Sets `sync` of the job's remote workdir, so that the folder is first brought up to date with the
        project.
        rebuild: Build the setup and the images anew. Runs that use the old builds keep them.
        """
        ...

    @remote
    def get(self, ref: str | None = None, *, signal: Event | None = None) -> Run:
        """A run by id, name or Slurm id; without one, the newest."""
        ...

    @remote
    def current(self) -> Run:
        """The run that this process is part of."""
        ...

    @remote
    def list(
        self,
        *,
        all: bool | None = None,
        since: Duration | None = None,
        state: RunState | Sequence[RunState] | None = None,
        experiment: str | None = None,
        name: str | None = None,
        signal: Event | None = None,
    ) -> builtins.list[RunStatus]:
        """Newest first: live runs, the last 20 that ended, and the user's other Slurm jobs.

        Options:
        name: Only runs of this name.
        """
        ...

    @remote
    def du(
        self,
        refs: Sequence[str] | None = None,
        *,
        timeout: Duration | None = None,
        on_progress: Callable[[DiskSize], object] | None = None,
        signal: Event | None = None,
    ) -> builtins.list[DiskUsage]:
        """The disk space of these runs, largest first. Without refs: of every run, and of what they share.

        Options:
        timeout: Counting stops after this long, and the sizes that it has not finished are `partial`.
        on_progress: Hears how much has been counted so far.
        """
        ...

    @remote
    def group_results(
        self,
        runs: Sequence[str] | ClusterGroupResultsRuns,
        *,
        sort: str | None = None,
        by: str | Sequence[str],
        usage: bool | None = None,
        signal: Event | None = None,
    ) -> builtins.list[ResultGroup]:
        """The count, mean and standard deviation of these runs' results, for each group of tasks.

        Options:
        sort: A column to sort by. A result's key, such as `val.loss`, stands for its mean, and `-KEY` is
        descending.
        by: The columns whose values the tasks of a group share.
        usage: Also give statistics of the tasks' time and peak memory.
        """
        ...

    @remote
    def remove(
        self,
        runs: Sequence[str] | RunFilter | ClusterRemoveRuns,
        *,
        signal: Event | None = None,
        dry_run: bool | None = None,
        files: str | Sequence[str] | None = None,
        timeout: Duration | None = None,
        on_progress: Callable[[DiskSize], object] | None = None,
    ) -> builtins.list[RunStatus]:
        """Deletes ended runs and what only they used. Returns those runs. A filter passes over what must stay.

        Options:
        dry_run: Delete nothing, and give each status its `freed`.
        files: Keep the runs, and delete the files they made that match a pattern, such as `*.pt`.
        timeout: Counting stops after this long, and the sizes that it has not finished are `partial`.
        on_progress: Hears how much has been counted so far.
        """
        ...

    @remote
    def pull(
        self,
        runs: Sequence[str] | ClusterGroupResultsRuns,
        *,
        to: StrPath | None = None,
        force: bool | None = None,
        watch: bool | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
        paths: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        code: bool | None = None,
    ) -> builtins.list[PulledRun]:
        """Pulls each run into a folder `RUN_ID`. With `watch`, that includes the runs that join the experiment
        meanwhile.

        Options:
        to: The default is `./RUN_ID`. A cluster's `pull` puts a folder `RUN_ID` for each run into it.
        watch: Keeps the folder current, and returns once the run has ended and its last files are here.
        exclude: Patterns of what to leave out. One without a slash matches a name at any depth.
        code: The run's frozen code, in place of what it made. `pull` then puts it in `./RUN_ID/code` by default.
        """
        ...

    @remote
    def exec(
        self,
        words: Sequence[str],
        *,
        signal: Event | None = None,
        stdin: str | Readable | bytes | None = None,
        stdout: Writable | None = None,
        stderr: Writable | None = None,
        interrupt: Event | None = None,
    ) -> ExecResult:
        """Runs a command on the login node, in the user's home.

        Options:
        stdout: Takes the output as it comes, in place of the result's `stdout`. With several nodes, lines get a
        prefix.
        interrupt: Sends the command SIGINT, as Ctrl-C does, and waits for its end. `signal` kills it and raises.
        """
        ...

    @remote
    def upload(
        self,
        source: StrPath | Readable,
        target: StrPath,
        *,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
    ) -> Transfer: ...
    @remote
    def download(
        self,
        source: StrPath,
        target: StrPath | Writable,
        *,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
    ) -> Transfer: ...
    @remote
    def nodes(self, *, signal: Event | None = None, name: str | None = None) -> builtins.list[Node]: ...
    @remote
    def partitions(self, *, signal: Event | None = None) -> builtins.list[Partition]:
        """`waiting_jobs` counts all users' pending jobs and array tasks. It is null where the site hides other users'
        jobs.
        """
        ...

    @remote
    def gpus(self, *, signal: Event | None = None) -> builtins.list[Gpu]:
        """`unusable` GPUs are idle but not free, because their node has no free CPU or memory."""
        ...

    @remote
    def usage(self, *, since: Duration | None = None, signal: Event | None = None) -> UsageReport:
        """The CPU and GPU hours of the user's jobs, their fair share, and the runs that left most idle.

        Options:
        since: How far to reach back. Default: 30d.
        """
        ...

    @remote
    def check(
        self, *, signal: Event | None = None, job: bool | None = None, timeout: Duration | None = None
    ) -> builtins.list[Check]:
        """Options:
        job: Also submit one tiny job with the cluster's defaults, report what it finds on its node, and remove it.
        timeout: How long that job may wait in the queue. The default is 1m.
        """
        ...

    @remote
    def close(self) -> None:
        """Ends the session. Runs carry on."""
        ...


class Clusters(Disposable):
    """Every configured cluster at once. One that cannot be reached costs a note and a few seconds."""

    @remote
    def ask(self, question: Callable[[Cluster], T]) -> builtins.list[T]:
        """The answers of those that gave one. It raises only when none did."""
        ...

    @remote
    def list(
        self,
        *,
        all: bool | None = None,
        since: Duration | None = None,
        state: RunState | Sequence[RunState] | None = None,
        experiment: str | None = None,
        name: str | None = None,
        signal: Event | None = None,
    ) -> builtins.list[RunStatus]:
        """Newest first.

        Options:
        name: Only runs of this name.
        """
        ...

    @remote
    def get(self, ref: str, *, signal: Event | None = None) -> Run:
        """A run id on any cluster; a name or Slurm id on the default cluster, or as `CLUSTER:REF`."""
        ...

    @remote
    def close(self) -> None: ...


class Run(BaseRun):
    id: str

    @property
    @remote_property
    def snapshot(self) -> RunStatus:
        """The last status that this client heard, without asking again."""
        ...

    @remote
    def status(self, *, signal: Event | None = None) -> RunStatus: ...
    @remote
    def watch(self, *, signal: Event | None = None) -> Iterator[RunStatus]:
        """The status now and at each change, until the run is done."""
        ...

    @remote
    def wait(
        self, *, signal: Event | None = None, timeout: Duration | None = None, children: bool | None = None
    ) -> RunStatus:
        """Options:
        children: Also wait for the jobs that it has submitted with `sbatch`. `child_jobs` says how they ended.
        """
        ...

    @remote
    def logs(
        self,
        *,
        follow: bool | None = None,
        tail: int | None = None,
        task: str | int | None = None,
        rank: int | None = None,
        group: str | None = None,
        attempt: int | None = None,
        from_attempt: int | None = None,
        latest: bool | None = None,
        signal: Event | None = None,
    ) -> Iterator[bytes]:
        """Options:
        tail: The last lines of each log, within its last megabyte, or a kilobyte a line if that is more.
        from_attempt: Begin with this attempt, even if a later one is under way.
        latest: Only the tasks and jobs that the last `retry` or `extend` has submitted.
        """
        ...

    @remote
    def cancel(
        self,
        *,
        signal: Event | None = None,
        task: str | int | Sequence[str | int] | None = None,
        prune: bool | None = None,
        children: bool | None = None,
    ) -> RunStatus:
        """Options:
        prune: Give these tasks up: they do not fail the sweep, and are not retried.
        children: Also cancel the jobs that it has submitted with `sbatch`.
        """
        ...

    @remote
    def kill(self, name: str, *, signal: Event | None = None, task: str | int | None = None) -> RunStatus:
        """Sends a signal, such as `USR1`, to the run's program."""
        ...

    @remote
    def retry(
        self,
        *,
        task: str | int | Sequence[str | int] | None = None,
        sync: bool | None = None,
        file: StrPath | None = None,
        words: Sequence[str] | None = None,
        rebuild: bool | None = None,
        changes: Job | None = None,
        sbatch_args: Sequence[str] | None = None,
        dotenv: Sequence[StrPath] | None = None,
        cwd: StrPath | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
    ) -> Run:
        """Options:
        task: Run exactly these tasks again, also if they completed. In a pipeline, what depends on them follows.
        sync: Take today's code instead of the frozen copy, and today's command from the file that the run came
        from.
        file: Take the command from this file instead, as when the run's own has moved. It implies `sync`.
        words: These words replace the command.
        rebuild: Build the setup and the images anew. Runs that use the old builds keep them.
        sbatch_args: For a batch script: more changes, as options on sbatch's command line.
        """
        ...

    @remote
    def extend(
        self,
        *,
        sweep: str
        | Sequence[Mapping[str, Scalar]]
        | Mapping[str, Scalar | Sequence[Scalar | Sequence[Scalar]]]
        | None = None,
        samples: int | None = None,
        sample_seed: int | None = None,
        sync: bool | None = None,
        dotenv: Sequence[StrPath] | None = None,
        cwd: StrPath | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
    ) -> Run:
        """Runs the points of a sweep that are new or changed, and in a pipeline what depends on them.

        Options:
        sweep: Rows, a table file, or values for some of the axes. The other axes keep the values that they have.
        samples: How many points the draw has in all, with those that have run.
        sync: Give the new and changed tasks today's code and command, as for a retry.
        """
        ...

    @remote
    def label(
        self,
        *,
        experiment: str | None = None,
        note: str | None = None,
        keep: bool | None = None,
        signal: Event | None = None,
    ) -> RunStatus:
        """Changes the run's experiment or note, or protects it from `remove`.

        Options:
        keep: Protects the run and its files from `remove`.
        """
        ...

    @remote
    def diff(
        self,
        other: Run | None = None,
        *,
        task: str | int | Sequence[str | int] | None = None,
        cwd: StrPath | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
    ) -> RunDiff:
        """From this run's frozen code and settings to the other's. Without `other`, from its code to the working
        tree.

        Options:
        task: Compare only what these tasks ran, of each run that is a sweep.
        cwd: Where the working tree is found, if the folder that the run came from is gone.
        """
        ...

    @remote
    def export(
        self,
        *,
        to: StrPath | None = None,
        force: bool | None = None,
        exclude: Sequence[str] | None = None,
        dotenv: Sequence[StrPath] | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
    ) -> Exported:
        """Writes an archive with the code, a job file, the logs and the results, in which `sortie run` repeats the
        run.

        Options:
        to: The default is `./RUN_ID.tar.gz`.
        force: Replace the archive if it exists.
        exclude: Patterns of files that the run made, to leave out as `pull` would.
        dotenv: Files with the values of the run's secrets, which are then kept out of the logs and results too.
        """
        ...

    @remote
    def files(
        self,
        *,
        signal: Event | None = None,
        paths: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        code: bool | None = None,
    ) -> list[File]:
        """What `pull` would fetch.

        Options:
        exclude: Patterns of what to leave out. One without a slash matches a name at any depth.
        code: The run's frozen code, in place of what it made. `pull` then puts it in `./RUN_ID/code` by default.
        """
        ...

    @remote
    def pull(
        self,
        *,
        to: StrPath | None = None,
        force: bool | None = None,
        watch: bool | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
        paths: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        code: bool | None = None,
    ) -> Transfer:
        """Options:
        to: The default is `./RUN_ID`. A cluster's `pull` puts a folder `RUN_ID` for each run into it.
        watch: Keeps the folder current, and returns once the run has ended and its last files are here.
        exclude: Patterns of what to leave out. One without a slash matches a name at any depth.
        code: The run's frozen code, in place of what it made. `pull` then puts it in `./RUN_ID/code` by default.
        """
        ...

    @remote
    def results(self, *, signal: Event | None = None, sort: str | None = None) -> list[ResultRow]:
        """`sort` names a column, such as `val.loss`. With `-` before it, the order is descending."""
        ...

    @remote
    def samples(self, *, signal: Event | None = None, task: str | int | None = None) -> list[UsageSample]: ...
    @remote
    def exec(
        self,
        words: Sequence[str],
        *,
        all: bool | None = None,
        group: str | None = None,
        node: int | None = None,
        sync: bool | None = None,
        cwd: StrPath | None = None,
        stdin: str | Readable | bytes | None = None,
        stdout: Writable | None = None,
        stderr: Writable | None = None,
        interrupt: Event | None = None,
        on_progress: Callable[[Progress], object] | None = None,
        signal: Event | None = None,
    ) -> list[ExecResult]:
        """Options:
        node: A node's position, from 0.
        sync: Ship the project's edits first. The default is true.
        stdout: Takes the output as it comes, in place of the result's `stdout`. With several nodes, lines get a
        prefix.
        interrupt: Sends the command SIGINT, as Ctrl-C does, and waits for its end. `signal` kills it and raises.
        """
        ...

    @remote
    def shell(
        self,
        *,
        signal: Event | None = None,
        node: int | None = None,
        words: Sequence[str] | None = None,
        sync: bool | None = None,
        cwd: StrPath | None = None,
    ) -> int:
        """Gives this process's terminal to a shell, or to `words`, on a node. Returns the exit code."""
        ...

    @remote
    def ssh_config(self, *, signal: Event | None = None) -> str:
        """A `Host` block with which plain `ssh` lands inside the allocation."""
        ...

    @remote
    def dial(self, endpoint: int | Worker | Endpoint, *, signal: Event | None = None) -> socket: ...
    @remote
    def forward(
        self,
        endpoint: int | Worker | Endpoint,
        *,
        signal: Event | None = None,
        local_port: int | None = None,
        node: int | None = None,
    ) -> Tunnel:
        """Listens on this machine's loopback and carries connections to the endpoint. It first waits for a queued run
        to start. For a plain port, `node` says which of the run's nodes has it, counted from 0.
        """
        ...

    @remote
    def expose(self, local_port: int, *, signal: Event | None = None) -> Tunnel:
        """Listens on the run's first node and carries connections to a port on this machine's loopback."""
        ...

    @remote
    def down(self, *, signal: Event | None = None) -> RunStatus: ...


class Tunnel(Disposable):
    """A listening address that lasts until it is closed."""

    host: str
    port: int

    @remote_property
    def wait_closed(self) -> None:
        """Returns when the tunnel is closed, and raises when its run has ended."""
        ...

    @remote
    def close(self) -> None: ...


class Allocation(Run, Disposable):
    """Disposing of it releases the nodes."""


@remote
def connect(
    cluster: str | ClusterConfig | None = None,
    *,
    interactive: bool | None = None,
    on_note: Callable[[str], object] | None = None,
) -> Cluster:
    """Opens a cluster by its name in the config or by its settings. With neither: `$SORTIE_CLUSTER`, the cluster
    that this job runs on, the config's default, its only cluster, Slurm on this machine, the sandbox.

    Options:
    interactive: Lets `ssh` ask on the terminal for a password, a second factor or a new host key.
    on_note: Hears warnings and progress, such as a reconnection.
    """
    ...


@remote
def connect_all(*, interactive: bool | None = None, on_note: Callable[[str], object] | None = None) -> Clusters:
    """Options:
    interactive: Lets `ssh` ask on the terminal for a password, a second factor or a new host key.
    on_note: Hears warnings and progress, such as a reconnection.
    """
    ...


@remote
def submit(
    job: Job | None = None,
    /,
    *,
    file: StrPath | None = None,
    format: str | None = None,
    args: Sequence[str] | None = None,
    sbatch_args: Sequence[str] | None = None,
    dotenv: Sequence[StrPath] | None = None,
    cwd: StrPath | None = None,
    from_: str | None = None,
    task: str | int | Sequence[str | int] | None = None,
    in_: str | None = None,
    sync: bool | None = None,
    max_upload_bytes: int | None = None,
    rebuild: bool | None = None,
    on_progress: Callable[[Progress], object] | None = None,
    signal: Event | None = None,
    interactive: bool | None = None,
    on_note: Callable[[str], object] | None = None,
    **keys: Unpack[Job],
) -> Run:
    """Submits to the job's own `cluster`: of a list, to the one that can start it first.

    Options:
    file: A job file, batch script, SkyPilot task or Oumi job. The job's own keys override it. `CLUSTER:PATH`
    is a batch script that lies on the cluster.
    args: The file's arguments.
    sbatch_args: For a batch script: options as on sbatch's command line, such as `['--array=2,7', '-n', '6']`.
    cwd: Where relative paths and the project are found. The default is the current folder.
    from_: Take the frozen code and the settings of this run, in place of a file and the project. `args`
    replace its command.
    task: With `from`: only these tasks of that sweep, with the code that they had.
    in_: Queue inside this allocation.
    sync: Sets `sync` of the job's remote workdir, so that the folder is first brought up to date with the
    project.
    rebuild: Build the setup and the images anew. Runs that use the old builds keep them.
    interactive: Lets `ssh` ask on the terminal for a password, a second factor or a new host key.
    on_note: Hears warnings and progress, such as a reconnection.
    """
    ...
