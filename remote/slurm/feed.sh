# Queueing the rest of a run later: a sweep may be larger than the site lets a user queue, and a run cannot be queued
# before all that it waits for is. Jobs do this as they end, and so do clients.

# feed_run &OUTCOME &COMPLAINT RUN: queues what is left of its open submissions, and then the runs that waited for that.
# The outcome is one of enqueue_chunks, or one of these:
#   full       the user has as many jobs in the queue as the site allows
#   cancelled  nothing of it may start any more
#   damaged    its plan is gone
feed_run() {
  local report first_line
  # In a process of its own, since it loads that run's plan.
  report=$(feed_and_report "$3")
  first_line=${report%%$'\n'*}
  report=${report#"$first_line"}
  set_result "$1" "${first_line:-unreached}"
  set_result "$2" "${report#$'\n'}"
}

# feed_and_report RUN
feed_and_report() {
  local run_dir=$CTX_STORE/runs/$1 submissions submission outcome complaint='' claims_before claims_after
  store_open_submissions submissions "$run_dir"
  claims_before=("$run_dir"/queued.*)
  for submission in "${submissions[@]}"; do
    if [[ ! -e $run_dir/plan.$submission ]] || ! load_plan "$run_dir/plan.$submission"; then
      outcome=damaged
    elif store_is_cancelled "$run_dir" "$submission"; then
      outcome=cancelled
    else
      close_lost_chunks "$run_dir" "$submission"
      enqueue_chunks outcome complaint "$run_dir" "$submission" ''
      [[ $outcome == queued ]] || break
    fi
  done
  if [[ $outcome == refused ]] && is_queue_full "$complaint"; then
    outcome=full
  fi

  claims_after=("$run_dir"/queued.*)
  if [[ $outcome != @(full|unreached) ]] || ((${#claims_after[@]} > ${#claims_before[@]})); then
    store_unmark_starved "$1"
  fi
  [[ $outcome != queued ]] || feed_waiters "$run_dir"
  ((${#claims_after[@]} == ${#claims_before[@]})) || renew_notifier
  printf '%s\n' "$outcome" "$complaint"
}

# feed_waiters RUN_DIR
feed_waiters() {
  local run_dir=$1 waiter waiting_run fed latest
  for waiter in "$run_dir"/waiters/*; do
    waiting_run=${waiter##*/}
    feed_run fed _ "$waiting_run"
    store_latest_submission latest "$CTX_STORE/runs/$waiting_run"
    if [[ $fed == @(queued|cancelled|damaged) ]]; then
      store_delete_files "$waiter"
    elif [[ $fed == @(full|unreached) && ! -e $CTX_STORE/runs/$waiting_run/queued.$latest.0 ]]; then
      store_mark_starved "$waiting_run"
    fi
  done
}

# is_queue_full COMPLAINT: Slurm's last line is the same for every policy. The line before it, if any, names the limit.
is_queue_full() {
  [[ $1 == *@(MaxSubmit|GrpSubmit)* ]] || [[ $1 == *'job submit limit'* && $1 != *'error: '@(QOS|Assoc|Max)* ]]
}

# is_own_limit COMPLAINT: other users' jobs do not count against it.
is_own_limit() {
  [[ $1 == *MaxSubmit* && $1 != *PerAccount* ]]
}

# close_lost_chunks RUN_DIR SUBMISSION: a purge may have taken the claim of a chunk that has run. It must not run again.
close_lost_chunks() {
  local run_dir=$1 submission=$2 chunk chunk_count chunk_line offset indices trace_dir
  plan_count chunk_count chunk
  for ((chunk = 0; chunk < chunk_count; chunk++)); do
    [[ ! -e $run_dir/queued.$submission.$chunk ]] || continue
    plan_item chunk_line chunk "$chunk"
    read -r offset indices <<<"$chunk_line"
    if [[ -z $indices ]]; then
      trace_dir=$run_dir/attempt.${CTX_PLAN[first_attempt]}
    elif [[ -n ${CTX_PLAN[workers]} ]]; then
      trace_dir=$run_dir/workers/queue.$submission
    elif ((submission == 1)); then
      trace_dir=$run_dir/tasks/$((offset + ${indices%%[,-]*}))
    else
      return 0
    fi
    [[ -d $trace_dir ]] || return 0
    # A job makes its claim before that folder, so on a second look only a lost claim is still missing.
    relist "$run_dir"
    [[ ! -e $run_dir/queued.$submission.$chunk ]] || continue
    record_in_journal "$run_dir" lost submission="$submission" chunk="$chunk"
    store_close_chunk _ "$run_dir" "$submission" "$chunk"
  done
}
