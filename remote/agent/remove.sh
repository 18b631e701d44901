# `sortie rm`: checks that nothing live needs the runs, and has the store delete them.

# For each run that is to go: the top run that it goes with, which is itself or its pipeline, and its next submission.
declare -gA STATE_DOOMED_TOPS STATE_DOOMED_NEXT
# The top runs that stay after all. Unless runs may be left out, the first of them ends the operation.
declare -gA STATE_KEPT
declare -g STATE_MAY_LEAVE_OUT
# The runs whose files some job may be using.
declare -gA STATE_BUSY

commit_remove() {
  local mode=$1 older_than_seconds=$2 runs=() each complaint
  shift 2
  while (($# > 0)); do
    local run=$1 submission=$2 top=$3
    shift 3
    # Another `rm` may have been quicker.
    [[ -e $CTX_STORE/runs/$run ]] || continue
    is_run_folder "$CTX_STORE/runs/$run" || fail usage "$CTX_STORE/runs/$run is not a run's folder."
    runs+=("$run")
    STATE_DOOMED_TOPS[$run]=$top
    # A damaged run cannot be retried, so it needs no claim.
    ((submission == 0)) || STATE_DOOMED_NEXT[$run]=$((submission + 1))
  done
  STATE_MAY_LEAVE_OUT=$older_than_seconds

  ((${older_than_seconds:-0} == 0)) || keep_recent_runs "$older_than_seconds" "${runs[@]}"
  [[ $mode == check ]] || claim_runs "${runs[@]}"
  keep_runs_with_jobs
  keep_linked_runs
  [[ $mode == delete ]] || return 0

  for each in "${!runs[@]}"; do
    is_doomed "${runs[each]}" || unset 'runs[each]'
  done
  store_delete_runs "${runs[@]}" || exit
  if ! store_collect_garbage complaint; then
    printf '\t%s\n' "No shared code, environment or image was deleted, since sortie cannot tell which are in use: $complaint"
  fi
}

# is_doomed RUN
is_doomed() {
  [[ -n ${STATE_DOOMED_TOPS[$1]} && -z ${STATE_KEPT[${STATE_DOOMED_TOPS[$1]}]} ]]
}

# keep_run RUN [REASON HINT]
keep_run() {
  is_doomed "$1" || return 0
  [[ -n $STATE_MAY_LEAVE_OUT ]] || fail conflict "$2" "$3"
  STATE_KEPT[${STATE_DOOMED_TOPS[$1]}]=1
  printf '%s\t%s\n' "${STATE_DOOMED_TOPS[$1]}" "${2-}"
}

# keep_recent_runs SECONDS RUN...
keep_recent_runs() {
  local recent run
  store_recently_changed recent "$@" || exit
  for run in "${recent[@]}"; do
    keep_run "$run"
  done
}

# claim_runs RUN...: from here on, none of them can be retried.
claim_runs() {
  local run
  on_exit release_runs
  for run; do
    [[ -n ${STATE_DOOMED_NEXT[$run]} ]] || continue
    if is_doomed "$run" && ! store_claim_removal "$run" "${STATE_DOOMED_NEXT[$run]}"; then
      keep_run "$run" "$run has just been retried." "To delete it, cancel it first: sortie cancel $run"
    fi
  done
}

release_runs() {
  local run
  for run in "${!STATE_DOOMED_NEXT[@]}"; do
    store_release_removal "$run" "${STATE_DOOMED_NEXT[$run]}"
  done
}

# A job may submit another that works in the same folder, as a script does that continues from its checkpoint.
keep_runs_with_jobs() {
  local rows slurm_id state paths run rest pattern="/runs/([^/ ]+-$RUN_ID_SUFFIX)(/.*| .*|)\$"
  ((${#STATE_DOOMED_TOPS[@]} > 0)) || return 0
  if ! slurm_list_jobs rows; then
    fail slurm_unavailable "Nothing was deleted, since Slurm does not say whether a job works in these folders: $rows" \
      'Try again when squeue answers.'
  fi
  while read -r slurm_id state paths; do
    rest=$paths
    while [[ $rest =~ $pattern ]]; do
      run=${BASH_REMATCH[1]}
      rest=${BASH_REMATCH[2]}
      if ! is_job_of "$run/" "$paths"; then
        STATE_BUSY[$run]=1
        keep_run "$run" "Job $slurm_id works in the folder of $run, and has not ended." \
          "Wait for that job, or cancel it: sortie cancel ${slurm_id%%_\[*}"
      # A run's own job lingers for a moment after it has recorded its end.
      elif [[ $state != COMPLETING ]] && ! store_has_ended "$run"; then
        keep_run "$run" "$run has not ended: Slurm has its job $slurm_id." "Cancel it first: sortie cancel $run"
      fi
    done
  done <<<"$rows"
}

# A run may link to another's files by that run's name or by their path, or have its workdir there.
keep_linked_runs() {
  local live_file busy_run run_dir files mentions linked_run
  for live_file in "$CTX_STORE"/live/*; do
    is_doomed "${live_file##*/}" || STATE_BUSY[${live_file##*/}]=1
  done
  for busy_run in "${!STATE_BUSY[@]}"; do
    run_dir=$CTX_STORE/runs/$busy_run
    files=("$run_dir"/@(linked|directory|plan.*))
    mentions=$(on_files 4 grep -ahoE -e "^[^/ ]+\$|(/runs/| run:| task:)[^/ ]+" "${files[@]}")
    # The run may have been deleted meanwhile.
    if (($? > 1)) && [[ -e $run_dir ]]; then
      fail cluster_error "Nothing was deleted, since sortie cannot read which runs $busy_run links to." \
        "Check the permissions in $run_dir."
    fi
    while read -r linked_run; do
      linked_run=${linked_run##*[/:]}
      [[ -n $linked_run ]] || continue
      keep_run "$linked_run" "$busy_run has not ended and links to $linked_run." "Wait for $busy_run, or cancel it."
    done <<<"$mentions"
  done
}
