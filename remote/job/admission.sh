# Whether an attempt may begin. If not, it is concluded without running anything.

may_start() {
  local unmet_run
  is_concluded && return 1
  if ((${SLURM_RESTART_COUNT:-0} > 0 && STATE_PREVIOUS_ATTEMPT > 0)) && [[ -z ${CTX_PLAN[allocation]} ]]; then
    review_requeue
  elif find_unmet_need unmet_run "$CTX_TASK"; then
    conclude 130 unmet "$unmet_run"
  elif [[ -n ${CTX_PLAN[start_timeout]} && -z ${CTX_PLAN[allocation]} ]]; then
    check_start_timeout
  fi
  if ! is_concluded && is_unit_cancelled; then
    conclude 130 cancelled
  fi
  if [[ -n $CTX_WORKER ]] && ! is_concluded && is_work_done; then
    dismiss_queued_workers
    conclude 0 exited
  fi
  ! is_concluded
}

# A task can be cancelled before its chunk is queued, when Slurm has nothing to cancel yet.
is_unit_cancelled() {
  store_is_cancelled "$CTX_RUN_DIR" "$CTX_SUBMISSION" "$CTX_TASK"
}

# The program is never started without these files. Looking now gives that failure a clear reason, and spares a setup.
check_inputs() {
  if [[ -n $CTX_TASK ]] && ! read_task_parameters _; then
    conclude 1 problem "Its parameters are gone from the run's folder, probably to a purge of old files."
  elif [[ -n ${CTX_PLAN[has_secrets]} && ! -e $CTX_RUN_DIR/secrets ]]; then
    conclude 1 problem 'Its secrets are gone: they are deleted when a run ends, or by a purge. sortie retry sends them again.'
  fi
}

# The job has been requeued. If Slurm did that by itself, the job's `retry` may not allow another attempt.
review_requeue() {
  local messages reason code cause attempt=$CTX_ATTEMPT
  read_slurm_messages messages "$CTX_SLURM_OUTPUT"
  # They belong to the earlier attempt.
  : >"$CTX_SLURM_OUTPUT"
  enter_attempt "$STATE_PREVIOUS_ATTEMPT"
  if find_standing_end code cause; then
    conclude_as_recorded "$code" "$cause"
    return
  fi
  enter_attempt "$attempt"
  # The limit is for a worker's tasks.
  [[ -n ${CTX_PLAN[retry_attempts]} && -z $CTX_WORKER ]] || return 0
  classify_requeue reason "$CTX_UNIT_DIR/events" "$STATE_PREVIOUS_ATTEMPT" "$messages"
  if [[ -n $reason ]] && ! retry_allows "$reason" "$SLURM_RESTART_COUNT"; then
    # So this is the end of the earlier attempt.
    enter_attempt "$STATE_PREVIOUS_ATTEMPT"
    conclude 1 "$reason"
  fi
}

check_start_timeout() {
  local description seconds_left marker=$CTX_RUN_DIR/begun.$CTX_SUBMISSION
  # Both times are the controller's, so no two clocks are compared.
  local pattern=' SubmitTime=([0-9]+).* StartTime=([0-9]+)'
  slurm_show_job description 10 "$CTX_SLURM_ID"
  [[ $description =~ $pattern ]] || return 0
  seconds_left=$((CTX_PLAN[start_timeout] - (BASH_REMATCH[2] - BASH_REMATCH[1])))
  # A sweep has started when its first task has.
  if [[ -n $CTX_TASK$CTX_WORKER ]]; then
    ((seconds_left < 0)) || : >>"$marker"
    [[ ! -e $marker ]] || return 0
  fi
  if ((seconds_left < 0)); then
    conclude 130 start_timeout
  elif [[ -n ${CTX_PLAN[reports_ready]} ]]; then
    set_ready_deadline "$seconds_left"
  fi
}
