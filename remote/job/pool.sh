# The pool: in a packed sweep, the program that a worker's rank runs. It keeps the worker's slots filled with tasks, and
# alone writes their records. The slots report to its inbox. Starting a task costs the pool no process.

# Slurm's TERM may reach a task before it reaches the pool. A death by TERM or KILL counts only after this long.
TERM_DOUBT_SECONDS=2
# The pool's exit code when it stops ahead of its time limit, to go on in a new attempt.
POOL_WARNED=124

declare -g STATE_POOL_INBOX_FD STATE_SUPERVISOR_PID
# `terminated` or `warned`, once it starts no more tasks.
declare -g STATE_POOL_STOP
# By busy slot: its task as an item of the queue, and the cause that its end will have, if that is decided.
declare -ga STATE_SLOT_TASKS STATE_SLOT_FATES
# By slot: `UNTIL STATUS CAUSE`, while its task's end is in doubt.
declare -ga STATE_SLOT_DOUBTS
declare -ga STATE_IDLE_SLOTS
# The task that is running must have the worker to itself.
declare -g STATE_IS_TASK_ALONE
declare -g STATE_SEEN_MEMORY_KILLS
# The value of $SECONDS when a task last ended.
declare -g STATE_LAST_BUSY_AT

# bash looks for each variable in every function on its stack. So a new process is much quicker than the rank's own.
become_pool() {
  local fd nodes
  for fd in $STATE_INBOX_FD "${STATE_ROLE_PIPES[@]}"; do
    exec {fd}>&-
  done
  find_variable nodes SORTIE_NODES
  exec_for_user /bin/bash -p "$CTX_PROGRAM" pool "$CTX_RUN_DIR" "$CTX_SUBMISSION" "$CTX_WORKER" "$CTX_ATTEMPT" \
    "$CTX_SLURM_ID" "$CTX_SLURM_OUTPUT" $$ "$nodes" "${STATE_WARNING_AT:+$((STATE_WARNING_AT - SECONDS))}"
}

# main_pool RUN_DIR SUBMISSION WORKER ATTEMPT SLURM_ID SLURM_OUTPUT SUPERVISOR_PID NODES SECONDS_UNTIL_WARNING
main_pool() {
  local message looked_at=-1
  enter_run "$1" "$2" || exit
  enter_unit "$3" || exit
  enter_attempt "$4"
  enter_rank 0 0 0 0
  enter_slurm_job "$5" "$6"
  STATE_SUPERVISOR_PID=$7
  add_variables "HOSTNAME=$HOSTNAME" "SORTIE_NODES=$8"
  [[ -z $9 ]] || set_warning_after "$9"
  open_pool
  while true; do
    fill_slots
    if ((${#STATE_SLOT_TASKS[@]} == 0)); then
      [[ -z $STATE_POOL_STOP ]] || break
      may_leave && break
    fi
    if next_message message "$STATE_POOL_INBOX_FD" 0.25; then
      [[ ${message[0]} != ended ]] || slot_has_ended "${message[@]:1}"
      ((SECONDS != looked_at)) || continue
    fi
    looked_at=$SECONDS
    tend_pool
  done
  close_slots
  case $STATE_POOL_STOP in
    warned) exit "$POOL_WARNED" ;;
    terminated) exit 143 ;;
    *) exit 0 ;;
  esac
}

open_pool() {
  local slot
  open_pipe STATE_POOL_INBOX_FD
  trap stop_pool TERM
  trap : HUP INT QUIT USR1 USR2
  # A task's scratch folder is empty only without hidden files too.
  shopt -s dotglob
  find_cgroups /proc/self/cgroup /sys/fs/cgroup
  ! has_memory_cgroup || count_memory_kills STATE_SEEN_MEMORY_KILLS step
  STATE_LAST_BUSY_AT=$SECONDS
  open_requests
  open_slots
  for ((slot = CTX_PLAN[slots] - 1; slot >= 0; slot--)); do
    STATE_IDLE_SLOTS+=("$slot")
  done
  open_batches
}

stop_pool() {
  STATE_POOL_STOP=terminated
}

# abort_pool MESSAGE: the rank then ends the tasks, and the supervisor hands them back.
abort_pool() {
  echo "sortie: $1" >&2
  exit 1
}

fill_slots() {
  local item
  while ((${#STATE_IDLE_SLOTS[@]} > 0)) && [[ -z $STATE_POOL_STOP$STATE_IS_TASK_ALONE ]]; do
    take_next_task item || break
    start_task "$item"
  done
}

# start_task TASK:ATTEMPT:STRIKES:ALONE
start_task() {
  local item=$1 task=${1%%:*} rest=${1#*:} last=$((${#STATE_IDLE_SLOTS[@]} - 1)) attempt slot
  attempt=${rest%%:*}
  rest=${rest#*:}
  slot=${STATE_IDLE_SLOTS[last]}
  [[ -z ${STATE_CANCELLED_TASKS[task]} ]] || return 0
  if [[ -n ${STATE_UNMET_TASKS[task]} ]]; then
    record_task_end "$task" "$attempt" 130 unmet final 0
    return
  fi
  record_task_start "$task" "$attempt" "$slot" "${STATE_LOG_SIZES[slot]:-0}" "${rest%%:*}" ||
    abort_pool "the run's folder cannot be written from $HOSTNAME."
  # A client that has cancelled the task, and has not seen that record, takes it for over.
  read_requests
  unset "STATE_IDLE_SLOTS[last]"
  STATE_SLOT_TASKS[slot]=$item
  STATE_IS_TASK_ALONE=${rest#*:}
  if [[ -n ${STATE_CANCELLED_TASKS[task]} ]]; then
    end_task "$slot" 130 cancelled
  elif [[ -n $STATE_POOL_STOP ]]; then
    end_task "$slot" 130 interrupted
  elif [[ -z ${STATE_TASK_LINES[task]} ]]; then
    end_task "$slot" 1 parameters
  else
    send_to_slot "$slot" "$task" "$attempt" "${STATE_TASK_LINES[task]}"
  fi
}

# Where Slurm has no cgroups, the pool can outlive its job. Other workers then run its tasks.
require_supervisor() {
  is_alive "$STATE_SUPERVISOR_PID" && return 0
  local owned
  find_owned owned
  send_signal KILL "${owned[@]%%:*}"
  exit 1
}

# slot_has_ended SLOT STATUS exited|signalled|terminated
slot_has_ended() {
  local slot=$1 status=$2 cause=$3
  if [[ $cause == terminated ]] || { [[ -s $CTX_SLURM_OUTPUT ]] && is_job_ending; }; then
    stop_pool
  fi
  if [[ -n ${STATE_SLOT_FATES[slot]} ]]; then
    end_task "$slot" "$status" "${STATE_SLOT_FATES[slot]}"
  elif [[ $STATE_POOL_STOP == terminated ]]; then
    end_task "$slot" "$status" interrupted
  elif ((status == 137 || CTX_PLAN[slots] == 1)) && has_new_memory_kill; then
    end_task "$slot" 137 out_of_memory
  elif ((status == 137 || status == 143)); then
    STATE_SLOT_DOUBTS[slot]="$((SECONDS + TERM_DOUBT_SECONDS)) $status $cause"
  else
    end_task "$slot" "$status" "$cause"
  fi
}

# The kernel counts the kills of the whole worker. With several slots, one is laid only to a task that died of KILL.
has_new_memory_kill() {
  local kills
  has_memory_cgroup || return
  count_memory_kills kills step
  ((kills > STATE_SEEN_MEMORY_KILLS)) || return
  STATE_SEEN_MEMORY_KILLS=$((CTX_PLAN[slots] == 1 ? kills : STATE_SEEN_MEMORY_KILLS + 1))
}

# end_task SLOT EXIT_CODE CAUSE: an `interrupted` task gets its record from the supervisor, which learns the reason.
end_task() {
  local slot=$1 code=$2 cause=$3 item=${STATE_SLOT_TASKS[$1]} task attempt strikes next=final
  task=${item%%:*}
  item=${item#*:}
  attempt=${item%%:*}
  keep_task_output "$slot" "$task" "$attempt"
  STATE_IDLE_SLOTS+=("$slot")
  STATE_IS_TASK_ALONE=
  STATE_LAST_BUSY_AT=$SECONDS
  unset "STATE_SLOT_TASKS[slot]" "STATE_SLOT_FATES[slot]" "STATE_SLOT_DOUBTS[slot]"
  if [[ $cause == interrupted ]]; then
    keep_holding "$task:$item"
    return
  fi
  if ((code != 0)); then
    item=${item#*:}
    strikes=$((${item%%:*} + 1))
    name_task_failure cause "$slot" "$cause"
    if should_retry_task "$code" "$cause" "$strikes"; then
      next=requeue
      put_task_first "$task:$((attempt + 1)):$strikes:"
    fi
  fi
  if [[ $STATE_TASK_STYLE == program && $next == final ]] && has_task_folders; then
    store_trim_copy "$CTX_RUN_DIR/tasks/$task"
  fi
  # The step's time limit is meant for one task, so the next gets a new step.
  [[ -z ${CTX_PLAN[one_task]} ]] || STATE_POOL_STOP=${STATE_POOL_STOP:-warned}
  record_task_end "$task" "$attempt" "$code" "$cause" "$next" "${STATE_LOG_SIZES[slot]:-0}" ||
    abort_pool "the run's folder cannot be written from $HOSTNAME."
}

# should_retry_task EXIT_CODE CAUSE STRIKES
should_retry_task() {
  case $2 in
    cancelled | parameters) return 1 ;;
    killed) (($3 < ${CTX_PLAN[retry_attempts]:-$DEFAULT_TASK_ATTEMPTS})) ;;
    out_of_memory) retry_allows out_of_memory "$3" ;;
    *) retry_allows failed "$3" || retry_allows "$1" "$3" ;;
  esac
}

# decide_task_fate SLOT CAUSE
decide_task_fate() {
  STATE_SLOT_FATES[$1]=$2
}

# What needs no haste. It runs at least once a second.
tend_pool() {
  local slot doubt
  require_supervisor
  read_requests
  warn_of_time_limit
  for slot in "${!STATE_SLOT_TASKS[@]}"; do
    copy_new_output "$slot"
    # shellcheck disable=SC2206 # Words of sortie's own.
    doubt=(${STATE_SLOT_DOUBTS[slot]})
    if ((${#doubt[@]} == 0)); then
      tend_slot "$slot"
    elif [[ $STATE_POOL_STOP == terminated ]] || is_job_ending; then
      slot_has_ended "$slot" "${doubt[1]}" terminated
    elif ((SECONDS >= doubt[0])); then
      end_task "$slot" "${doubt[@]:1}"
    fi
  done
  forget_dead_slots
  [[ -n $STATE_POOL_STOP ]] || tend_batches
}

# tend_slot SLOT
tend_slot() {
  local slot=$1 task=${STATE_SLOT_TASKS[$1]%%:*}
  if has_slot_died "$slot"; then
    kill_slot_task "$slot" KILL || [[ -n $STATE_POOL_STOP ]] || abort_pool 'a slot has ended before it could start its task.'
    slot_has_ended "$slot" 137 killed
  elif [[ -n ${STATE_CANCELLED_TASKS[task]} ]]; then
    decide_task_fate "$slot" cancelled
    stop_slot_task "$slot"
  fi
}

# The tasks that catch the warning save their work and exit. The worker then makes way for its replacement.
warn_of_time_limit() {
  local slot
  is_warning_due || return 0
  for slot in "${!STATE_SLOT_TASKS[@]}"; do
    if [[ -n $(signal_owned "slot.$slot" "${CTX_PLAN[retry_signal]}" catchers) ]]; then
      decide_task_fate "$slot" interrupted
      STATE_POOL_STOP=${STATE_POOL_STOP:-warned}
    fi
  done
}
