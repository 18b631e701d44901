# Runs that wait for others. A plan's `need` is `CONDITION RUN_ID`, or `CONDITION #SLURM_ID` for a job from elsewhere.

# find_dependency [known]: sets $dependency for the chunk. It fails while a needed run is not all queued; that
# run's feeder then comes back for this one. With `known`, jobs that Slurm has forgotten are left out.
find_dependency() {
  local need condition other kind ids id
  dependency=
  if [[ -n ${plan[parallel]} ]] && ((chunk > 0)); then
    read -r id _ <"$run/queued.$round.$((chunk - 1))"
    add_dependency afterany "${1-}" "$id"
  fi
  plan_list need
  for need in "${list[@]}"; do
    condition=${need%% *} other=${need#* }
    if [[ $other == \#* ]]; then
      ids=("${other#\#}")
    elif ! queued_ids "$store/runs/$other"; then
      mkdir -p "$store/runs/$other/waiters" && : >"$store/runs/$other/waiters/${run##*/}"
      queued_ids "$store/runs/$other" || return
    fi
    case $condition in
      success) kind=afterok ;;
      failure) if ((${#ids[@]} == 1)); then kind=afternotok; else kind=afterany; fi ;;
      each) kind=aftercorr ids=("${ids[chunk]}") ;;
      *) kind=afterany ;;
    esac
    # A chunk that was closed before it was queued has no job to wait for, and can never succeed.
    [[ $kind != @(afterok|aftercorr) || " ${ids[*]} " != *' none '* ]] || return
    add_dependency $kind "${1-}" "${ids[@]}"
  done
}

# add_dependency KIND known|'' ID...
add_dependency() {
  local id
  for id in "${@:3}"; do
    [[ $id != none ]] || continue
    [[ -z $2 || $(slurm 10 scontrol show job "$id" 2>&1) != *'Invalid job id'* ]] || continue
    dependency+=${dependency:+,}$1:$id
  done
}

# queued_ids RUN: sets $ids to the Slurm jobs of its latest round, and fails unless that is all of them.
queued_ids() {
  local at id count latest
  latest_round "$1"
  count=$(grep -c '^chunk ' "$1/plan.$latest")
  ids=()
  for ((at = 0; at < count; at++)); do
    read -r id _ 2>/dev/null <"$1/queued.$latest.$at" || return
    ids+=("$id")
  done
}

# Slurm forgets ended jobs, and cannot say "any of these arrays failed", so a starting job checks the files too.
# Sets $unmet to the run that did not end as needed.
check_needs() {
  local need condition result
  plan_list need
  for need in "${list[@]}"; do
    condition=${need%% *} unmet=${need#* }
    [[ -d $store/runs/$unmet && $condition != end ]] || continue
    find_result "$store/runs/$unmet" "$condition"
    case $condition:$result in
      failure:good | success:bad | each*:bad) return 1 ;;
    esac
  done
}

# find_result RUN CONDITION: sets $result to good, bad, or unknown where Slurm's own dependency has settled it.
find_result() {
  local tasks=("$1"/tasks/*)
  latest_round "$1"
  if grep -qs "^verdict $latest " "$1/journal"; then
    result=bad
  elif [[ $2 == each* ]]; then
    await_results "$1/tasks/$task"
  elif [[ ! -e $1/params ]]; then
    read_results "$1"
  elif (($(grep -c '^chunk ' "$1/plan.$latest") == 1)); then
    result=unknown
  elif ((${#tasks[@]} < $(wc -l <"$1/params"))); then
    result=bad
  else
    await_results "${tasks[@]}"
  fi
}

# The jobs have ended, so a missing record is either late, as on NFS, or was never written.
await_results() {
  local deadline=$((SECONDS + 65))
  while read_results "$@" && [[ $result == unknown ]] && ((SECONDS < deadline)); do sleep 2; done
  [[ $result == good ]] || result=bad
}

read_results() {
  local folder line last
  result=good
  for folder; do
    last=
    : "$folder"/*
    while read -r line; do [[ $line != start\ * && $line != exit\ * ]] || last=$line; done 2>/dev/null <"$folder/events"
    if [[ $last != exit*' final '* ]]; then
      result=unknown
    elif [[ ! $last =~ ^exit\ [0-9]+\ [0-9]+\ 0\ exited ]]; then
      result=bad
      break
    fi
  done
}
