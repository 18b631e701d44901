# A sweep inside an allocation. Its workers are steps, each with a supervisor of its own. One at a time waits for room.

# When the work is done, the step that waits usually gets the room that the others leave, and ends by itself.
# It is stopped after this long.
LAST_STEP_PATIENCE_SECONDS=15

# run_worker_steps ALLOCATION_INBOX_FD ALLOCATION_GPUS_PER_NODE
run_worker_steps() {
  local allocation_fd=$1 inbox_fd message started=0 is_waiting='' pids=() done_at='' now
  open_pipe inbox_fd
  trap : TERM
  while true; do
    # bash can miss a child's end, and the zombie would count as alive. Waiting for any other child reaps it.
    (:)
    if [[ -z $is_waiting ]] && ((started < CTX_PLAN[workers])) && is_another_step_wanted "$started"; then
      keep_worker_step "$started" "$inbox_fd" "$2" &
      pids+=($!)
      ((++started))
      is_waiting=1
    fi
    if next_message message "$inbox_fd" 0.5; then
      is_waiting=
      [[ -z $allocation_fd ]] || post "$allocation_fd" placed
      allocation_fd=
    elif ! is_alive "${pids[@]}"; then
      break
    elif [[ -n $is_waiting && $started != 1 ]] && is_work_done; then
      done_at=${done_at:-$SECONDS}
      ((SECONDS - done_at < LAST_STEP_PATIENCE_SECONDS)) || record_control "$CTX_RUN_DIR" "$CTX_SUBMISSION" stop
    fi
  done
  [[ -z $allocation_fd ]] || post "$allocation_fd" placed
  enter_attempt 1
  current_time now
  record_event exit time="$now" code=0 cause=exited next=final submission="$CTX_SUBMISSION" log_sizes=
}

# is_another_step_wanted HOW_MANY_WERE_STARTED
is_another_step_wanted() {
  (($1 > 0)) || return 0
  [[ ! -e $CTX_STORE/runs/${CTX_PLAN[allocation]}/closing ]] || return
  ! is_unit_cancelled && store_read_queue && ((${#STATE_FREE_TASKS[@]} > 0))
}

# keep_worker_step WORKER INBOX_FD ALLOCATION_GPUS_PER_NODE
keep_worker_step() {
  local supervisor
  trap : TERM
  # A process group that also holds its srun.
  set -m
  (
    set +m
    enter_unit "$1" || exit
    supervise_step "$2" "$3" "step_$1"
  ) &
  supervisor=$!
  set +m
  wait_for_child "$supervisor" || send_signal KILL "-$supervisor"
}
