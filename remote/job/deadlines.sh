# The supervisor's two deadlines, as values of $SECONDS. An empty one is not set.

# How long workers may take to open their ports, unless the job has a startTimeout.
READY_SECONDS=600

# When the program is warned of its time limit, and when the workers must be ready.
declare -g STATE_WARNING_AT STATE_READY_BY

reset_deadlines() {
  STATE_WARNING_AT=
  STATE_READY_BY=
}

# Slurm's own warning comes up to a minute early, so the time is kept here. It never comes in the first half.
set_warning_deadline() {
  local limit at
  [[ " ${CTX_PLAN[retry_on]} " == *' timeout '* && -z ${CTX_PLAN[allocation]} ]] || return 0
  find_time_limit limit || return 0
  record_event limit seconds="$limit"
  at=$((limit - CTX_PLAN[retry_warn]))
  STATE_WARNING_AT=$((at > limit / 2 ? at : limit / 2))
}

# find_time_limit &SECONDS: fails if the job has none, or Slurm does not say.
find_time_limit() {
  local description pattern=' StartTime=([0-9]+) EndTime=([0-9]+)'
  slurm_show_job description 10 "$CTX_SLURM_ID"
  [[ $description =~ $pattern ]] || return
  set_result "$1" $((BASH_REMATCH[2] - BASH_REMATCH[1]))
}

# record_reached_limit: for a job that Slurm is ending at its time limit.
# That may be the partition's or the QOS's, or one that was changed since the submission, so only Slurm knows it.
record_reached_limit() {
  local description minutes
  # A step has no limit of its own to ask about, and a job that retries after a timeout has recorded its limit.
  [[ -z ${CTX_PLAN[allocation]} && " ${CTX_PLAN[retry_on]} " != *' timeout '* ]] || return 0
  # The exit must still be recorded before Slurm's KILL.
  slurm_show_job description 4 "$CTX_SLURM_ID" || return 0
  find_granted_minutes minutes "$description"
  ((minutes == 0)) || record_event limit seconds=$((minutes * 60))
}

# set_ready_deadline SECONDS
set_ready_deadline() {
  STATE_READY_BY=$1
}

start_ready_deadline() {
  STATE_READY_BY=${STATE_READY_BY:-$((SECONDS + READY_SECONDS))}
}

# set_warning_after SECONDS
set_warning_after() {
  STATE_WARNING_AT=$((SECONDS + $1))
}

# It succeeds only once.
is_warning_due() {
  [[ -n $STATE_WARNING_AT ]] || return
  ((SECONDS >= STATE_WARNING_AT)) || return
  STATE_WARNING_AT=
}

check_deadlines() {
  if is_warning_due; then
    tell_roles signal "${CTX_PLAN[retry_signal]}" catchers
  fi
  if [[ -n $STATE_READY_BY ]] && ((SECONDS >= STATE_READY_BY)); then
    fail_unready_workers
  fi
}
