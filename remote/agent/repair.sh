# What clients do for the runs that they look at, since no daemon runs on the login node. src/runs decides when.

commit_finalize() {
  local run_dir latest
  while (($# > 0)); do
    local run=$1 submission=$2 place=$3 lines=$4 summary=$5 state=$6
    shift 6
    run_dir=$CTX_STORE/runs/$run
    # Another client may have finalized the run, or retried it.
    store_is_live "$run" || continue
    store_latest_submission latest "$run_dir"
    ((latest == submission)) || continue
    if [[ -n $lines ]]; then
      # On a full disk the run stays on the live list, and Slurm is asked again next time.
      append_client_lines "$run_dir" "$lines" 2>/dev/null || continue
    fi
    if [[ $place == parent ]]; then
      store_drop_secrets "$run" "$submission"
    elif [[ $place != live ]]; then
      store_finalize_run "$run" "$submission" "$place" "$summary"
    fi
    # Its notifier may have been cancelled with it, or never have found room.
    if [[ $place != live ]] && store_notifies "$run" && store_note_end "$run" "$submission" "$state"; then
      queue_notifier _ _ "$run" unless_running
    fi
  done
  return 0
}

commit_finalize_damaged() {
  local run=$1 jobs latest
  slurm_jobs_of_run jobs _ "$run" || return 0
  ((${#jobs[@]} == 0)) || return 0
  store_latest_submission latest "$CTX_STORE/runs/$run"
  store_finalize_run "$run" "$latest" top ''
}

commit_reopen() {
  local run
  for run; do
    store_reopen_run "$run"
  done
}

commit_abandon() {
  local run=$1 submission=$2 lines=$3 jobs complaint
  stop_submission jobs "$CTX_STORE/runs/$run" "$submission"
  slurm_cancel complaint "${jobs[@]}" || fail_to_cancel "$complaint"
  append_client_lines "$CTX_STORE/runs/$run" "$lines"
}

commit_close_chunks() {
  local run=$1 submission=$2 lines=$3
  append_client_lines "$CTX_STORE/runs/$run" "$lines" || exit
  store_close_submission "$CTX_STORE/runs/$run" "$submission"
}

commit_open_gate() {
  local run=$1 submission=$2 complaint
  open_gate complaint "$run" "$submission" || fail slurm_unavailable "Slurm did not release the job: $complaint"
}

# For a sweep whose tasks could not queue the rest, or a run that its submitter left unqueued.
commit_feed() {
  local run=$1 in_doubt=$2 now claims_before claims_after outcome complaint was_idle=''
  local run_dir=$CTX_STORE/runs/$run
  [[ -z $in_doubt ]] || doubt_earlier_sbatch
  current_time now
  if is_listing_idle && has_no_jobs; then
    was_idle=1
  fi
  claims_before=("$run_dir"/queued.*)
  feed_run outcome complaint "$run"
  claims_after=("$run_dir"/queued.*)
  if ((${#claims_after[@]} > ${#claims_before[@]})); then
    ((${#claims_before[@]} == 0)) || record_in_journal "$run_dir" mended time="$now"
    reply_outcome fed
    return
  fi
  # What does not fit in an empty queue never will.
  if [[ $outcome == full && -n $was_idle ]] && is_own_limit "$complaint" && has_no_jobs; then
    outcome=refused
  fi
  case $outcome in
    refused | damaged)
      reply_outcome "$outcome"
      printf '%s\n' "$complaint"
      ;;
    *) reply_outcome unchanged ;;
  esac
}

has_no_jobs() {
  local rows
  slurm_list_jobs rows && [[ -z $rows ]]
}

# The duplicate would leave by itself when it starts. This frees its place in the queue.
commit_drop_duplicate() {
  local run=$1 slurm_id=$2
  grep -qs "^$slurm_id " /dev/null "$CTX_STORE/runs/$run"/queued.*
  # Any status but 1 means that the job is on record, or that a claim could not be read.
  (($? != 1)) || slurm_cancel _ "$run//$slurm_id"
}
