# sbatch's --dependency for a chunk of the loaded plan. src/protocol/dependencies.ts has the rules.

# find_dependency &DEPENDENCY RUN_DIR SUBMISSION CHUNK all|known
# With `known`, jobs that Slurm has forgotten are left out.
# It fails while a needed run is not all queued. Whoever queues the rest of that run then comes back for this one.
find_dependency() {
  local run_dir=$2 submission=$3 chunk=$4 scope=$5 terms=() needs need previous_job needed_jobs type job joined
  # Slurm limits each array by itself, so under `parallel` the chunks run one after another.
  if [[ -n ${CTX_PLAN[parallel]} ]] && ((chunk > 0)); then
    store_chunk_job previous_job "$run_dir" "$submission" $((chunk - 1))
    if is_worth_waiting_for "$previous_job" "$scope"; then
      terms+=("afterany:$previous_job")
    fi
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
      needed_jobs=("${needed_jobs[chunk]}")
    fi
    # A chunk that was closed before it was queued can never succeed.
    if [[ $type == @(afterok|aftercorr) && " ${needed_jobs[*]} " == *' none '* ]]; then
      return 1
    fi
    for job in "${needed_jobs[@]}"; do
      if is_worth_waiting_for "$job" "$scope"; then
        terms+=("$type:$job")
      fi
    done
  done
  joined=${terms[*]}
  set_result "$1" "${joined// /,}"
}

# is_worth_waiting_for SLURM_ID all|known
is_worth_waiting_for() {
  local description
  [[ $1 != none ]] || return
  [[ $2 == known ]] || return 0
  slurm_show_job description 10 "$1"
  ! slurm_has_forgotten "$description"
}

# find_needed_jobs &SLURM_IDS NEEDED WAITING_RUN: NEEDED is a run, or # and the id of an external job.
find_needed_jobs() {
  if [[ $2 == \#* ]]; then
    set_array "$1" "${2#\#}"
  elif ! find_all_jobs "$1" "$CTX_STORE/runs/$2"; then
    store_add_waiter "$2" "$3"
    # Its last chunk may have been queued before the waiter was there to be seen.
    find_all_jobs "$1" "$CTX_STORE/runs/$2"
  fi
}

# find_all_jobs &SLURM_IDS RUN_DIR: one for each chunk of its latest submission. Fails unless every chunk has one.
find_all_jobs() {
  local latest chunk_count at chunk_job chunk_jobs=()
  store_latest_submission latest "$2"
  store_count_chunks chunk_count "$2" "$latest"
  for ((at = 0; at < chunk_count; at++)); do
    store_chunk_job chunk_job "$2" "$latest" "$at" || return
    chunk_jobs+=("$chunk_job")
  done
  set_array "$1" "${chunk_jobs[@]}"
}
