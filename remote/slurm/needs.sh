# Slurm forgets jobs that have ended, and cannot say "any of these arrays failed". So a starting job checks in the store
# how the runs that it waited for have ended.

# NFS may hide another host's writes for a minute.
RECORD_PATIENCE_SECONDS=65

# find_unmet_need &RUN TASK: the first run in the plan that did not end as needed. Fails if there is none.
find_unmet_need() {
  local task=$2 needs need condition needed_run result
  plan_list needs need
  for need in "${needs[@]}"; do
    condition=${need%% *}
    needed_run=${need#* }
    [[ -d $CTX_STORE/runs/$needed_run && -n ${DEPENDENCY_UNMET_BY[$condition]} ]] || continue
    # A worker decides that for each of its tasks.
    [[ -z $CTX_WORKER || -z ${DEPENDENCY_PER_TASK[$condition]} ]] || continue
    find_run_result result "$CTX_STORE/runs/$needed_run" "${DEPENDENCY_PER_TASK[$condition]:+$task}"
    trace "$condition $needed_run: $result"
    if [[ $result == "${DEPENDENCY_UNMET_BY[$condition]}" ]]; then
      set_result "$1" "$needed_run"
      return 0
    fi
  done
  return 1
}

# find_run_result &RESULT RUN_DIR [TASK]: `success`, `failure`, or `unknown` where Slurm's own dependency has decided.
find_run_result() {
  local run_dir=$2 task=${3-} latest chunk_count needed_task owner
  local unproven=$CTX_RUN_DIR/unproven.$CTX_SUBMISSION
  store_latest_submission latest "$run_dir"
  if [[ -n $task ]]; then
    set_result "$1" failure
    store_paired_task needed_task "${run_dir##*/}" "$task" || return 0
    store_task_submission owner "$run_dir" "$needed_task"
    await_task_results "$1" "$run_dir" "$owner" "$needed_task"
  elif has_verdict "$run_dir" "$latest"; then
    set_result "$1" failure
  elif [[ ! -e $run_dir/params && -e $unproven ]]; then
    await_results "$1" "$latest" "$run_dir"
  elif [[ ! -e $run_dir/params ]]; then
    read_results "$1" "$run_dir"
  else
    store_count_chunks chunk_count "$run_dir" "$latest"
    if ((latest == 1 && chunk_count == 1)) && [[ ! -e $unproven ]]; then
      set_result "$1" unknown
    else
      await_sweep_result "$1" "$run_dir"
    fi
  fi
}

# has_verdict RUN_DIR SUBMISSION: a client has ended it, without any job.
has_verdict() {
  local run_dir=$1 verdict
  journal_pattern verdict verdict submission="$2"
  grep -qsE "$verdict" "$run_dir/journal"
}

# await_sweep_result &RESULT RUN_DIR: pruned tasks do not count.
await_sweep_result() {
  local task_lists task_list
  store_list_tasks task_lists "$2"
  set_result "$1" success
  for task_list in "${task_lists[@]}"; do
    # shellcheck disable=SC2086 # It is a submission and its tasks.
    await_task_results "$1" "$2" $task_list
    [[ ${!1} == success ]] || break
  done
}

# await_task_results &RESULT RUN_DIR SUBMISSION TASK...: for tasks that belong to that submission.
await_task_results() {
  local run_dir=$2 submission=$3 task_dir task_dirs=("${@:4}")
  task_dirs=("${task_dirs[@]/#/$run_dir/tasks/}")
  set_result "$1" failure
  ! has_verdict "$run_dir" "$submission" || return 0
  if store_is_packed "$run_dir" "$submission"; then
    have_packed_tasks_succeeded "${@:2}" && set_result "$1" success
    return 0
  fi
  if ((${#task_dirs[@]} > 1)); then
    relist "$run_dir/tasks"
    for task_dir in "${task_dirs[@]}"; do
      [[ -d $task_dir ]] || return 0
    done
  fi
  await_results "$1" "$submission" "${task_dirs[@]}"
}

# have_packed_tasks_succeeded RUN_DIR SUBMISSION TASK...
have_packed_tasks_succeeded() {
  local count
  count=$(store_print_packed_successes "$1" "$2" | sort -u | grep -cxFf <(printf '%s\n' "${@:3}"))
  ((count == $# - 2))
}

# print_succeeded_tasks RUN_DIR: of a sweep whose jobs have ended.
print_succeeded_tasks() {
  local run_dir=$1 task_lists task_list task result
  store_list_tasks task_lists "$run_dir"
  for task_list in "${task_lists[@]}"; do
    if store_is_packed "$run_dir" "${task_list%% *}"; then
      # shellcheck disable=SC2086 # A list of numbers.
      store_print_packed_successes "$run_dir" "${task_list%% *}" | grep -xFf <(printf '%s\n' ${task_list#* })
      continue
    fi
    relist "$run_dir/tasks"
    for task in ${task_list#* }; do
      read_results_since result "${task_list%% *}" "$run_dir/tasks/$task"
      [[ $result != success ]] || echo "$task"
    done
  done
  return 0
}

# await_results &RESULT SUBMISSION UNIT_DIR...: the jobs have ended, so a record that does not come was never written.
await_results() {
  local deadline=$((SECONDS + RECORD_PATIENCE_SECONDS))
  read_results_since "$1" "${@:2}"
  while [[ ${!1} == unknown ]] && ((SECONDS < deadline)); do
    sleep 2
    read_results_since "$1" "${@:2}"
  done
  [[ ${!1} == success ]] || set_result "$1" failure
}

# read_results &RESULT UNIT_DIR...
read_results() {
  read_results_since "$1" 1 "${@:2}"
}

# read_results_since &RESULT SUBMISSION UNIT_DIR...: an end in an earlier submission says nothing.
read_results_since() {
  local unit_dir line last_line ended succeeded
  event_pattern ended exit next=final submission='([0-9]+)'
  event_pattern succeeded exit code=0 cause=exited
  set_result "$1" success
  for unit_dir in "${@:3}"; do
    last_line=
    relist "$unit_dir"
    # A unit that never started has no events.
    while read -r line; do
      [[ $line != @(start|exit)\ * ]] || last_line=$line
    done 2>/dev/null <"$unit_dir/events"
    if [[ ! $last_line =~ $ended ]] || ((BASH_REMATCH[1] < $2)); then
      set_result "$1" unknown
    elif [[ ! $last_line =~ $succeeded ]]; then
      set_result "$1" failure
      break
    fi
  done
}
