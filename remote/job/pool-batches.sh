# The pool's share of the queue. It takes about a second's worth of tasks at a time, and gives back those that it has
# not started soon, so uneven tasks balance out. An item is FIRST[-LAST]:ATTEMPT:STRIKES:ALONE.

LARGEST_BATCH=1000
# How long tasks may wait here while another worker could be running them.
BATCH_SECONDS=2
# How often a worker with a slot to spare looks for tasks that others have given back.
QUEUE_POLL_SECONDS=5

# This worker's tasks that are not running, from STATE_NEXT_WAITING on, and those that it was interrupted in.
declare -ga STATE_WAITING_TASKS STATE_INTERRUPTED_TASKS
declare -g STATE_NEXT_WAITING STATE_BATCH_SIZE
# By task: its line of `params`, and whether the task that it waited for has failed.
declare -ga STATE_TASK_LINES STATE_UNMET_TASKS
# As values of $SECONDS: when it last changed the queue, and when it may look there again.
declare -g STATE_CLAIMED_AT STATE_QUEUE_QUIET_UNTIL
# How many tasks the queue lists for this worker.
declare -g STATE_LISTED_COUNT

open_batches() {
  local unmet task
  STATE_NEXT_WAITING=0
  STATE_BATCH_SIZE=1
  STATE_CLAIMED_AT=-$BATCH_SECONDS
  STATE_QUEUE_QUIET_UNTIL=0
  STATE_LISTED_COUNT=0
  find_unmet_tasks unmet
  for task in "${unmet[@]}"; do
    STATE_UNMET_TASKS[task]=1
  done
  recover_lost_workers
}

# take_next_task &ITEM: fails if there is none that can start now.
take_next_task() {
  local next=${STATE_WAITING_TASKS[STATE_NEXT_WAITING]}
  if [[ -z $next ]]; then
    ((SECONDS >= STATE_QUEUE_QUIET_UNTIL)) || return
    claim_batch
    next=${STATE_WAITING_TASKS[STATE_NEXT_WAITING]}
    [[ -n $next ]] || return
  fi
  [[ $next == *: ]] || ((${#STATE_SLOT_TASKS[@]} == 0)) || return
  ((++STATE_NEXT_WAITING))
  set_result "$1" "$next"
}

# put_task_first ITEM: for a task's next attempt.
put_task_first() {
  STATE_WAITING_TASKS=("$1" "${STATE_WAITING_TASKS[@]:STATE_NEXT_WAITING}")
  STATE_NEXT_WAITING=0
}

# keep_holding ITEM: it stays this worker's until the supervisor hands it back.
keep_holding() {
  STATE_INTERRUPTED_TASKS+=("$1")
}

claim_batch() {
  local waited=$((SECONDS - STATE_CLAIMED_AT)) idle_count=${#STATE_IDLE_SLOTS[@]}
  if ((waited < 1)); then
    STATE_BATCH_SIZE=$((STATE_BATCH_SIZE * 2 < LARGEST_BATCH ? STATE_BATCH_SIZE * 2 : LARGEST_BATCH))
  elif ((waited >= BATCH_SECONDS)); then
    STATE_BATCH_SIZE=$((STATE_BATCH_SIZE / waited))
  fi
  ((STATE_BATCH_SIZE > idle_count)) || STATE_BATCH_SIZE=$idle_count
  trade_tasks "$STATE_BATCH_SIZE"
  ((${#STATE_WAITING_TASKS[@]} > 0)) || STATE_QUEUE_QUIET_UNTIL=$((SECONDS + QUEUE_POLL_SECONDS))
}

tend_batches() {
  local waiting_count=$((${#STATE_WAITING_TASKS[@]} - STATE_NEXT_WAITING))
  check_on_workers_if_due
  ((CTX_PLAN[workers] > 1 && SECONDS - STATE_CLAIMED_AT >= BATCH_SECONDS)) || return 0
  # A task that must run alone keeps its place, since the slots are being emptied for it.
  [[ ${STATE_WAITING_TASKS[STATE_NEXT_WAITING]:-:} == *: ]] || return 0
  if ((waiting_count > 0 || STATE_LISTED_COUNT > CTX_PLAN[slots])); then
    STATE_BATCH_SIZE=1
    trade_tasks 0
  fi
}

# look_at_queue_soon: tasks may have become free.
look_at_queue_soon() {
  STATE_QUEUE_QUIET_UNTIL=0
}

# trade_tasks COUNT: gives back the waiting tasks, and takes up to that many.
trade_tasks() {
  local holder=$CTX_WORKER.$CTX_ATTEMPT kept=("${STATE_SLOT_TASKS[@]}" "${STATE_INTERRUPTED_TASKS[@]}")
  local given=("${STATE_WAITING_TASKS[@]:STATE_NEXT_WAITING}") taken=() free held offered=- outcome
  while true; do
    store_read_queue || abort_pool "the sweep's queue cannot be read or made from $HOSTNAME."
    [[ ${STATE_HELD_TASKS[$holder]} != "$offered" ]] || break
    if ((STATE_LISTED_COUNT > 0)) && [[ -z ${STATE_HELD_TASKS[$holder]} ]]; then
      abort_pool 'Slurm has given this worker up, and others have taken its tasks.'
    fi
    split_items taken free "$1" "${given[@]}" "${STATE_FREE_TASKS[@]}"
    held=("${kept[@]}" "${taken[@]}")
    offered=${held[*]}
    [[ ${STATE_HELD_TASKS[$holder]} != "$offered" ]] || break
    store_change_queue outcome "$holder" "$offered" "${free[@]}"
    [[ $outcome != unwritable ]] || abort_pool "the run's folder cannot be written from $HOSTNAME."
    [[ $outcome != changed ]] || break
  done
  STATE_CLAIMED_AT=$SECONDS
  STATE_LISTED_COUNT=${#held[@]}
  STATE_WAITING_TASKS=("${taken[@]}")
  STATE_NEXT_WAITING=0
  ((${#taken[@]} == 0)) || load_task_lines "${held[@]%%:*}"
}

# split_items &SINGLE_TASKS &REST COUNT ITEM...: the first so many tasks, and the items that are left.
split_items() {
  local wanted=$3 singles=() range details task last
  local taken_name=$1 rest_name=$2
  shift 3
  while (($# > 0 && ${#singles[@]} < wanted)); do
    range=${1%%:*}
    details=${1#*:}
    last=${range#*-}
    shift
    for ((task = ${range%-*}; task <= last && ${#singles[@]} < wanted; task++)); do
      singles+=("$task:$details")
    done
    ((task > last)) || set -- "$task-$last:$details" "$@"
  done
  set_array "$taken_name" "${singles[@]}"
  set_array "$rest_name" "$@"
}

# load_task_lines TASK...
load_task_lines() {
  local line found_file=$CTX_SCRATCH_DIR/.lines
  STATE_TASK_LINES=()
  print_task_lines "$@" >"$found_file"
  while IFS= read -r line; do
    STATE_TASK_LINES[${line%%$'\t'*}]=$line
  done <"$found_file"
}
