# Whether an attempt may begin, and whether another follows. Attempts after the first are Slurm requeues, so
# nothing has to run on the login node and dependents keep waiting.

may_start() {
  local unmet
  [[ -z $cause ]] || return
  if ((${SLURM_RESTART_COUNT:-0} > 0 && previous_attempt > 0)) && [[ -z ${plan[allocation]} ]]; then
    review_requeue || return
  elif ! check_needs; then
    conclude 130 unmet "$unmet"
    return 1
  elif [[ -n ${plan[start_timeout]} && -z ${plan[allocation]} ]]; then
    check_start_timeout || return
  fi
  # A cancelled task of a chunk that was not queued yet.
  if [[ -n $task && -e $run/journal ]] && grep -qE "^cancelled $round [0-9]+ $task " "$run/journal"; then conclude 130 cancelled; fi
  [[ -z $cause ]]
}

# Both times are the controller's, so no two clocks are compared.
check_start_timeout() {
  [[ $(slurm 10 scontrol -o show job "$job" 2>/dev/null) =~ \ SubmitTime=([0-9]+).*\ StartTime=([0-9]+) ]] || return 0
  ready_by=$((plan[start_timeout] - (BASH_REMATCH[2] - BASH_REMATCH[1])))
  # A sweep has started when its first task has.
  if [[ -n $task ]]; then
    ((ready_by < 0)) || : >>"$run/begun.$round"
    [[ ! -e $run/begun.$round ]] || ready_by=
  fi
  ((${ready_by:-0} >= 0)) || conclude 130 start_timeout
  [[ -n ${plan[reports_ready]} ]] || ready_by=
  [[ -z $cause ]]
}

# Slurm requeued the job. Its messages belong to the earlier attempt, and `retry` may not allow another.
review_requeue() {
  local news why=''
  news=$(grep -aE "$SLURM_NEWS" "$slurm_output" 2>/dev/null)
  : >"$slurm_output"
  [[ -n ${plan[retry_attempts]} ]] || return 0
  grep -qE "^exit $previous_attempt [0-9]+ [0-9]+ [a-z_]+ requeue " "$unit/events" && return 0
  grep -q "^exit $previous_attempt " "$unit/events" || why=node_failed
  case $news in *PREEMPTION*) why=preempted ;; *'NODE FAILURE'*) why=node_failed ;; *'JOB REQUEUE'*) why= ;; esac
  [[ -n $why ]] && ! retries_on "$why" "$SLURM_RESTART_COUNT" || return 0
  attempt=$previous_attempt
  conclude 1 "$why"
  return 1
}

# retries_on CAUSE TRIES_SO_FAR
retries_on() {
  [[ " ${plan[retry_on]} " == *" $1 "* ]] && (($2 < plan[retry_attempts]))
}

# Slurm's own warning comes up to a minute early, so the time is kept here. It never comes in the first half.
plan_warning() {
  local limit
  [[ " ${plan[retry_on]} " == *' timeout '* && -z ${plan[allocation]} ]] || return 0
  [[ $(slurm 10 scontrol -o show job "$job" 2>/dev/null) =~ \ StartTime=([0-9]+)\ EndTime=([0-9]+) ]] || return 0
  limit=$((BASH_REMATCH[2] - BASH_REMATCH[1]))
  warn_at=$((limit - plan[retry_warn] > limit / 2 ? limit - plan[retry_warn] : limit / 2))
}

# Slurm writes why it ends a job to the job's output, or, under the user's own srun, to the log.
copy_slurm_news() {
  local line waited=0
  if [[ $cause == interrupted || $cause == lost ]]; then
    until grep -qaE "$SLURM_NEWS" "$slurm_output" || ((++waited > 10)); do sleep 0.1; done
  fi
  news=
  [[ ! -s $slurm_output ]] || news=$(grep -aE "$SLURM_NEWS" "$slurm_output")
  # A program can catch Slurm's TERM and exit before the supervisor gets its own.
  [[ $news != *'*** JOB '* || $cause == cancelled ]] || cause=interrupted
  ((code != 0)) || return 0
  while IFS= read -r line; do
    news+=$line
    event slurm "$line"
  done < <(tail -c 4096 "$folder/log" 2>/dev/null | grep -aE '^(\[[^]]*\] )?(slurmstepd[^:]*: |srun: )?error: ' | grep -aE "$MEMORY_NEWS")
}

decide_retry() {
  local why='' tries=$((${SLURM_RESTART_COUNT:-0} + 1))
  [[ -z ${plan[allocation]} ]] || tries=$step_tries
  case $cause:$news in
    cancelled:* | start_timeout:* | idle:*) ;;
    *'TIME LIMIT'*) why=timeout ;;
    *PREEMPTION*) why=preempted ;;
    *'NODE FAILURE'*) why=node_failed ;;
    *oom[-_]kill* | *'memory limit'* | *'Out Of Memory'*) why=out_of_memory ;;
    interrupted:*) ;;
    *) if [[ -n $caught ]]; then why=timeout cause=checkpointed code=124; elif ((code != 0)); then why=failed; fi ;;
  esac
  [[ -n $why && -n ${plan[retry_attempts]} ]] || return 0
  retries_on "$why" "$tries" || { [[ $why == failed ]] && retries_on "$code" "$tries"; } || return 0
  ! is_cancelled || return 0
  # A requeue would revive a job that has just been cancelled from outside.
  [[ $cause == interrupted || -n ${plan[allocation]} || $(slurm 10 scontrol -o show job "$job" 2>&1) != *JobState=@(CANCELLED|COMPLETING)* ]] || return 0
  next=requeue
  event again "$why"
}

# Slurm's own requeue of a preempted job needs the secrets again.
may_be_requeued() {
  [[ $cause == interrupted || $cause == lost ]] && [[ -z ${plan[allocation]} ]] || return
  [[ $news != *'TIME LIMIT'* ]] && ! [[ $news == *'*** JOB '* && $news != *'DUE TO'* ]]
}

is_terminated() {
  [[ -n $terminated ]]
}

requeue_self() {
  local pause
  for pause in 1 2 4 0; do
    if slurm 10 scontrol requeue "$job" 2>>"$slurm_output"; then
      # Slurm ends this job now. Leaving first would count as an ordinary end.
      drain_until is_terminated 60
      return
    fi
    sleep $pause
  done
  event stay "$(tail -n 1 "$slurm_output")"
}
