# Reading the state of a run from the store. docs/run-folder.md describes the files.

# store_is_live RUN: its end is not on record yet.
store_is_live() {
  [[ -e $CTX_STORE/live/$1 ]]
}

# store_has_ended RUN: its end is on record, and its records are there.
store_has_ended() {
  local run_dir=$CTX_STORE/runs/$1
  ! store_is_live "$1" && [[ -e $run_dir/run.json && -e $run_dir/round.1 ]]
}

# store_is_built FOLDER: a purge may have taken the build and left its mark.
store_is_built() {
  [[ -s $CTX_STORE/$1/ready && -d $CTX_STORE/$1/$(<"$CTX_STORE/$1/ready") ]]
}

# store_is_resubmitted RUN_DIR SUBMISSION: a retry by hand has followed this submission.
store_is_resubmitted() {
  [[ -e $1/plan.$(($2 + 1)) ]]
}

# store_latest_submission &NUMBER RUN_DIR
store_latest_submission() {
  local number=1 plan
  # A purge takes the oldest plans first.
  if [[ ! -e $2/plan.1 ]]; then
    for plan in "$2"/plan.+([0-9]); do
      ((${plan##*.} < number)) || number=${plan##*.}
    done
  fi
  while store_is_resubmitted "$2" "$number"; do
    ((++number))
  done
  set_result "$1" "$number"
}

# store_count_chunks &COUNT RUN_DIR SUBMISSION: without loading that run's plan.
store_count_chunks() {
  set_result "$1" "$(grep -sc '^chunk ' "$2/plan.$3")"
}

# store_chunk_job &SLURM_ID RUN_DIR SUBMISSION CHUNK: `none` if the chunk was closed. Fails if it is not claimed yet.
store_chunk_job() {
  read -r "$1" _ 2>/dev/null <"$2/queued.$3.$4"
}

# store_claimed_jobs &JOBS RUN_DIR SUBMISSION: the jobs that its chunks have so far, as RUN/SUBMISSION/SLURM_ID.
store_claimed_jobs() {
  local run_dir=$2 file claimant claimants=()
  for file in "$run_dir/queued.$3".*; do
    if read -r claimant _ <"$file" && [[ $claimant != none ]]; then
      claimants+=("${run_dir##*/}/$3/$claimant")
    fi
  done
  set_array "$1" "${claimants[@]}"
}

# store_job_of &JOB RUN SLURM_ID: a run inside an allocation has no job of its own, and works in the allocation's.
store_job_of() {
  local run_dir=$CTX_STORE/runs/$2 allocation=''
  if [[ -e $run_dir/control && ! -e $run_dir/queued.1.0 ]]; then
    allocation=$(sed -n 's/^allocation //p' "$run_dir/plan.1")
  fi
  set_result "$1" "${allocation:-$2}//$3"
}

# store_recently_changed &RUNS SECONDS RUN...: those that were submitted, or wrote a log or an event, within that time.
# Of a run that has lost its records, any file counts. The clocks of the nodes may be wrong, so both the files' times and
# the present are the file server's.
store_recently_changed() {
  local seconds=$2 now run whole=() damaged=() found changed
  if ! now=$(touch -c "$CTX_STORE" && stat -c %Y "$CTX_STORE/"); then
    current_time now
  fi
  for run in "${@:3}"; do
    if [[ -e $CTX_STORE/runs/$run/run.json ]]; then
      whole+=("./$run")
    else
      damaged+=("./$run")
    fi
  done
  found=$(
    cd "$CTX_STORE/runs" || exit
    if ((${#whole[@]} > 0)); then
      find "${whole[@]}" -ignore_readdir_race -maxdepth 4 \( -name work -o -name env -o -name incoming \) -prune -o \
        \( -name events -o -name 'log*' -o -name 'round.*' \) -newermt "@$((now - seconds))" -printf '%H\n' || exit
    fi
    for run in "${damaged[@]}"; do
      # A folder that its job made unreadable is deleted like any other.
      find "$run" -type f -newermt "@$((now - seconds))" -printf '%H\n' -quit 2>/dev/null
    done
    exit 0
  ) || return
  mapfile -t changed < <(printf %s "$found")
  set_array "$1" "${changed[@]#./}"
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
