# `sortie rm`: checks that nothing live needs the runs, and has the store delete them or some of their files.

# Well within the time after which a claim is taken for dead.
CLAIM_RENEWAL_SECONDS=60

declare -ga STATE_DOOMED_RUNS
# For each run that is to go: the top run that it goes with, which is itself or its pipeline, and its next submission.
declare -gA STATE_DOOMED_TOPS STATE_DOOMED_NEXT
# The top runs that stay after all. Unless runs may be left out, the first of them ends the operation.
declare -gA STATE_KEPT
declare -g STATE_MAY_LEAVE_OUT
# The runs whose files some job may be using.
declare -gA STATE_BUSY
# The notifiers that Slurm still has of the runs that are to go.
declare -ga STATE_DOOMED_NOTIFIERS

commit_remove() {
  local mode=$1 older_than_seconds=$2 complaint
  shift 2
  while (($# > 0)); do
    local run=$1 submission=$2 top=$3
    shift 3
    doom_run "$run" "$submission" "$top"
  done
  check_doomed_runs "$mode" "$older_than_seconds"
  [[ $mode == delete ]] || return 0

  cancel_doomed_notifiers
  store_delete_runs "${STATE_DOOMED_RUNS[@]}" || exit
  if ! store_collect_garbage complaint; then
    printf '\t%s\n' "No shared code, environment or image was deleted, since sortie cannot tell which are in use: $complaint"
  fi
}

commit_remove_files() {
  local regex=$1 older_than_seconds=$2 batches batch status=0 renewed_at=$SECONDS
  shift 2
  load_job_half
  printf -v regex %b "$regex"
  while (($# > 0)); do
    local run=$1 submission=$2 top=$3
    shift 3
    doom_run "$run" "$submission" "$top"
  done
  check_doomed_runs delete "$older_than_seconds"

  store_copy_batches batches "${STATE_DOOMED_RUNS[@]}" || status=1
  for batch in "${batches[@]}"; do
    if ((SECONDS - renewed_at > CLAIM_RENEWAL_SECONDS)); then
      renew_claims
      renewed_at=$SECONDS
    fi
    store_delete_made_files "$regex" "$batch" || status=1
  done
  return "$status"
}

# doom_run RUN SUBMISSION TOP
doom_run() {
  local run=$1 submission=$2
  # Another `rm` may have been quicker.
  [[ -e $CTX_STORE/runs/$run ]] || return 0
  is_run_folder "$CTX_STORE/runs/$run" || fail usage "$CTX_STORE/runs/$run is not a run's folder."
  STATE_DOOMED_RUNS+=("$run")
  STATE_DOOMED_TOPS[$run]=$3
  # A damaged run cannot be retried. Its claim has the number 0, and is only for `label` to see.
  STATE_DOOMED_NEXT[$run]=$((submission == 0 ? 0 : submission + 1))
}

# check_doomed_runs check|delete OLDER_THAN_SECONDS: leaves in STATE_DOOMED_RUNS only those that may go.
check_doomed_runs() {
  local mode=$1 older_than_seconds=$2 run runs=("${STATE_DOOMED_RUNS[@]}")
  STATE_MAY_LEAVE_OUT=$older_than_seconds
  ((${older_than_seconds:-0} == 0)) || keep_recent_runs "$older_than_seconds" "${runs[@]}"
  [[ $mode == check ]] || claim_runs "${runs[@]}"
  keep_runs_with_jobs
  keep_runs_with_children "${runs[@]}"
  keep_linked_runs
  [[ -z $STATE_MAY_LEAVE_OUT ]] || keep_inputs_of_labelled_runs
  # After the claims: see store/labels.sh.
  keep_labelled_runs "${runs[@]}"

  STATE_DOOMED_RUNS=()
  for run in "${runs[@]}"; do
    ! is_doomed "$run" || STATE_DOOMED_RUNS+=("$run")
  done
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
    if is_doomed "$run" && ! store_claim_removal "$run" "${STATE_DOOMED_NEXT[$run]}"; then
      keep_run "$run" "$run has just been retried." "To delete it, cancel it first: sortie cancel $run"
    fi
  done
}

renew_claims() {
  local run claims=()
  for run in "${STATE_DOOMED_RUNS[@]}"; do
    claims+=("$CTX_STORE/runs/$run/claim.${STATE_DOOMED_NEXT[$run]}")
  done
  on_files 2 touch -c "${claims[@]}"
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
      if is_notifier_of "$run" "$paths"; then
        STATE_DOOMED_NOTIFIERS+=("$run/notify//$slurm_id")
      elif ! is_job_of "$run/" "$paths"; then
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

# keep_runs_with_children RUN...: wherever a child works, it may read the run's files, and only the run knows of it.
keep_runs_with_children() {
  local run targets=() live_children child complaint
  for run; do
    targets+=("$run" all)
  done
  if ! slurm_live_children live_children complaint "${targets[@]}"; then
    fail slurm_unavailable "Nothing was deleted, since the jobs that these runs submitted may not have ended: $complaint" \
      'Try again when squeue answers.'
  fi
  for child in "${live_children[@]}"; do
    run=${child%/*}
    STATE_BUSY[$run]=1
    keep_run "$run" "$run submitted job ${child#*/}, which has not ended." \
      "Wait for that job, or cancel it: sortie cancel $run --children"
  done
}

# A notifier does not keep its run. If Slurm does not cancel it, it finds the run gone and leaves.
cancel_doomed_notifiers() {
  local job jobs=()
  for job in "${STATE_DOOMED_NOTIFIERS[@]}"; do
    ! is_doomed "${job%%/*}" || jobs+=("$job")
  done
  ((${#jobs[@]} == 0)) || slurm_cancel _ "${jobs[@]}"
}

keep_linked_runs() {
  local live_file busy_run linked_runs linked_run
  for live_file in "$CTX_STORE"/live/*; do
    is_doomed "${live_file##*/}" || STATE_BUSY[${live_file##*/}]=1
  done
  for busy_run in "${!STATE_BUSY[@]}"; do
    find_linked_runs linked_runs "$busy_run"
    for linked_run in "${linked_runs[@]}"; do
      keep_run "$linked_run" "$busy_run has not ended and links to $linked_run." "Wait for $busy_run, or cancel it."
    done
  done
}

# A run that is labelled `keep` could not be repeated without the files that it links to.
keep_inputs_of_labelled_runs() {
  local run_dirs=("$CTX_STORE"/runs/*) kept_runs kept_run linked_runs linked_run
  find_labelled_runs kept_runs "${run_dirs[@]##*/}"
  for kept_run in "${kept_runs[@]}"; do
    find_linked_runs linked_runs "$kept_run"
    for linked_run in "${linked_runs[@]}"; do
      [[ $linked_run == "$kept_run" ]] || keep_run "$linked_run" "$kept_run links to it, and is labelled --keep."
    done
  done
}

# keep_labelled_runs RUN...
keep_labelled_runs() {
  local kept_runs run
  local -A is_labelled=()
  find_labelled_runs kept_runs "$@"
  for run in "${kept_runs[@]}"; do
    is_labelled[$run]=1
  done
  # In order, so that the message is about a pipeline and not about one of its jobs.
  for run; do
    [[ -n ${is_labelled[$run]} ]] || continue
    keep_run "$run" "$run is labelled --keep." "To allow this: sortie label $run --no-keep"
  done
}

# find_labelled_runs &RUNS RUN...
find_labelled_runs() {
  store_kept_runs "$@" ||
    fail cluster_error "Nothing was deleted, since sortie cannot read which runs are labelled --keep." \
      "Check the permissions of the files $CTX_STORE/runs/*/journal."
}

# find_linked_runs &RUNS RUN: a run may link to another's files by that run's name or by their path, or have its workdir
# there.
find_linked_runs() {
  local run_dir=$CTX_STORE/runs/$2 files mentions mention found=()
  files=("$run_dir"/@(linked|directory|plan.*))
  mentions=$(on_files 4 grep -ahoE -e "^[^/ ]+\$|(/runs/| run:| task:)[^/ ]+" "${files[@]}")
  # The run may have been deleted meanwhile.
  if (($? > 1)) && [[ -e $run_dir ]]; then
    fail cluster_error "Nothing was deleted, since sortie cannot read which runs $2 links to." \
      "Check the permissions in $run_dir."
  fi
  while read -r mention; do
    [[ -z ${mention##*[/:]} ]] || found+=("${mention##*[/:]}")
  done <<<"$mentions"
  set_array "$1" "${found[@]}"
}
