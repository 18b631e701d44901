#!/usr/bin/env bash
# Everything that runs on the cluster, as one program. Its first argument names the part to play.
shopt -s nullglob extglob
source ./common/basics.sh
source ./common/messages.sh
source ./common/plan.sh
source ./common/enqueue.sh
source ./common/dependencies.sh
source ./agent/serve.sh
source ./agent/wire.sh
source ./agent/site.sh
source ./agent/files.sh
source ./agent/queue.sh
source ./agent/evidence.sh
source ./agent/watch.sh
source ./agent/submit.sh
source ./agent/control.sh
source ./agent/remove.sh
source ./agent/details.sh
source ./agent/transfer.sh
source ./agent/inventory.sh
source ./agent/inside.sh
source ./agent/images.sh

# bash parses as it goes, and the job's half takes longer to parse than most requests do to serve.
# shellcheck source=/dev/null
load_job_half() { declare -F main_job >/dev/null || source "$program" define; }
main_define() { :; }
if [[ $1 == @(early|serve|terminal) ]]; then
  "main_$1" "${@:2}"
  return
fi

source ./job/batch.sh
source ./job/supervise.sh
source ./job/preparer.sh
source ./job/roles.sh
source ./job/retry.sh
source ./job/allocation.sh
source ./job/prepare.sh
source ./job/code.sh
source ./job/merge.sh
source ./job/once.sh
source ./job/shell.sh
source ./job/launch.sh
source ./job/rank.sh
source ./job/processes.sh
source ./job/witness.sh
source ./job/ports.sh
source ./job/usage.sh
source ./job/idle.sh
source ./job/inside.sh
source ./job/container.sh
source ./job/apptainer.sh
source ./job/podman.sh
source ./job/proxy.sh
"main_$1" "${@:2}"
