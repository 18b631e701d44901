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
  local run_dir=$2 submission=$3 chunk=$4 found=() needs need previous_id needed_jobs type job
  # Slurm limits each array by itself, so under `parallel` the chunks run one after another.
  if [[ -n ${CTX_PLAN[parallel]} ]] && ((chunk > 0)); then
    store_chunk_job previous_id "$run_dir" "$submission" $((chunk - 1))
    [[ ${previous_id:-none} == none ]] || found+=("afterany:${run_dir##*/}/$submission/$previous_id")
  fi

  plan_list needs need
  for need in "${needs[@]}"; do
    find_needed_jobs needed_jobs "${need#* }" "${run_dir##*/}" || return
    if ((${#needed_jobs[@]} == 1)); then
      type=${DEPENDENCY_TYPE[${need%% *}]}
    else
      type=${DEPENDENCY_TYPE_FOR_SEVERAL[${need%% *}]}
    fi
    if [[ $type == aftercorr ]]; then
      needed_jobs=("${needed_jobs[chunk]:-none}")
    fi
    ((${#needed_jobs[@]} > 0)) || : >>"$run_dir/unproven.$submission"
    for job in "${needed_jobs[@]}"; do
      # A chunk that was closed before it was queued can never succeed. A paired task finds that out for itself.
      [[ $job != none || $type != afterok ]] || return
      [[ $job == none ]] || found+=("$type:$job")
    done
  done
  set_array "$1" "${found[@]}"
}

# has_just_gone SLURM_ID [recheck]
has_just_gone() {
  local description
  [[ -n $2 ]] || return
  slurm_show_job description 10 "$1"
  slurm_has_forgotten "$description"
}

# find_needed_jobs &JOBS NEEDED WAITING_RUN: NEEDED is a run, or # and the id of an external job.
find_needed_jobs() {
  if [[ $2 == \#* ]]; then
    set_array "$1" "//${2#\#}"
  elif ! find_all_jobs "$1" "$2"; then
    store_add_waiter "$2" "$3"
    # Its last chunk may have been queued before the waiter was there to be seen.
    find_all_jobs "$1" "$2"
  fi
}

# find_all_jobs &JOBS RUN: a job or `none` for each chunk of its latest submission. Fails unless every chunk has one.
find_all_jobs() {
  local needed_dir=$CTX_STORE/runs/$2 latest chunk_count at chunk_job chunk_jobs=()
  store_latest_submission latest "$needed_dir"
  store_count_chunks chunk_count "$needed_dir" "$latest"
  # Its plan was purged, or it was removed.
  if [[ -z $chunk_count ]]; then
    store_claimed_jobs "$1" "$needed_dir" "$latest"
    return
  fi
  for ((at = 0; at < chunk_count; at++)); do
    store_chunk_job chunk_job "$needed_dir" "$latest" "$at" || return
    [[ $chunk_job == none ]] || chunk_job=$2/$latest/$chunk_job
    chunk_jobs+=("$chunk_job")
  done
  set_array "$1" "${chunk_jobs[@]}"
}
