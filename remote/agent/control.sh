# Cancelling and signalling runs.

# The intent is on record before scancel is called, since a job that cancels itself may not live to add more.
commit_cancel() {
  local targets=("$@") all_jobs=() own_jobs given_ids now complaint
  current_time now
  while (($# > 0)); do
    local run=$1 submission=$2 task=$3 slurm_ids=$4 lines=$5
    shift 5
    read -ra given_ids <<<"$slurm_ids"
    all_jobs+=("${given_ids[@]/#/$run/$submission/}")
    [[ -n $run ]] || continue
    if [[ -z $submission ]]; then
      slurm_jobs_of_run own_jobs complaint "$run" || fail_to_cancel "$complaint"
      all_jobs+=("${own_jobs[@]}")
      store_latest_submission submission "$CTX_STORE/runs/$run"
    fi
    # A full disk must not keep a job from being cancelled.
    {
      append_client_lines "$CTX_STORE/runs/$run" "$lines"
      record_in_journal "$CTX_STORE/runs/$run" cancelling submission="$submission" time="$now" task="$task"
    } 2>/dev/null
    [[ $task == all ]] || continue
    stop_submission own_jobs "$CTX_STORE/runs/$run" "$submission"
    all_jobs+=("${own_jobs[@]}")
  done

  if ! slurm_cancel complaint "${all_jobs[@]}"; then
    record_failed_cancels "$now" "${targets[@]}"
    fail_to_cancel "$complaint"
  fi
  # The jobs are cancelled, even if that cannot be written down.
  record_cancels "$now" "${targets[@]}" 2>/dev/null
  return 0
}

# fail_to_cancel COMPLAINT
fail_to_cancel() {
  fail slurm_unavailable "Slurm did not cancel the job: $1" 'It may still be queued or running. Try again.'
}

# record_cancels TIME (RUN SUBMISSION TASK SLURM_IDS LINES)...
record_cancels() {
  local time=$1
  shift
  while (($# > 0)); do
    if [[ -n $1 && -n $2 ]]; then
      record_in_journal "$CTX_STORE/runs/$1" cancelled submission="$2" time="$time" task="$3"
    elif [[ -e $CTX_STORE/queue ]]; then
      # An external job has no journal, and that of a damaged run is not read.
      # This shows the cancel until the next listing does.
      echo "#cancelled $4" >>"$CTX_STORE/queue"
    fi
    shift 5
  done
}

# record_failed_cancels TIME (RUN SUBMISSION TASK SLURM_IDS LINES)...
record_failed_cancels() {
  local time=$1
  shift
  while (($# > 0)); do
    if [[ -n $1 && -n $2 ]]; then
      record_in_journal "$CTX_STORE/runs/$1" uncancelled submission="$2" time="$time" task="$3"
    fi
    shift 5
  done
}

# stop_submission &JOBS RUN_DIR SUBMISSION: nothing more of it can start. The result is the jobs to cancel.
stop_submission() {
  local run_dir=$2 submission=$3
  # A run inside an allocation has no job of its own, and watches this file instead.
  if [[ -e $run_dir/control ]]; then
    record_control "$run_dir" "$submission" stop
  fi
  store_close_submission "$run_dir" "$submission"
  store_claimed_jobs "$1" "$run_dir" "$submission"
}

# For one of sortie's runs, the signal's name is left in the unit's folder, and its supervisor is told to look.
op_signal() {
  local name=$1 submission=$2 complaint
  shift 2
  while (($# > 0)); do
    local unit=$1 slurm_id=$2
    shift 2
    if [[ -z $unit ]]; then
      slurm_signal_job complaint "$name" "//$slurm_id" || fail_to_signal "$complaint"
      continue
    fi
    record_control "$CTX_STORE/runs/$unit" "$submission" signal "$name" || exit
    if [[ -n $slurm_id ]]; then
      slurm_wake_supervisor complaint "${unit%%/*}//$slurm_id" || fail_to_signal "$complaint"
    fi
  done
}

commit_signal_tasks() {
  local run=$1 name=$2 now
  shift 2
  current_time now
  while (($# > 0)); do
    local submission=$1 task=$2
    shift 2
    record_in_journal "$CTX_STORE/runs/$run" signalled submission="$submission" time="$now" task="$task" name="$name" || exit
  done
}

# fail_to_signal COMPLAINT
fail_to_signal() {
  fail slurm_unavailable "Slurm did not send the signal: $1" 'Check with sortie status that the job is running.'
}
