# Queueing a run's notifier: a small job without GPUs that waits for all of the run's jobs. job/notify.sh is that job.
# The run's own jobs come first where the queue is full. The notifier is then tried again as each of them ends.

# A profile may ask for GPUs, or whole nodes, on behalf of every job.
NOT_FOR_THE_NOTIFIER='SBATCH_!(ACCOUNT|PARTITION|QOS|CONSTRAINT|WCKEY|EXPORT)'

# queue_notifier &OUTCOME &COMPLAINT RUN [unless_running]: or has the one that is queued wait for today's jobs.
# A notifier that is running may have looked at the run already, so it counts only with `unless_running`.
#   queued     one is in the queue
#   needless   there is nothing left to tell
#   early      the run has no job yet. Whoever queues one comes back here
#   full       the user has as many jobs in the queue as the site allows
#   refused    the complaint is Slurm's reason
#   unreached  the controller did not answer
queue_notifier() {
  local report=needless
  if store_notifies "$3" && store_open_notices "$3"; then
    # In a process of its own, since it loads that run's plan.
    report=$(queue_notifier_and_report "$3" "${4-}")
    store_note_notifier "$3" "${report%%$'\n'*}"
  fi
  set_result "$1" "${report%%$'\n'*}"
  set_result "$2" "${report#*$'\n'}"
}

# queue_notifier_and_report RUN [unless_running]
queue_notifier_and_report() {
  local run=$1 run_dir=$CTX_STORE/runs/$1 latest rows awaited=() dependency slurm_id state rest
  store_latest_submission latest "$run_dir"
  load_plan "$run_dir/plan.$latest"
  if [[ -z ${CTX_PLAN[notifier]} ]] || { store_is_told "$run" "$latest" && ! store_find_untold_end _ _ "$run"; }; then
    echo needless
    return
  elif ! slurm_list_jobs rows; then
    printf '%s\n' unreached "$rows"
    return
  fi

  if ! store_find_untold_end _ _ "$run"; then
    find_awaited_jobs awaited "$latest" "$rows"
    if ((${#awaited[@]} == 0)) && ! are_notified_runs_queued; then
      echo early
      return
    fi
  fi
  join_dependency dependency "${awaited[@]}"

  while read -r slurm_id state rest; do
    is_notifier_of "$run" "$rest" || continue
    if [[ $state == RUNNING && -n $2 ]] ||
      { [[ $state == PENDING ]] && slurm_update _ "$run/notify//$slurm_id" "Dependency=$dependency"; }; then
      echo queued
      return
    fi
  done <<<"$rows"
  submit_notifier "$run_dir" "$dependency"
}

# is_notifier_of RUN DESCRIPTION: as a JOB, a notifier is RUN/notify//SLURM_ID.
is_notifier_of() {
  is_job_of "$1/notify/" "$2"
}

# find_notified_runs &RUNS: the run of the loaded plan or, of a pipeline, its jobs.
find_notified_runs() {
  local parts
  plan_list parts part
  set_array "$1" "${parts[@]:-${CTX_PLAN[id]}}"
}

# find_awaited_jobs &SLURM_IDS SUBMISSION ROWS: the listed jobs that must end before the run of the loaded plan has.
find_awaited_jobs() {
  local runs run listed_id rest ended found=()
  find_notified_runs runs
  if [[ -n ${CTX_PLAN[allocation]} ]]; then
    # It has no job of its own, and ends with its allocation at the latest.
    event_pattern ended exit next=final submission="$2"
    runs=("${CTX_PLAN[allocation]}")
    ! grep -qsaE "$ended" "$CTX_STORE/runs/${CTX_PLAN[id]}/events" || runs=()
  fi
  while read -r listed_id rest; do
    for run in "${runs[@]}"; do
      ! is_job_of "$run/" "$rest" || found+=("$listed_id")
    done
  done <<<"$3"
  set_array "$1" "${found[@]}"
}

# join_dependency &DEPENDENCY SLURM_ID...: on each of these jobs, or on its whole array.
join_dependency() {
  local listed_id terms=() joined
  for listed_id in "${@:2}"; do
    terms[${listed_id%%[_+]*}]=afterany:${listed_id%%[_+]*}
  done
  joined=${terms[*]}
  set_result "$1" "${joined// /,}"
}

are_notified_runs_queued() {
  local runs run
  find_notified_runs runs
  for run in "${runs[@]}"; do
    is_all_queued "$run" || return
  done
}

# is_all_queued RUN: or it never will be.
is_all_queued() {
  local submissions submission
  store_open_submissions submissions "$CTX_STORE/runs/$1"
  for submission in "${submissions[@]}"; do
    find_submission_jobs _ "$1" "$submission" || return
  done
}

# submit_notifier RUN_DIR DEPENDENCY: tries each of the plan's requests in turn. Prints an outcome and a complaint.
submit_notifier() {
  local run_dir=$1 requests request options answer outcome
  plan_list requests notifier
  for request in "${requests[@]}"; do
    mapfile -t options <<<"$request"
    answer=$(
      choose_notifier_environment 2>&1
      drop_user_variables "$NOT_FOR_THE_NOTIFIER"
      become_sbatch "$run_dir/notify" --output=log ${2:+"--dependency=$2"} "${options[@]}" \
        "$run_dir/notify/batch.sh" "$run_dir/packs/${CTX_PLAN[program]}.sh" notify "$run_dir"
    )
    case $? in
      0) outcome=queued ;;
      124 | 137) outcome=unreached ;;
      *) classify_sbatch_complaint outcome "$answer" ;;
    esac
    # If the job was queued after all, a second one does no harm.
    [[ $outcome != in_doubt ]] || outcome=unreached
    [[ $outcome != refused ]] || ! is_queue_full "$answer" || outcome=full
    [[ $outcome == refused ]] || break
  done
  trace "${run_dir##*/} $2: $outcome"
  printf '%s\n' "$outcome" "$answer"
}

# With `here`, that of the submitting shell for as long as the run keeps it.
choose_notifier_environment() {
  local runs dumps
  find_notified_runs runs
  dumps=("$CTX_STORE/runs/${runs[0]}"/environment.+([0-9]))
  if ((${#dumps[@]} > 0)); then
    load_shell_environment "$CTX_STORE/runs/${runs[0]}" "${dumps[0]##*.}"
  elif [[ -z ${CTX_PLAN[here]} ]]; then
    choose_sbatch_environment '' ''
  fi
}

# renew_notifier: for when more of the loaded plan's run has been queued.
renew_notifier() {
  local run=${CTX_PLAN[pipeline]:-${CTX_PLAN[id]}}
  [[ -e $CTX_STORE/runs/$run/notify/refused ]] || queue_notifier _ _ "$run"
}
