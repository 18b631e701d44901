# Starved runs: those with chunks left to queue, and no job of their own in Slurm to queue them. job/feeder.sh says more.

# store_mark_starved RUN
store_mark_starved() {
  mkdir -p "$CTX_STORE/starved" && : >"$CTX_STORE/starved/$1"
}

# store_unmark_starved RUN
store_unmark_starved() {
  [[ ! -e $CTX_STORE/starved/$1 ]] || rm -f "$CTX_STORE/starved/$1"
}

# store_starved_runs &RUNS: fails if there is none.
store_starved_runs() {
  local marks
  relist "$CTX_STORE"
  marks=("$CTX_STORE"/starved/*)
  set_array "$1" "${marks[@]##*/}"
  ((${#marks[@]} > 0))
}

# store_feeder &JOB: the one job that waits for room on behalf of all starved runs. Fails if there is none.
store_feeder() {
  read -r "$1" 2>/dev/null <"$CTX_STORE/feeder"
}

# store_claim_feeder JOB: fails if another job is the feeder.
store_claim_feeder() {
  local creation holder
  create_once creation "$CTX_STORE/feeder" "$1"
  [[ $creation == created ]] && return 0
  store_feeder holder && [[ $holder == "$1" ]]
}

# store_release_feeder JOB
store_release_feeder() {
  local holder
  if store_feeder holder && [[ $holder == "$1" ]]; then
    rm -f "$CTX_STORE/feeder"
  fi
}
