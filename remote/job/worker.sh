# A worker of a packed sweep, as its supervisor sees it. It is a unit like any other, whose program is the pool.

# A worker that is killed this often in a row, with no task reaching its own end, is not replaced.
MOST_FRUITLESS_ATTEMPTS=10

# end_worker FAILURE: hands back its tasks. Succeeds if the worker is to run again.
end_worker() {
  local cause=$1 had_tasks='' own_job state
  if is_unit_cancelled; then
    cause=cancelled
  elif [[ -z $cause && $STATE_CAUSE == interrupted && -z ${CTX_PLAN[allocation]} ]]; then
    # It was cancelled or requeued from outside. Whoever starts in its place hands them back, and renews the spare.
    return 1
  elif ((STATE_EXIT_CODE == POOL_WARNED)); then
    cause=timeout
  elif [[ $cause != @(timeout|preempted|node_failed|out_of_memory) ]]; then
    cause=killed
  fi
  [[ ! -s $CTX_ATTEMPT_DIR/ledger ]] || had_tasks=1
  # Its rank was killed, and the reaper takes a moment to end the tasks.
  [[ $STATE_CAUSE != lost ]] || sleep 2
  hand_back_tasks "$CTX_WORKER.$CTX_ATTEMPT" "$cause" 2>>"$CTX_SLURM_OUTPUT" || return
  has_task_folders && store_trim_copy "$CTX_UNIT_DIR"
  if store_is_queue_empty; then
    dismiss_queued_workers
    return 1
  fi

  [[ $cause != cancelled && $STATE_CAUSE != cancelled && $STATE_CAUSE$STATE_EXIT_CODE != exited0 ]] || return
  ((${#STATE_FREE_TASKS[@]} > 0)) || return
  # A worker that fails before its first task would only fail again.
  [[ -n $had_tasks || $cause == @(preempted|node_failed) ]] || return
  [[ $cause != @(killed|out_of_memory) ]] || is_worth_replacing "$CTX_WORKER.$CTX_ATTEMPT" || return
  if [[ -n ${CTX_PLAN[allocation]} ]]; then
    [[ $cause != preempted && ! -e $CTX_STORE/runs/${CTX_PLAN[allocation]}/closing ]]
    return
  fi
  # A requeue would revive a job that has just been cancelled from outside.
  [[ $STATE_CAUSE == interrupted ]] && return 0
  name_own_job own_job
  slurm_job_state state "$own_job"
  [[ $state != @(CANCELLED|COMPLETING|gone) ]]
}

# is_worth_replacing HOLDER: otherwise a large sweep whose tasks all kill their worker would be requeued for weeks.
is_worth_replacing() {
  local attempt=${1#*.} oldest=$((${1#*.} - MOST_FRUITLESS_ATTEMPTS))
  ((oldest >= 0)) || return 0
  for (( ; attempt > oldest; attempt--)); do
    ! grep -qsaE '^end .* (exited|signalled) ' "$CTX_RUN_DIR/workers/$CTX_SUBMISSION.${1%.*}/attempt.$attempt/ledger" || return 0
  done
  return 1
}

is_work_done() {
  store_read_queue && store_is_queue_empty
}

dismiss_queued_workers() {
  [[ -n ${CTX_PLAN[allocation]} ]] || slurm_cancel_pending "${CTX_PLAN[id]}/$CTX_SUBMISSION/${CTX_SLURM_ID%_*}"
}

# find_unmet_tasks &TASKS: those whose partner, in a sweep that they need `on: each`, has not succeeded.
find_unmet_tasks() {
  local needs need found=()
  plan_list needs need
  for need in "${needs[@]}"; do
    [[ -n ${DEPENDENCY_PER_TASK[${need%% *}]} && -d $CTX_STORE/runs/${need#* } ]] || continue
    # shellcheck disable=SC2207 # Numbers.
    found+=($(print_tasks_without_partner "${need#* }")) || abort_pool "the tasks of ${need#* } cannot be read."
  done
  set_array "$1" "${found[@]}"
}

# print_tasks_without_partner NEEDED_RUN
print_tasks_without_partner() {
  local needed=$1 succeeded tasks task need partner partners=() is_met=() params_file
  succeeded=$(print_succeeded_tasks "$CTX_STORE/runs/$needed") || return
  for task in $succeeded; do
    is_met[task]=1
  done
  if [[ -n ${CTX_PLAN[has_pairs]} ]]; then
    while read -r task need partner; do
      [[ $need != "$needed" ]] || partners[task]=$partner
    done <"$CTX_RUN_DIR/pairs.$CTX_SUBMISSION" || return
  fi
  store_params_file params_file "$CTX_RUN_DIR" "$CTX_SUBMISSION"
  tasks=$(cut -f 1 "$params_file") || return
  for task in $tasks; do
    [[ -n ${is_met[${partners[task]:-$task}]} ]] || echo "$task"
  done
}

# print_task_lines TASK...: their lines of `params`.
print_task_lines() {
  local params_file tasks=$*
  store_params_file params_file "$CTX_RUN_DIR" "$CTX_SUBMISSION"
  grep -aE -m $# "^(${tasks// /|})("$'\t'"|\$)" "$params_file"
}
