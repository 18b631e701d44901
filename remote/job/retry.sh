# Whether another attempt follows. Attempts after the first are Slurm requeues, so nothing has to run on the login node,
# and jobs that depend on this one keep waiting.

# classify_failure &FAILURE CAUSE EXIT_CODE CAUGHT_WARNING SLURM_MESSAGES [MEMORY_KILL]
# The result is one of the words of `retry.on`, or `checkpointed`. It is empty where no retry can be wanted.
classify_failure() {
  local cause=$2 code=$3 caught_warning=$4 messages=$5 memory_kill=${6-}
  if [[ $cause == @(cancelled|start_timeout|idle) ]]; then
    set_result "$1" ''
  elif find_stated_reason "$1" "$messages"; then
    return
  elif has_failed_for_memory "$code" "$messages" "$memory_kill"; then
    set_result "$1" out_of_memory
  elif [[ $cause == interrupted ]]; then
    set_result "$1" ''
  elif [[ -n $caught_warning ]]; then
    set_result "$1" checkpointed
  elif ((code != 0)); then
    set_result "$1" failed
  else
    set_result "$1" ''
  fi
}

# has_failed_for_memory EXIT_CODE SLURM_MESSAGES own|srun|''
# As in Slurm, a kill fails its step whatever the exit code, and a script may get over a step that has failed.
has_failed_for_memory() {
  local code=$1 messages=$2 memory_kill=$3
  if says_job_ended "$messages"; then
    says_memory_limit "$messages"
  elif [[ $memory_kill == srun ]]; then
    ((code != 0))
  else
    [[ $memory_kill == own ]] || says_out_of_memory "$messages"
  fi
}

# should_retry FAILURE CAUSE EXIT_CODE TRIES
should_retry() {
  local failure=$1 cause=$2 code=$3 tries=$4 own_job state
  [[ -n $failure && -n ${CTX_PLAN[retry_attempts]} ]] || return
  if ! retry_allows "$failure" "$tries"; then
    # `retry.on` may list exit codes too.
    [[ $failure == failed ]] || return
    retry_allows "$code" "$tries" || return
  fi
  # An allocation that is preempted has no future to retry in.
  if is_unit_cancelled || [[ $failure == preempted && -n ${CTX_PLAN[allocation]} ]]; then
    return 1
  fi
  [[ $cause != interrupted && -z ${CTX_PLAN[allocation]} ]] || return 0
  # A requeue would revive a job that has just been cancelled from outside.
  name_own_job own_job
  slurm_job_state state "$own_job"
  [[ $state != @(CANCELLED|COMPLETING|gone) ]]
}

# retry_allows FAILURE TRIES_SO_FAR
retry_allows() {
  [[ " ${CTX_PLAN[retry_on]} " == *" $1 "* ]] && (($2 < CTX_PLAN[retry_attempts]))
}

# classify_requeue &REASON EVENTS_FILE ATTEMPT SLURM_MESSAGES: why Slurm requeued the job after that attempt.
# The result is `preempted` or `node_failed`. It is empty if the job or a person asked for the requeue.
classify_requeue() {
  local events_file=$2 attempt=$3 messages=$4 asked ended preempted
  event_pattern asked exit attempt="$attempt" next=requeue
  event_pattern ended exit attempt="$attempt"
  event_pattern preempted preempted attempt="$attempt"
  if grep -qE "$asked" "$events_file"; then
    set_result "$1" ''
  elif says_reason "$messages" preempted || grep -qE "$preempted" "$events_file"; then
    set_result "$1" preempted
  elif says_reason "$messages" node_failed; then
    set_result "$1" node_failed
  elif says_reason "$messages" requeued || grep -qE "$ended" "$events_file"; then
    set_result "$1" ''
  else
    # The attempt left no word at all.
    set_result "$1" node_failed
  fi
}

# slurm_may_requeue CAUSE SLURM_MESSAGES: by itself, as after a preemption. The job will then need its secrets again.
slurm_may_requeue() {
  [[ $1 == @(interrupted|lost) && -z ${CTX_PLAN[allocation]} ]] || return
  ! says_reason "$2" timeout && ! says_plain_cancel "$2"
}

requeue_self() {
  local complaint resource amount growth=()
  is_requeued_on_exit && return
  if find_growth resource amount; then
    growth=(raise_limit "$resource" "$amount")
  fi
  requeue_patiently complaint "${growth[@]}" || record_event stay text="$complaint"
}

# requeue_patiently &COMPLAINT [COMMAND...]: the command runs once the job is pending, and so can change it.
requeue_patiently() {
  local pause own_job
  name_own_job own_job
  for pause in 1 2 4 0; do
    if slurm_requeue "$1" "$own_job" || has_been_requeued; then
      # Slurm ends this job now. Leaving first would count as an ordinary end, and its TERM would hit the command.
      drain_until is_terminated 60
      "${@:2}"
      return 0
    fi
    sleep "$pause"
  done
  return 1
}

# A requeue ends the job's processes, and may hit scontrol before that has its answer.
has_been_requeued() {
  local description pattern=' Restarts=([0-9]+)'
  slurm_show_job description 5 "$CTX_SLURM_ID"
  [[ $description =~ $pattern ]] && ((BASH_REMATCH[1] > ${SLURM_RESTART_COUNT:-0}))
}
