# Handing back the tasks of a worker that has ended. Its supervisor does that, or another worker if it was killed.
# A task gets a strike for each attempt that may have ended through its own fault, and fails when it has too many.

# Without `retry`, this many strikes are too many.
DEFAULT_TASK_ATTEMPTS=3
# A task that began this soon after its worker's first has had all the time that a worker can give.
FIRST_FILL_SECONDS=5

# hand_back_tasks HOLDER CAUSE: none of the holder's tasks may still be running. Fails if the store cannot be written.
# CAUSE is `timeout`, `preempted`, `node_failed`, `out_of_memory`, `killed` or `cancelled`.
hand_back_tasks() {
  local holder=$1 cause=$2 unfinished outcome=overtaken
  store_read_queue || return
  [[ -n ${STATE_HELD_TASKS[$holder]} ]] || return 0
  trace "$holder: $cause"
  # shellcheck disable=SC2086 # A list of items.
  close_held_tasks unfinished "$holder" "$cause" ${STATE_HELD_TASKS[$holder]} || return
  while [[ $outcome == overtaken && -n ${STATE_HELD_TASKS[$holder]} ]]; do
    store_change_queue outcome "$holder" '' "${unfinished[@]}" "${STATE_FREE_TASKS[@]}"
    store_read_queue || return
  done
  [[ $outcome != unwritable ]]
}

# close_held_tasks &UNFINISHED HOLDER CAUSE ITEM...: goes by the holder's ledger.
close_held_tasks() {
  local cause=$3 holder_dir=$CTX_RUN_DIR/workers/$CTX_SUBMISSION.${2%.*}/attempt.${2#*.}
  local item task attempt ledger_lines last_records=() cut_short=() left=() next_item record words
  relist "${holder_dir%/*}" "$holder_dir"
  find_records_of_items ledger_lines "$holder_dir/ledger" "${@:4}" || return
  for record in "${ledger_lines[@]}"; do
    # shellcheck disable=SC2206 # Words of sortie's own.
    words=($record)
    # Only a start names the strikes.
    [[ ${words[0]} != start ]] || last_records[words[1]]=
    last_records[words[1]]+="$record "
  done
  for item in "${@:4}"; do
    IFS=: read -r task attempt _ <<<"$item"
    # shellcheck disable=SC2206 # Likewise.
    words=(${last_records[task]})
    if ((${words[2]:-0} < attempt)); then
      left+=("$item")
    elif [[ ${words[*]} != *end\ * ]]; then
      cut_short+=("${words[*]}")
    elif [[ ${words[*]} != *' final '* ]]; then
      left+=("$task:$((words[2] + 1)):$((words[6] + 1)):")
    fi
  done
  for record in "${cut_short[@]}"; do
    # shellcheck disable=SC2086 # Likewise.
    close_cut_attempt next_item "$holder_dir" "$cause" "${#cut_short[@]}" $record || return
    left=(${next_item:+"$next_item"} "${left[@]}")
  done
  set_array "$1" "${left[@]}"
}

# find_records_of_items &LINES LEDGER ITEM...
find_records_of_items() {
  local ledger=$2 tasks=("${@:3}") found='' lines=()
  tasks=("${tasks[@]%%:*}")
  if [[ -e $ledger ]]; then
    found=${tasks[*]}
    found=$(exec grep -aE "^(start|end) (${found// /|}) .* ;\$" "$ledger")
    (($? < 2)) || return
  fi
  [[ -z $found ]] || mapfile -t lines <<<"$found"
  set_array "$1" "${lines[@]}"
}

# close_cut_attempt &NEXT_ITEM HOLDER_DIR CAUSE HOW_MANY_WERE_RUNNING start TASK ATTEMPT TIME SLOT LOG_START STRIKES
# The item is empty if the task has ended.
close_cut_attempt() {
  local holder_dir=$2 cause=$3 running_count=$4 task=$6 attempt=$7 started_at=$8 slot=$9 log_end=${10} strikes=${11}
  local most=${CTX_PLAN[retry_attempts]:-$DEFAULT_TASK_ATTEMPTS} next=requeue alone='' first_at
  case $cause in
    cancelled) next=final ;;
    preempted) ;;
    timeout)
      [[ -z ${CTX_PLAN[one_task]} ]] || retry_allows timeout 0 || most=1
      first_at=$(sed -nE '/^start /{s/^start [0-9]+ [0-9]+ ([0-9]+) .*/\1/p;q}' "$holder_dir/ledger")
      ((started_at - first_at > FIRST_FILL_SECONDS || ++strikes < most)) || next=final
      ;;
    *)
      # Any of the running tasks may have killed the worker. So a task has its last attempt alone.
      ((++strikes < most || running_count > 1)) || next=final
      ((strikes + 1 < most)) || alone=1
      ;;
  esac
  [[ ! -e $holder_dir/log.slot.$slot ]] || log_end=$(wc -c <"$holder_dir/log.slot.$slot")
  set_result "$1" ''
  [[ $next == final ]] || set_result "$1" "$task:$((attempt + 1)):$strikes:$alone"
  record_task_end "$task" "$attempt" 0 "$cause" "$next" "$log_end"
}
