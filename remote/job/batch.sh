# Where a Slurm job begins. A unit is what one job works on: the run's folder, or a task's within it.

# main_job RUN ROUND CHUNK
main_job() {
  local offset indices
  open_run "$1" "$2" || exit
  chunk=$3 job=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID}
  claim_chunk "$job" None || exit 0
  read -r offset indices <<<"${plan[chunk#$chunk]}"
  if [[ -n $indices ]]; then
    job+=_$SLURM_ARRAY_TASK_ID
    enter_unit $((offset + SLURM_ARRAY_TASK_ID)) || exit
  fi
  slurm_output=$run/slurm.$round.$chunk.$job.out
  # A retry by hand has taken this job's place.
  [[ ! -e $run/plan.$((round + 1)) || -n $task ]] || exit 1
  supervise
  [[ -z $task || $next != final ]] || finish_task "${indices##*[,-]}" "$offset"
  [[ -z $task || $code != 0 || -s $slurm_output ]] || rm -f "$slurm_output"
  [[ $next != requeue ]] || requeue_self
  exit "$code"
}

# open_run RUN ROUND [STORE]
open_run() {
  run=$1 round=$2 store=${3:-${1%/runs/*}} program=${BASH_SOURCE[0]} unit=$1 task=
  use_plain_locale
  forget_slurm_filters
  load_plan "$run/plan.$round" && append_to_path "$(<"$run/path")" && enter_unit ''
}

# enter_unit TASK: sets the unit's folder, its working copy and the folder that the job starts in.
enter_unit() {
  local expanded
  task=$1 unit=$run${1:+/tasks/$1}
  [[ -d $unit ]] || mkdir -p "$unit" || return
  work=$unit/work
  if [[ -n ${plan[remote]} ]] && expand_path "${plan[remote]}"; then
    if [[ $expanded == /* ]]; then work=$expanded; else work=$HOME/$expanded; fi
  fi
  owner=${plan[id]}${task:+.$task}
}

# finish_task LAST_INDEX OFFSET: the tasks of a sweep queue the rest of it, and the last one clears the secrets.
finish_task() {
  local waiters=("$run"/waiters/*)
  if [[ -e $run/secrets ]]; then
    printf 1 >>"$run/finished.$round"
    (($(wc -c <"$run/finished.$round") < plan[tasks])) || rm -f "$run/secrets"
  fi
  [[ ! -e $run/queued.$round.$((${plan[chunk#]} - 1)) ]] || ((${#waiters[@]})) || return 0
  # Until its own chunk has nothing left waiting, there is no room for another.
  [[ ! -d $run/tasks/$(($2 + $1)) ]] || feed_run "$run" >/dev/null 2>&1
}
