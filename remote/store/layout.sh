# Making the store, and reading the state of a run from it. docs/run-folder.md describes the files.

# Makes the store, also after a site's purge has deleted parts of it, and enters it.
store_create() {
  local folder is_whole=1
  for folder in "$CTX_STORE"/{runs,live,packs,attention,staging}; do
    [[ -d $folder ]] || is_whole=
  done
  if [[ -z $is_whole ]]; then
    if ! (umask 077 && mkdir -p "$CTX_STORE"/{runs,live,packs,attention,staging}); then
      fail cluster_error "Cannot create $CTX_STORE on the cluster." \
        "Set the cluster's root to a folder that you may write to."
    fi
    # A default ACL, as project folders often have, overrides the umask.
    chmod go= "$CTX_STORE"
  fi
  cd "$CTX_STORE" || exit
}

# store_is_live RUN: its end is not on record yet.
store_is_live() {
  [[ -e $CTX_STORE/live/$1 ]]
}

# store_is_resubmitted RUN_DIR SUBMISSION: a retry by hand has followed this submission.
store_is_resubmitted() {
  [[ -e $1/plan.$(($2 + 1)) ]]
}

# store_latest_submission &NUMBER RUN_DIR
store_latest_submission() {
  local number=1
  while store_is_resubmitted "$2" "$number"; do
    ((++number))
  done
  set_result "$1" "$number"
}

# store_count_chunks &COUNT RUN_DIR SUBMISSION: without loading that run's plan.
store_count_chunks() {
  set_result "$1" "$(grep -c '^chunk ' "$2/plan.$3")"
}

# store_chunk_job &SLURM_ID RUN_DIR SUBMISSION CHUNK: `none` if the chunk was closed. Fails if it is not claimed yet.
store_chunk_job() {
  read -r "$1" _ 2>/dev/null <"$2/queued.$3.$4"
}

# store_claimed_jobs &SLURM_IDS RUN_DIR SUBMISSION: the jobs that its chunks have so far.
store_claimed_jobs() {
  local run_dir=$2 file claimant claimants=()
  for file in "$run_dir/queued.$3".*; do
    if read -r claimant _ <"$file" && [[ $claimant != none ]]; then
      claimants+=("$claimant")
    fi
  done
  set_array "$1" "${claimants[@]}"
}

# store_with_related &RUNS RUN...: the given runs, and those that their state depends on: a pipeline's jobs, the runs
# that they wait for, an allocation.
store_with_related() {
  local id other at all=()
  local -A seen=()
  for id in "${@:2}"; do
    if [[ -z ${seen[$id]} ]]; then
      seen[$id]=1
      all+=("$id")
    fi
  done
  for ((at = 0; at < ${#all[@]}; at++)); do
    [[ -e $CTX_STORE/runs/${all[at]}/related ]] || continue
    while read -r other; do
      if [[ -n $other && -z ${seen[$other]} ]]; then
        seen[$other]=1
        all+=("$other")
      fi
    done <"$CTX_STORE/runs/${all[at]}/related"
  done
  set_array "$1" "${all[@]}"
}
