# What clients do for the runs that they look at, since no daemon runs on the login node. src/runs decides when.

commit_finalize() {
  local run_dir latest
  while (($# > 0)); do
    local run=$1 submission=$2 place=$3 lines=$4 summary=$5
    shift 5
    run_dir=$CTX_STORE/runs/$run
    # Another client may have finalized the run, or retried it.
    store_is_live "$run" || continue
    store_latest_submission latest "$run_dir"
    ((latest == submission)) || continue
    if [[ -n $lines ]]; then
      append_client_lines "$run_dir" "$lines" || continue
    fi
    if [[ $place != live ]]; then
      store_finalize_run "$run" "$submission" "$place" "$summary"
    fi
  done
  return 0
}

commit_reopen() {
  local run
  for run; do
    store_reopen_run "$run"
  done
}

commit_abandon() {
  local run=$1 submission=$2 lines=$3 slurm_ids
  stop_submission slurm_ids "$CTX_STORE/runs/$run" "$submission"
  if ((${#slurm_ids[@]} > 0)); then
    slurm_cancel "${slurm_ids[@]}" || exit
  fi
  append_client_lines "$CTX_STORE/runs/$run" "$lines"
}

# For a sweep whose tasks could not queue the rest, or a run that its submitter left unqueued.
commit_feed() {
  local run=$1 in_doubt=$2 now claims_before claims_after
  local run_dir=$CTX_STORE/runs/$run
  [[ -z $in_doubt ]] || doubt_earlier_sbatch
  current_time now
  claims_before=("$run_dir"/queued.*)
  # Its output must not come before the outcome.
  feed_run "$run_dir" >&2
  claims_after=("$run_dir"/queued.*)
  if ((${#claims_after[@]} <= ${#claims_before[@]})); then
    reply_outcome unchanged
    return
  fi
  if ((${#claims_before[@]} > 0)); then
    record_in_journal "$run_dir" mended time="$now"
  fi
  reply_outcome fed
}

# The duplicate would leave by itself when it starts. This frees its place in the queue.
commit_drop_duplicate() {
  local run=$1 slurm_id=$2
  grep -qs "^$slurm_id " /dev/null "$CTX_STORE/runs/$run"/queued.* || slurm_cancel "$slurm_id"
}
