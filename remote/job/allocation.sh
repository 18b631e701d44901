# An allocation's supervisor starts the runs that are queued inside it. step.sh is their side.

# Each run that waits for room is an srun that asks the controller again and again, so only a few wait at a time.
MOST_WAITING_RUNS=8

declare -g STATE_ALLOCATION_IS_OPEN
# The inner runs that have been started, and those of them that still wait for room.
declare -g STATE_RUNS_INSIDE STATE_RUNS_WAITING
# The inbox entries that have been handled. NFS may list one again after it was deleted.
declare -gA STATE_INBOX_TAKEN

open_allocation() {
  STATE_ALLOCATION_IS_OPEN=1
  STATE_RUNS_INSIDE=0
  STATE_RUNS_WAITING=0
  # The login node writes to these. If this node once found them missing, NFS would hide them for up to a minute.
  mkdir -p "$CTX_RUN_DIR/inbox"
  : >>"$CTX_RUN_DIR/in-use"
  start_idle_clock
}

is_allocation_open() {
  [[ -n $STATE_ALLOCATION_IS_OPEN ]]
}

# An entry of the inbox is named POSITION.SUBMISSION.RUN.
tend_allocation() {
  local entry name
  for entry in "$CTX_RUN_DIR"/inbox/*; do
    ((STATE_RUNS_WAITING < MOST_WAITING_RUNS)) || break
    name=${entry##*/}
    [[ -z ${STATE_INBOX_TAKEN[$name]} ]] || continue
    STATE_INBOX_TAKEN[$name]=1
    ((++STATE_RUNS_INSIDE, ++STATE_RUNS_WAITING))
    trace "$name"
    store_delete_files "$entry"
    name=${name#*.}
    keep_inner_run "$CTX_STORE/runs/${name#*.}" "${name%%.*}" &
  done
  [[ ${CTX_PLAN[idle]} == never ]] || release_if_idle
}

# keep_inner_run RUN_DIR SUBMISSION: with the version of the program that submitted it.
keep_inner_run() {
  local run_dir=$1 submission=$2 program_id supervisor status
  trap : TERM
  program_id=$(sed -n 's/^program //p' "$run_dir/plan.$submission")
  # It has a log and a record of its own, and a process group that also holds its srun.
  set -m
  exec_for_user "$BASH" -p "$run_dir/packs/$program_id.sh" step "$run_dir" "$submission" "$STATE_INBOX_FD" \
    "${CTX_PLAN[gpus_per_node]}" </dev/null >/dev/null 2>&1 &
  supervisor=$!
  set +m
  wait_for_child "$supervisor"
  status=$?
  # This loads the inner run's plan.
  (end_abandoned_run "$run_dir" "$submission" "$supervisor" "$status") >/dev/null 2>&1
  post "$STATE_INBOX_FD" left
}

# end_abandoned_run RUN_DIR SUBMISSION SUPERVISOR_PID ITS_STATUS: if its supervisor has died without recording an end.
end_abandoned_run() {
  local supervisor=$3 status=$4 allocation_job=${CTX_PLAN[id]}/$CTX_SUBMISSION ended step_id owned note now
  [[ -d $1 ]] || return 0
  event_pattern ended exit next=final submission="$2"
  ! grep -qsE "$ended" "$1/events" || return 0
  enter_run "$1" "$2"
  enter_unit ''
  number_attempt
  step_id=$(sed -nE "s/^start $STATE_PREVIOUS_ATTEMPT $2 [0-9]+ ([^ ]+) .*/\1/p" "$CTX_UNIT_DIR/events")
  if [[ -n $step_id ]]; then
    enter_attempt "$STATE_PREVIOUS_ATTEMPT"
    slurm_cancel _ "$allocation_job/$step_id"
  fi
  # Its srun may still be waiting for room, and its setup runs outside the step.
  find_owned owned
  send_signal KILL "-$supervisor" "${owned[@]%%:*}"

  if ((status > 128)); then
    note="Its supervisor, sortie's process in the allocation, was killed by SIG$(kill -l "$status")."
  else
    note="Its supervisor could not start (exit code $status). A purge of old files may have damaged the run's folder."
  fi
  record_event note text="$note"
  record_event stopped what=step
  store_delete_secrets "$CTX_RUN_DIR"
  current_time now
  record_event exit time="$now" code="$status" cause=problem next=final submission="$CTX_SUBMISSION" log_sizes=
}

inner_run_placed() {
  ((STATE_RUNS_WAITING--))
}

inner_run_left() {
  ((STATE_RUNS_INSIDE--))
  # One may have died while it waited.
  ((STATE_RUNS_INSIDE > 0)) || STATE_RUNS_WAITING=0
}

# The inner runs see the file and stop.
close_allocation() {
  : >"$CTX_RUN_DIR/closing"
  drain_until is_allocation_empty 20
}

is_allocation_empty() {
  ((${STATE_RUNS_INSIDE:-0} == 0))
}
