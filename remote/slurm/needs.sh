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
  local run_dir=$2 task=${3-} task_dirs latest verdict chunk_count
  local unproven=$CTX_RUN_DIR/unproven.$CTX_SUBMISSION
  store_latest_submission latest "$run_dir"
  journal_pattern verdict verdict submission="$latest"
  if grep -qsE "$verdict" "$run_dir/journal"; then
    set_result "$1" failure
  elif [[ -n $task ]]; then
    await_results "$1" "$run_dir/tasks/$task"
  elif [[ ! -e $run_dir/params && -e $unproven ]]; then
    await_results "$1" "$run_dir"
  elif [[ ! -e $run_dir/params ]]; then
    read_results "$1" "$run_dir"
  else
    store_count_chunks chunk_count "$run_dir" "$latest"
    task_dirs=("$run_dir"/tasks/*)
    if ((chunk_count == 1)) && [[ ! -e $unproven ]]; then
      set_result "$1" unknown
    elif ((${#task_dirs[@]} < $(wc -l <"$run_dir/params"))); then
      set_result "$1" failure
    else
      await_results "$1" "${task_dirs[@]}"
    fi
  fi
}

# await_results &RESULT UNIT_DIR...: the jobs have ended, so a record that does not come was never written.
await_results() {
  local deadline=$((SECONDS + RECORD_PATIENCE_SECONDS))
  read_results "$1" "${@:2}"
  while [[ ${!1} == unknown ]] && ((SECONDS < deadline)); do
    sleep 2
    read_results "$1" "${@:2}"
  done
  [[ ${!1} == success ]] || set_result "$1" failure
}

# read_results &RESULT UNIT_DIR...
read_results() {
  local unit_dir line last_line ended succeeded
  event_pattern ended exit next=final
  event_pattern succeeded exit code=0 cause=exited
  set_result "$1" success
  for unit_dir in "${@:2}"; do
    last_line=
    relist "$unit_dir"
    # A unit that never started has no events.
    while read -r line; do
      [[ $line != @(start|exit)\ * ]] || last_line=$line
    done 2>/dev/null <"$unit_dir/events"
    if [[ ! $last_line =~ $ended ]]; then
      set_result "$1" unknown
    elif [[ ! $last_line =~ $succeeded ]]; then
      set_result "$1" failure
      break
    fi
  done
}
