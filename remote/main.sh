#!/usr/bin/env bash
# Everything that runs on the cluster. The build joins these files into one program, whose first argument says which
# process it is. docs/cluster-side.md has the conventions.
set +o posix
shopt -s nullglob extglob

# Generated from src/protocol.
source ./protocol.generated.sh

source ./lib/context.sh
source ./lib/program-text.sh
source ./lib/results.sh
source ./lib/traps.sh
source ./lib/trace.sh
source ./lib/replies.sh
source ./lib/user-environment.sh
source ./lib/login-shell.sh
source ./lib/environment.sh
source ./lib/files.sh
source ./lib/pipes.sh
source ./lib/processes.sh
source ./lib/plan.sh
source ./lib/chunk-plan.sh

source ./store/ownership.sh
source ./store/layout.sh
source ./store/records.sh
source ./store/tasks.sh
source ./store/claims.sh
source ./store/succession.sh
source ./store/labels.sh
source ./store/starved.sh
source ./store/notices.sh
source ./store/packs.sh
source ./store/partial-packs.sh
source ./store/children.sh
source ./store/named-script.sh
source ./store/publish.sh
source ./store/delete.sh
source ./store/garbage.sh

source ./slurm/environment.sh
source ./slurm/queries.sh
source ./slurm/identity.sh
source ./slurm/children.sh
source ./slurm/control.sh
source ./slurm/here.sh
source ./slurm/sbatch.sh
source ./slurm/dependencies.sh
source ./slurm/enqueue.sh
source ./slurm/gate.sh
source ./slurm/feed.sh
source ./slurm/notifier.sh

source ./agent/session.sh
source ./agent/calls.sh
source ./agent/frames.sh
source ./agent/streams.sh
source ./agent/uploads.sh
source ./agent/site.sh
source ./agent/login-environment.sh
source ./agent/logout.sh
source ./agent/check.sh
source ./agent/slurm-queries.sh
source ./agent/queue-listing.sh
source ./agent/evidence.sh
source ./agent/differences.sh
source ./agent/watch.sh
source ./agent/watch-files.sh
source ./agent/details.sh
source ./agent/files.sh
source ./agent/submit.sh
source ./agent/sync.sh
source ./agent/control.sh
source ./agent/children.sh
source ./agent/prune.sh
source ./agent/repair.sh
source ./agent/remove.sh
source ./agent/label.sh
source ./agent/disk.sh
source ./agent/listing.sh
source ./agent/listing-changes.sh
source ./agent/transfer.sh
source ./agent/exec.sh
source ./agent/terminal.sh
source ./agent/ports.sh
source ./agent/images.sh
source ./agent/registry.sh

# bash parses as it goes, and parsing the rest takes longer than most requests do. So the agent stops here, and the few
# operations that need the rest call this first.
load_job_half() {
  # shellcheck source=/dev/null
  declare -F main_job >/dev/null || source "$CTX_PROGRAM" define
}

if [[ $1 == @(early|serve|terminal) ]]; then
  set_user_environment_aside
  "main_$1" "${@:2}"
  return
fi

source ./lib/variables.sh

source ./store/build-contents.sh
source ./store/shared-builds.sh
source ./store/build-try.sh
source ./store/working-copy.sh
source ./store/file-lists.sh
source ./store/file-times.sh
source ./store/refill.sh
source ./store/old-copies.sh
source ./store/node-edits.sh
source ./store/merge.sh
source ./store/quick-merge.sh
source ./store/copy-lock.sh
source ./store/synced-folder.sh
source ./store/quick-sync.sh
source ./store/setups.sh
source ./store/fresh-start.sh
source ./store/named-tasks.sh
source ./store/shared-folder.sh
source ./store/task-queue.sh
source ./store/made-files.sh

source ./slurm/messages.sh
source ./slurm/needs.sh
source ./slurm/final-state.sh

# The build takes every file here, so a new driver needs no line of its own.
source ./runtimes/*.sh

source ./job/batch.sh
source ./job/feeder.sh
source ./job/notify.sh
source ./job/notify-text.sh
source ./job/supervise.sh
source ./job/attempt.sh
source ./job/admission.sh
source ./job/controls.sh
source ./job/deadlines.sh
source ./job/preparer.sh
source ./job/roles.sh
source ./job/rank-reports.sh
source ./job/retry.sh
source ./job/growth.sh
source ./job/allocation.sh
source ./job/idle.sh
source ./job/step.sh
source ./job/prepare.sh
source ./job/links.sh
source ./job/setup.sh
source ./job/scratch.sh
source ./job/profile.sh
source ./job/task-values.sh
source ./job/job-variables.sh
source ./job/launch.sh
source ./job/script-output.sh
source ./job/container.sh
source ./job/mounts.sh
source ./job/proxy.sh
source ./job/rank.sh
source ./job/program.sh
source ./job/owned-processes.sh
source ./job/signal-canary.sh
source ./job/ports.sh
source ./job/usage.sh
source ./job/cgroup.sh
source ./job/memory.sh
source ./job/preemption.sh
source ./job/gpu-usage.sh
source ./job/activity.sh
source ./job/exec.sh
source ./job/sshd.sh

source ./job/worker.sh
source ./job/worker-steps.sh
source ./job/hand-back.sh
source ./job/other-workers.sh
source ./job/pool.sh
source ./job/pool-batches.sh
source ./job/pool-slots.sh
source ./job/pool-output.sh
source ./job/pool-requests.sh
source ./job/packed-task.sh

source ./agent/image-build.sh

# A run keeps the program that submitted it, so one version may start another's `job` or `step`. Their arguments must
# stay as they are.
if [[ $1 == @(job|step|rank|pool|task|exec|build|notify|withheld) ]]; then
  set_user_environment_aside
  "main_$1" "${@:2}"
fi
