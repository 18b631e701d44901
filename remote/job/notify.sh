# The notifier: tells the user, once, that a whole run has ended. slurm/notifier.sh queues it.
# Where Slurm does not take a notifier, the run's last job does its work.

NOTIFY_SECONDS=120
# A job of the run may hold GPUs meanwhile.
NOTIFY_SECONDS_IN_JOB=20
LONGEST_NOTIFIER_DELAY_SECONDS=1800

# main_notify RUN_DIR
main_notify() {
  local run=${1##*/} latest outcome submission state=completed queueing pause
  umask 077
  store_latest_submission latest "$1"
  enter_run "$1" "$latest" || exit 0
  # From here on, a job that ends queues the next notifier.
  store_note_notifier "$run" none
  await_submitter
  # A feeder leaves this to any job that waits for it.
  feed_starved_runs _
  for pause in 5 0; do
    find_untold_end outcome submission state "$run"
    [[ $outcome != unsure ]] || come_back_as_notifier "$run"
    [[ $outcome != ended ]] || tell_end "$run" "$submission" "$state" "$run/notify//$SLURM_JOB_ID" "$NOTIFY_SECONDS"
    [[ $outcome == @(ended|live) ]] || break
    queue_notifier queueing _ "$run"
    # A job that was only just leaving will not try again itself.
    [[ $outcome == live && $queueing != queued ]] || break
    sleep "$pause"
  done
  # Slurm's mail says how this job has ended.
  [[ $outcome != ended || $state == completed ]]
}

# come_back_as_notifier RUN: a requeue needs no new place in the queue.
come_back_as_notifier() {
  local job=$1/notify//$SLURM_JOB_ID delay=$((${SLURM_RESTART_COUNT:-0} * 60))
  ((delay <= LONGEST_NOTIFIER_DELAY_SECONDS)) || delay=$LONGEST_NOTIFIER_DELAY_SECONDS
  trap : TERM
  slurm_requeue _ "$job"
  ((delay < 180)) || slurm_update _ "$job" "StartTime=now+$delay"
  exit 0
}

# notify_after_job LAST_TASK_OF_CHUNK: for a job, or a run inside an allocation, that has recorded its last end.
notify_after_job() {
  local run=${CTX_PLAN[pipeline]:-${CTX_PLAN[id]}} outcome=refused own_job='' seconds time_limit
  local folder=$CTX_STORE/runs/$run/notify
  store_open_notices "$run" || return 0
  if [[ -z ${CTX_PLAN[allocation]} ]]; then
    # Jobs that end together all see each other running.
    echo "$CTX_SLURM_ID" >>"$folder/left"
    if store_has_notifier "$run" || ! is_chunk_ending "$1" || ! store_claim_notifier "$run"; then
      return 0
    fi
    name_own_job own_job
  fi
  if [[ -e $folder/refused ]] || { [[ -n $own_job ]] && was_cancelled_outside; }; then
    store_note_notifier "$run" none
  else
    queue_notifier outcome _ "$run"
  fi
  [[ $outcome == @(full|refused|unreached) ]] || return 0

  seconds=$NOTIFY_SECONDS_IN_JOB
  # Reaching the time limit would turn this job's success into a failure for the jobs that depend on it.
  if [[ -n $own_job ]] && find_time_limit time_limit && ((time_limit - SECONDS < seconds)); then
    seconds=$((time_limit - SECONDS < 5 ? 5 : time_limit - SECONDS))
  fi
  (tell_end_from_job "$run" "$own_job" "$seconds") >>"$folder/log" 2>&1
}

# tell_end_from_job RUN OWN_JOB SECONDS: if this is the last of its jobs.
tell_end_from_job() {
  local outcome submission state
  find_untold_end outcome submission state "$1" in_job
  [[ $outcome != ended ]] || tell_end "$1" "$submission" "$state" "$2" "$3"
}

# find_untold_end &OUTCOME &SUBMISSION &STATE RUN [in_job]
#   ended    that submission has, in that state
#   live     the run has jobs in the queue
#   unsure   Slurm does not answer, or has no room for the rest of the run. It is worth looking again
#   nothing  the end has been told, or the run cannot go on without a client
find_untold_end() {
  local report first second third
  set_result "$1" ended
  ! store_find_untold_end "$2" "$3" "$4" || return 0
  # In a process of its own, since it loads other plans.
  report=$(report_untold_end "$4" "${5-}")
  read -r first second third <<<"$report"
  set_result "$1" "${first:-nothing}"
  set_result "$2" "$second"
  set_result "$3" "$third"
}

# report_untold_end RUN [in_job]
report_untold_end() {
  local run_dir=$CTX_STORE/runs/$1 latest rows awaited progress final_state
  store_latest_submission latest "$run_dir"
  load_plan "$run_dir/plan.$latest"
  if store_is_told "$1" "$latest" || [[ -z ${CTX_PLAN[notifier]} ]]; then
    return
  fi
  if ! slurm_list_jobs rows; then
    echo unsure
    return
  fi
  find_awaited_jobs awaited "$latest" "$rows"
  if [[ -n $2 ]] && ((${#awaited[@]} > 0)); then
    mapfile -t awaited < <(printf '%s\n' "${awaited[@]/%+*/}" | grep -vxFf "$run_dir/notify/left")
  fi
  if ((${#awaited[@]} > 0)); then
    echo live
    return
  fi
  if [[ -n $2 ]]; then
    # This job has tried to queue the rest already.
    are_notified_runs_queued || return 0
  else
    queue_the_rest progress
  fi
  if [[ -n $progress ]]; then
    echo "$progress"
    return
  fi
  find_final_state final_state "$latest"
  # A retry that has begun meanwhile may have been read in part.
  if store_is_resubmitted "$run_dir" "$latest"; then
    echo live
  else
    echo "ended $latest $final_state"
  fi
}

# queue_the_rest &OUTCOME: for the loaded plan's run, which has no job in the queue, as after its nodes have failed.
# The outcome is one of find_untold_end, or empty if no more of the run will start.
queue_the_rest() {
  local runs run fed unqueued=()
  set_result "$1" ''
  find_notified_runs runs
  for run in "${runs[@]}"; do
    is_all_queued "$run" && continue
    ! (was_stopped_outside "$run") || return 0
    unqueued+=("$run")
  done
  ((${#unqueued[@]} > 0)) || return 0

  set_result "$1" nothing
  for run in "${unqueued[@]}"; do
    feed_for_notifier fed "$run"
    [[ $fed == nothing || ${!1} == live ]] || set_result "$1" "$fed"
  done
}

# feed_for_notifier &OUTCOME RUN
feed_for_notifier() {
  local run_dir=$CTX_STORE/runs/$2 claims_before claims_after feeding complaint rows
  claims_before=("$run_dir"/queued.*)
  feed_run feeding complaint "$2"
  claims_after=("$run_dir"/queued.*)
  set_result "$1" nothing
  if ((${#claims_after[@]} > ${#claims_before[@]})) || [[ $feeding == queued ]]; then
    set_result "$1" live
  elif [[ $feeding == @(full|unreached) ]]; then
    # If this is the user's only job, its own place is the one that is missing.
    is_own_limit "$complaint" && slurm_list_jobs rows && [[ $rows != *$'\n'* ]] && return 0
    set_result "$1" unsure
  fi
}

# was_stopped_outside RUN: the last task that it had queued was cancelled outside sortie. Loads its plan.
was_stopped_outside() {
  local run_dir=$CTX_STORE/runs/$1 latest chunks chunk=0 index task last_state
  store_latest_submission latest "$run_dir"
  [[ -e $run_dir/queued.$latest.0 ]] || return
  load_plan "$run_dir/plan.$latest" || return
  while [[ -e $run_dir/queued.$latest.$((chunk + 1)) ]]; do
    ((++chunk))
  done
  plan_list chunks chunk
  index=${chunks[chunk]##*[ ,-]}
  task=$((${chunks[chunk]%% *} + index))
  # Slurm itself cancels the tasks of a sweep whose dependency has failed, and would cancel the rest of them too.
  find_unit_state last_state "$latest" "$chunk" "$index" "$run_dir/tasks/$task"
  [[ $last_state == cancelled ]] && ! store_is_cancelled "$run_dir" "$latest" "$task" &&
    ! grep -qsa '^exit .* unmet ' "$run_dir/tasks/$task/events"
}

# tell_end RUN SUBMISSION STATE OWN_JOB SECONDS: loads that submission's plan.
tell_end() {
  local run=$1 submission=$2 state=$3 own_job=$4 seconds=$5 run_dir=$CTX_STORE/runs/$1
  store_claim_notice "$run" "$submission" "$state" || return 0
  load_plan "$run_dir/plan.$submission"
  echo "sortie: $run ended as $state."
  [[ -z ${CTX_PLAN[notify_mail]} ]] || arrange_mail "$own_job" "$run:$state"
  [[ ! -s $run_dir/notify-text ]] || run_notify_text "$run" "$submission" "$state" "$seconds"
  store_delete_notice_secrets "$run" "$submission"
}

# arrange_mail OWN_JOB SUBJECT: nodes often have no mailer. The controller has one, and mails the job's name as it ends.
arrange_mail() {
  local address=${CTX_PLAN[notify_mail]} complaint='it has no job of its own'
  if [[ -n $1 ]] && slurm_update complaint "$1" "JobName=$2" "MailUser=$address" MailType=END,FAIL,ARRAY_TASKS; then
    return
  fi
  echo "sortie: Slurm will not send the mail ($complaint), so this node's mail program is tried."
  run_for_user 20 mail -s "$2" "$address" <<<"$2"
}
