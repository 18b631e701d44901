# Cancelling and signalling runs.

# The intent is on record before scancel is called, since a job that cancels itself may not live to add more.
commit_cancel() {
  local targets=("$@") all_ids=() own_ids now complaint
  current_time now
  while (($# > 0)); do
    local run=$1 submission=$2 task=$3 slurm_ids=$4
    shift 4
    read -ra own_ids <<<"$slurm_ids"
    all_ids+=("${own_ids[@]}")
    [[ -n $run ]] || continue
    # A full disk must not keep a job from being cancelled.
    record_in_journal "$CTX_STORE/runs/$run" cancelling submission="$submission" time="$now" task="$task" 2>/dev/null
    [[ $task == all ]] || continue
    stop_submission own_ids "$CTX_STORE/runs/$run" "$submission"
    all_ids+=("${own_ids[@]}")
  done

  if ((${#all_ids[@]} > 0)) && ! slurm_cancel_unless_ended complaint "${all_ids[@]}"; then
    record_failed_cancels "$now" "${targets[@]}"
    fail slurm_unavailable "Slurm did not cancel the job: ${complaint:-scancel gave no answer}" \
      'It may still be queued or running. Try again.'
  fi
  # The jobs are cancelled, even if that cannot be written down.
  record_cancels "$now" "${targets[@]}" 2>/dev/null
  return 0
}

# record_cancels TIME (RUN SUBMISSION TASK SLURM_IDS)...
record_cancels() {
  local time=$1
  shift
  while (($# > 0)); do
    if [[ -n $1 ]]; then
      record_in_journal "$CTX_STORE/runs/$1" cancelled submission="$2" time="$time" task="$3"
    elif [[ -e $CTX_STORE/queue ]]; then
      # An external job has no journal. This shows its cancel until the next listing does.
      echo "#cancelled $4" >>"$CTX_STORE/queue"
    fi
    shift 4
  done
}

# record_failed_cancels TIME (RUN SUBMISSION TASK SLURM_IDS)...
record_failed_cancels() {
  local time=$1
  shift
  while (($# > 0)); do
    if [[ -n $1 ]]; then
      record_in_journal "$CTX_STORE/runs/$1" uncancelled submission="$2" time="$time" task="$3"
    fi
    shift 4
  done
}

# stop_submission &SLURM_IDS RUN_DIR SUBMISSION: nothing more of it can start. The result is the jobs to cancel.
stop_submission() {
  local run_dir=$2 submission=$3
  # A run inside an allocation has no job of its own, and watches this file instead.
  if [[ -e $run_dir/control ]]; then
    record_control "$run_dir" "$submission" stop
  fi
  store_close_submission "$1" "$run_dir" "$submission"
}

# For one of sortie's runs, the signal's name is left in the unit's folder, and its supervisor is told to look.
op_signal() {
  local name=$1 submission=$2 complaint
  shift 2
  while (($# > 0)); do
    local unit=$1 slurm_id=$2
    shift 2
    if [[ -z $unit ]]; then
      complaint=$(slurm_signal_job "$name" "$slurm_id" 2>&1) || fail_to_signal "$complaint"
      continue
    fi
    record_control "$CTX_STORE/runs/$unit" "$submission" signal "$name" || exit
    if [[ -n $slurm_id ]]; then
      complaint=$(slurm_wake_supervisor "$slurm_id" 2>&1) || fail_to_signal "$complaint"
    fi
  done
}

# fail_to_signal COMPLAINT
fail_to_signal() {
  fail slurm_unavailable "Slurm did not send the signal: $1" 'Check with sortie status that the job is running.'
}
