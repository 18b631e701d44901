# sbatch's --dependency for a chunk of the loaded plan. src/protocol/dependencies.ts has the rules.

# find_dependency &FAILURE &DEPENDENCY RUN_DIR SUBMISSION CHUNK [recheck]
# Jobs that Slurm no longer has are left out. With `recheck`, it is asked about external jobs and new ones too.
#   deferred   a needed run is not all queued. Whoever queues the rest of that run then comes back for this one
#   unreached  Slurm did not say which of the jobs it has
find_dependency() {
  local run_dir=$3 submission=$4 chunk=$5 recheck=${6-} wanted term known_ids slurm_id terms=() joined
  if ! find_wanted_terms wanted "$run_dir" "$submission" "$chunk"; then
    set_result "$1" deferred
    return 1
  fi
  if ! slurm_own_jobs known_ids _ "${wanted[@]#*:}"; then
    set_result "$1" unreached
    return 1
  fi
  for term in "${wanted[@]}"; do
    slurm_id=${term##*/}
    if [[ " ${known_ids[*]} " == *" $slurm_id "* ]] && ! has_just_gone "$slurm_id" "$recheck"; then
      terms+=("${term%%:*}:$slurm_id")
    elif [[ $term != afterany:* ]]; then
      # Slurm cannot vouch for how that job ended, so the starting job insists on its record.
      : >>"$run_dir/unproven.$submission"
    fi
  done
  joined=${terms[*]}
  set_result "$2" "${joined// /,}"
}

# find_wanted_terms &TERMS RUN_DIR SUBMISSION CHUNK: each is TYPE:JOB. Fails while a needed run is not all queued.
find_wanted_terms() {
  local run_dir=$2 submission=$3 chunk=$4 found needs need need_terms
  find_terms_within_run found "$run_dir" "$submission" "$chunk" || return
  plan_list needs need
  for need in "${needs[@]}"; do
    find_terms_of_need need_terms "${need%% *}" "${need#* }" "$run_dir" "$submission" "$chunk" || return
    found+=("${need_terms[@]}")
  done
  set_array "$1" "${found[@]}"
}

# find_terms_within_run &TERMS RUN_DIR SUBMISSION CHUNK: the run's own jobs that must end first.
find_terms_within_run() {
  local run_dir=$2 submission=$3 chunk=$4 run=${2##*/} replaced_jobs own_terms previous_id earlier earlier_jobs job
  local earlier_chunks=${CTX_PLAN[after_chunks]}
  plan_list replaced_jobs follows
  own_terms=("${replaced_jobs[@]/#/afterany:$run/}")
  # Slurm limits each array by itself, so under `parallel` the chunks run one after another, or as the plan says.
  if [[ -n ${CTX_PLAN[parallel]} && -z ${CTX_PLAN[chunk_keys]} ]] && ((chunk > 0)); then
    earlier_chunks=$((chunk - 1))
  fi
  if [[ -n $earlier_chunks ]]; then
    for earlier in $earlier_chunks; do
      store_chunk_job previous_id "$run_dir" "$submission" "$earlier"
      [[ ${previous_id:-none} == none ]] || own_terms+=("afterany:$run/$submission/$previous_id")
    done
  elif [[ -n ${CTX_PLAN[parallel]}${CTX_PLAN[workers]} ]]; then
    for earlier in ${CTX_PLAN[beside]}; do
      find_submission_jobs earlier_jobs "$run" "$earlier" || return
      for job in "${earlier_jobs[@]}"; do
        [[ $job == none ]] || own_terms+=("afterany:$job")
      done
    done
  fi
  set_array "$1" "${own_terms[@]}"
}

# find_terms_of_need &TERMS CONDITION NEEDED RUN_DIR SUBMISSION CHUNK
find_terms_of_need() {
  local condition=$2 needed=$3 run_dir=$4 submission=$5 chunk=$6 needed_jobs type job needed_terms=()
  find_needed_jobs needed_jobs "$condition" "$needed" "${run_dir##*/}" || return
  if ((${#needed_jobs[@]} == 1)); then
    type=${DEPENDENCY_TYPE[$condition]}
  else
    type=${DEPENDENCY_TYPE_FOR_SEVERAL[$condition]}
  fi
  if [[ $type == aftercorr ]]; then
    find_paired_chunk chunk "$needed" "$chunk"
    needed_jobs=("${needed_jobs[chunk]:-none}")
  elif [[ $type != afterany ]] && ! can_slurm_judge "$type" "$needed"; then
    type=afterany
    : >>"$run_dir/unproven.$submission"
  fi
  ((${#needed_jobs[@]} > 0)) || : >>"$run_dir/unproven.$submission"
  for job in "${needed_jobs[@]}"; do
    # A chunk that was closed before it was queued can never succeed. A paired task finds that out for itself.
    [[ $job != none || $type != afterok ]] || return
    [[ $job == none ]] || needed_terms+=("$type:$job")
  done
  set_array "$1" "${needed_terms[@]}"
}

# find_paired_chunk &CHUNK NEEDED_RUN OWN_CHUNK: the chunk of that run whose tasks have the same indices.
find_paired_chunk() {
  local pairings pairing
  set_result "$1" "$3"
  plan_list pairings paired_chunk
  for pairing in "${pairings[@]}"; do
    [[ $pairing != "$2 "* ]] || set_result "$1" "${pairing#* }"
  done
}

# can_slurm_judge TYPE NEEDED: to Slurm, an array has failed if a task of it was pruned or replaced, or if it
# is one of workers. It also has if Slurm itself has ended an attempt of a task, however well the next one goes.
can_slurm_judge() {
  local needed_dir=$CTX_STORE/runs/$2 open_submissions
  [[ -e $needed_dir/params ]] || return 0
  store_open_submissions open_submissions "$needed_dir"
  ! store_is_packed "$needed_dir" "${open_submissions[0]}" || return
  ((${#open_submissions[@]} == 1)) || return
  ! grep -qsE '^retry_on .*(timeout|out_of_memory|preempted)' "$needed_dir/plan.${open_submissions[0]}" || return
  # A task of an earlier submission may be the one that failed.
  [[ $1 == afterok || ${open_submissions[0]} == 1 ]] || return
  ! store_has_pruned_tasks "$needed_dir"
}

# has_just_gone SLURM_ID [recheck]
has_just_gone() {
  local description
  [[ -n $2 ]] || return
  slurm_show_job description 10 "$1"
  slurm_has_forgotten "$description"
}

# find_needed_jobs &JOBS CONDITION NEEDED WAITING_RUN: NEEDED is a run, or # and the id of an external job.
find_needed_jobs() {
  if [[ $3 == \#* ]]; then
    set_array "$1" "//${3#\#}"
  elif ! find_all_jobs "$1" "$2" "$3"; then
    store_add_waiter "$3" "$4"
    # Its last chunk may have been queued before the waiter was there to be seen.
    find_all_jobs "$1" "$2" "$3"
  fi
}

# find_all_jobs &JOBS CONDITION RUN: those of its open submissions, or of the one whose arrays Slurm is to pair.
find_all_jobs() {
  local numbers=(1) number paired_lines paired_line some_jobs all_jobs=()
  if [[ ${DEPENDENCY_TYPE[$2]} == aftercorr ]]; then
    plan_list paired_lines paired_submission
    for paired_line in "${paired_lines[@]}"; do
      [[ $paired_line != "$3 "* ]] || numbers=("${paired_line#* }")
    done
  else
    store_open_submissions numbers "$CTX_STORE/runs/$3"
  fi
  for number in "${numbers[@]}"; do
    find_submission_jobs some_jobs "$3" "$number" || return
    all_jobs+=("${some_jobs[@]}")
  done
  set_array "$1" "${all_jobs[@]}"
}

# find_submission_jobs &JOBS RUN SUBMISSION: a job or `none` for each chunk. Fails unless every chunk has one.
find_submission_jobs() {
  local needed_dir=$CTX_STORE/runs/$2 chunk_count at chunk_job chunk_jobs=()
  store_count_chunks chunk_count "$needed_dir" "$3"
  # Its plan was purged, or it was removed.
  if [[ -z $chunk_count ]]; then
    store_claimed_jobs "$1" "$needed_dir" "$3"
    return
  fi
  for ((at = 0; at < chunk_count; at++)); do
    store_chunk_job chunk_job "$needed_dir" "$3" "$at" || return
    [[ $chunk_job == none ]] || chunk_job=$2/$3/$chunk_job
    chunk_jobs+=("$chunk_job")
  done
  set_array "$1" "${chunk_jobs[@]}"
}
