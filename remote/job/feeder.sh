# Keeping sweeps going while the user's laptop is off. Each task that ends tries to queue more of its sweep.
# If the queue is full when a sweep's last task ends, the sweep is starved: it has no job left that could try again.
# Every job that ends then tries for it, and that last task stays behind as the feeder. The feeder waits a minute for
# room, and after that requeues itself, which frees its node and needs no new place in the queue.
# One feeder serves all starved runs, since each feeder takes a place in the queue itself.

FEEDER_PATIENCE_SECONDS=60
LONGEST_FEEDER_DELAY_SECONDS=1800

# feed_after_job LAST_TASK_OF_CHUNK: that is empty unless this job is a task.
feed_after_job() {
  local last_task=$1 outcome
  # Until then, there is no room in the queue for another chunk.
  is_chunk_ending "$last_task" || return 0
  has_more_to_queue || store_starved_runs _ || return 0
  ! was_cancelled_outside || return 0

  feed_starved_runs _
  [[ -n $last_task ]] || return 0
  outcome=queued
  if has_more_to_queue; then
    feed_run outcome _ "${CTX_PLAN[id]}"
  fi
  [[ $outcome == @(full|unreached) ]] || store_starved_runs _ || return 0
  is_last_of_run || return 0
  [[ $outcome != @(full|unreached) ]] || store_mark_starved "${CTX_PLAN[id]}"
  serve_as_feeder "$STATE_EXIT_CODE" "$FEEDER_PATIENCE_SECONDS"
}

# is_chunk_ending LAST_TASK_OF_CHUNK: that task has started, or may have been cancelled.
is_chunk_ending() {
  [[ -n $1 && ! -d $CTX_RUN_DIR/tasks/$1 ]] || return 0
  [[ -e $CTX_RUN_DIR/journal ]] && grep -qs ^cancel "$CTX_RUN_DIR/journal"
}

has_more_to_queue() {
  local chunk_count waiters=("$CTX_RUN_DIR"/waiters/*)
  plan_count chunk_count chunk
  [[ ! -e $CTX_RUN_DIR/queued.$CTX_SUBMISSION.$((chunk_count - 1)) ]] || ((${#waiters[@]} > 0)) ||
    has_later_chunks_to_queue
}

# An extension of the sweep may be waiting for the room that this submission takes.
has_later_chunks_to_queue() {
  local latest later_count
  store_is_resubmitted "$CTX_RUN_DIR" "$CTX_SUBMISSION" || return
  store_latest_submission latest "$CTX_RUN_DIR"
  store_count_chunks later_count "$CTX_RUN_DIR" "$latest"
  ((later_count > 0)) && [[ ! -e $CTX_RUN_DIR/queued.$latest.$((later_count - 1)) ]]
}

# Whoever cancelled this job may be cancelling all of the user's, and must not see new ones appear.
was_cancelled_outside() {
  local messages
  is_terminated || [[ $STATE_CAUSE == @(interrupted|lost) ]] || return
  read_slurm_messages messages "$CTX_SLURM_OUTPUT"
  [[ $messages != *'DUE TO'* ]] && ! is_unit_cancelled
}

# feed_starved_runs &NEEDS_OWN_ROOM: whether only the end of the user's own jobs could help those that stay starved.
feed_starved_runs() {
  local runs run outcome complaint
  set_result "$1" 1
  store_starved_runs runs || return 0
  dismiss_dead_feeder
  store_starved_runs runs
  for run in "${runs[@]}"; do
    feed_run outcome complaint "$run"
    if [[ $outcome == unreached ]] || { [[ $outcome == full ]] && ! is_own_limit "$complaint"; }; then
      set_result "$1" ''
    fi
  done
}

# A feeder that has died was probably cancelled. Whether its own sweep goes on is then for a client to decide.
dismiss_dead_feeder() {
  local feeder own_job state
  name_own_job own_job
  store_feeder feeder || return 0
  [[ $feeder != "$own_job" ]] || return 0
  slurm_job_state state "$feeder"
  [[ $state != @(PENDING|RUNNING|CONFIGURING|COMPLETING|SUSPENDED|REQUEUE*|unknown) ]] || return 0
  store_unmark_starved "${feeder%%/*}"
  store_release_feeder "$feeder"
}

# No other task of this sweep is still to end. If Slurm does not say, this one had better stay.
is_last_of_run() {
  local rows slurm_id state rest chunk chunk_line result
  local output=/runs/${CTX_PLAN[id]}/slurm.$CTX_SUBMISSION.
  slurm_list_jobs rows || return 0
  while read -r slurm_id state rest; do
    [[ $rest == *"$output"* && $slurm_id != "$CTX_SLURM_ID" && $state != COMPLETING ]] || continue
    [[ $state == RUNNING ]] || return 1
    # Tasks that end together all see each other running.
    chunk=${rest#*"$output"}
    plan_item chunk_line chunk "${chunk%%.*}"
    read_results result "$CTX_RUN_DIR/tasks/$((${chunk_line%% *} + ${slurm_id#*_}))"
    [[ $result != unknown ]] || return 1
  done <<<"$rows"
}

# find_feeder_exit_code &CODE: succeeds if this job has done its task already, and has been requeued only to feed.
find_feeder_exit_code() {
  ((${SLURM_RESTART_COUNT:-0} > 0)) || return
  relist "$CTX_RUN_DIR"
  read -r "$1" _ 2>/dev/null <"$CTX_RUN_DIR/feeding.$CTX_SUBMISSION.$CTX_SLURM_ID"
}

# resume_as_feeder EXIT_CODE
resume_as_feeder() {
  : >"$CTX_SLURM_OUTPUT"
  open_inbox
  serve_as_feeder "$1" 0
  dismiss_canary
  note_feeder left
}

# serve_as_feeder EXIT_CODE SECONDS_TO_WAIT: returns when no run is starved, or another job has taken over.
serve_as_feeder() {
  local own_job outcome was_terminated=$STATE_TERMINATED
  name_own_job own_job
  # A run that starves just as the feeder leaves has seen its claim, so the marks are read again afterwards.
  while store_starved_runs _ && store_claim_feeder "$own_job"; do
    trace "$own_job"
    # A job that Slurm is ending already can only use its last seconds.
    [[ -n $was_terminated ]] || note_feeder "$1" || break
    await_room outcome "$2"
    if [[ $outcome == fed ]]; then
      store_release_feeder "$own_job"
      continue
    fi
    # Its claim and its record stay, and show that it was cancelled.
    ! was_cancelled_outside || exit "$1"
    if [[ $outcome == waiting ]] && ! is_terminated && come_back_later "$own_job"; then
      exit "$1"
    fi
    break
  done
  store_release_feeder "$own_job"
  [[ ! -e $CTX_RUN_DIR/feeding.$CTX_SUBMISSION.$CTX_SLURM_ID ]] || note_feeder left
}

# note_feeder EXIT_CODE|left: clients need this, since Slurm's view of the job no longer describes its task.
note_feeder() {
  append_record "$CTX_RUN_DIR/feeding.$CTX_SUBMISSION.$CTX_SLURM_ID" "$1"
}

# await_room &OUTCOME SECONDS
#   fed      no run is starved any more
#   waiting  some still are
#   useless  this job cannot help them by staying
await_room() {
  local pause=1 deadline=$((SECONDS + $2)) time_limit others needs_own_room is_last_try=''
  set_result "$1" waiting
  # Reaching the time limit would turn this task's success into a failure for the jobs that depend on it.
  if find_time_limit time_limit && ((time_limit - 10 < deadline)); then
    deadline=$((time_limit - 10))
  fi
  until [[ -n $is_last_try ]]; do
    ((SECONDS + pause < deadline)) || is_last_try=1
    [[ -n $is_last_try ]] || sleep "$pause"
    ! was_cancelled_outside || return
    # Tasks that ended together with this one have left by now.
    others=unknown
    [[ $pause != 4 && -z $is_last_try ]] || find_other_jobs others
    feed_starved_runs needs_own_room
    if ! store_starved_runs _; then
      set_result "$1" fed
      return
    elif [[ $others == dependent || ($others == none && -n $needs_own_room) ]]; then
      set_result "$1" useless
      return
    fi
    ((pause >= 8)) || ((pause *= 2))
  done
}

# find_other_jobs &KIND: `none`, `some` or `unknown`. It is `dependent` if a job of sortie's may be waiting for this
# one's end. That job feeds when it ends.
find_other_jobs() {
  local rows slurm_id rest
  slurm_list_jobs rows || return 0
  set_result "$1" none
  while read -r slurm_id _ rest; do
    [[ -n $slurm_id && $slurm_id != "$CTX_SLURM_ID" ]] || continue
    set_result "$1" some
    if [[ $rest == Dependency*"$CTX_STORE/runs/"* ]]; then
      set_result "$1" dependent
      return
    fi
  done <<<"$rows"
}

# come_back_later JOB: Slurm has a pause of its own before the first returns.
come_back_later() {
  local restarts=${SLURM_RESTART_COUNT:-0} delay postpone=()
  delay=$((restarts < 3 ? 0 : restarts * 60))
  # The site or the user may have turned requeueing off, so that no code runs twice. None will.
  slurm_update _ "$1" Requeue=1
  ((delay <= LONGEST_FEEDER_DELAY_SECONDS)) || delay=$LONGEST_FEEDER_DELAY_SECONDS
  ((delay == 0)) || postpone=(slurm_update _ "$1" "StartTime=now+$delay")
  requeue_patiently _ "${postpone[@]}"
}
