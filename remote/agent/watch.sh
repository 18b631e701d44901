# Following runs. The client tells `add ID [logs]` and `drop ID`. It gets the evidence of a run whenever one of its
# files changes, the sizes of its logs, and each new listing of the queue. The id `-` stands for external jobs.

# By run: `state`, or `logs` if the client follows those too.
declare -gA STATE_WATCH_WANTED
# Those runs, and the runs that they depend on.
declare -ga STATE_WATCH_RUNS
# What the client has been sent: the size of each file, and the runs whose evidence it has.
declare -gA STATE_WATCH_SIZES STATE_WATCH_SHOWN
# What wc printed at the last look. While it stays the same, nothing has changed.
declare -g STATE_WATCH_LAST_LOOK
# The listing that the client has, whether it was late, and when this session last asked Slurm for itself.
declare -g STATE_WATCH_SERIAL STATE_WATCH_LATE STATE_WATCH_ASKED_AT
declare -g STATE_WATCH_HAD_LIVE

stream_watch() {
  local message listing changes has_changed file_count pause pause_ms=0 quiet_ms=0
  STATE_WATCH_SERIAL=-1
  STATE_WATCH_ASKED_AT=0
  while true; do
    # The last digit keeps the time above zero, where `read` would only peek.
    printf -v pause '%d.%02d1' $((pause_ms / 1000)) $((pause_ms % 1000 / 10))
    if next_message message "$CTX_TOLD_FD" "$pause"; then
      update_wanted "${message[@]}"
      while has_message "$CTX_TOLD_FD" && next_message message "$CTX_TOLD_FD" 1; do
        update_wanted "${message[@]}"
      done
      store_with_related STATE_WATCH_RUNS "${!STATE_WATCH_WANTED[@]}"
      STATE_WATCH_LAST_LOOK=stale
    fi
    # The store may have been made since.
    [[ $PWD == "$CTX_STORE" ]] || cd "$CTX_STORE" 2>/dev/null || true

    # The files are read after the listing, and so are never older than it.
    look_at_listing listing
    look_at_files changes has_changed file_count "${listing:+refresh}"
    if [[ -n $listing$changes ]]; then
      send_text evidence "$listing"$'\n'"$changes"
    fi

    [[ -z $has_changed ]] || quiet_ms=0
    choose_pause pause_ms "$quiet_ms" "$file_count"
    ((quiet_ms += pause_ms))
  done
}

# update_wanted add|drop RUN [logs]
update_wanted() {
  local run=$2 path
  if [[ $1 == drop ]]; then
    unset 'STATE_WATCH_WANTED[$run]'
    return
  fi
  STATE_WATCH_WANTED[$run]=${3:-state}
  STATE_WATCH_SHOWN[$run]=
  # A new follower needs the size of every log, changed or not.
  if [[ ${3-} == logs ]]; then
    for path in "${!STATE_WATCH_SIZES[@]}"; do
      [[ $path != "$run"/* ]] || unset 'STATE_WATCH_SIZES[$path]'
    done
  fi
}

# choose_pause &MILLISECONDS QUIET_MILLISECONDS FILE_COUNT
# It looks often while things change, and then rarely enough to stay near 1% of a core. Each file costs its share.
choose_pause() {
  local quiet=$2 files=$3 chosen
  if ((quiet < 2000)); then
    chosen=$((30 + files / 4))
  elif ((quiet < 10000)); then
    chosen=$((120 + files * 3))
  elif ((quiet < 600000)); then
    chosen=$((220 + files * 3))
  else
    chosen=$((1000 + files * 3))
  fi
  set_result "$1" $((chosen < 8000 ? chosen : 8000))
}

# look_at_listing &LISTING: empty unless there is a new one for the client.
look_at_listing() {
  local serial age late=''
  set_result "$1" ''
  needs_listings || return 0
  if is_listing_fresh serial; then
    STATE_WATCH_ASKED_AT=0
  elif ((STATE_WATCH_SERIAL < 0)) || ! renew_listing age "$serial"; then
    send_awaited_listing
    return
  elif ((age >= LISTING_LATE_SECONDS)); then
    late=late
  fi
  if [[ $serial != "$STATE_WATCH_SERIAL" || $late != "$STATE_WATCH_LATE" ]]; then
    set_result "$1" "$(print_stored_listing "$late")"
    STATE_WATCH_SERIAL=$serial
    STATE_WATCH_LATE=$late
  fi
}

# Slurm is asked only while a watched run is live.
needs_listings() {
  local run
  for run in "${STATE_WATCH_RUNS[@]}"; do
    if [[ $run == - ]] || { [[ -d runs/$run ]] && ! store_has_ended "$run"; }; then
      STATE_WATCH_HAD_LIVE=1
      return 0
    fi
  done
  # The listings stop here, so a client that still takes a run for live must hear of it.
  if [[ -n $STATE_WATCH_HAD_LIVE ]]; then
    STATE_WATCH_SHOWN=()
    STATE_WATCH_LAST_LOOK=stale
    STATE_WATCH_HAD_LIVE=
  fi
  return 1
}

# For the first listing, and where there is no store to share one in. Each session then asks for itself, just as rarely.
send_awaited_listing() {
  local now
  current_time now
  if ((STATE_WATCH_SERIAL < 0 || now - STATE_WATCH_ASKED_AT > LISTING_SECONDS)); then
    send_text evidence "$(print_listing)"
    STATE_WATCH_ASKED_AT=$now
  fi
  is_listing_fresh STATE_WATCH_SERIAL
}

# look_at_files &REPORT &HAS_CHANGED &FILE_COUNT [refresh]
look_at_files() {
  local run files=() sizes
  for run in "${STATE_WATCH_RUNS[@]}"; do
    files+=(runs/"$run"/@(round.*|queued.*|journal|events|held.*|feeding.*|slurm.*.out))
    [[ ! -d runs/$run/tasks ]] || files+=(runs/"$run"/tasks/*/events)
    if [[ ${STATE_WATCH_WANTED[$run]} == logs ]]; then
      files+=(runs/"$run"/attempt.*/log* runs/"$run"/tasks/*/attempt.*/log*)
    fi
  done
  set_result "$3" ${#files[@]}
  if [[ -n $4 ]] && ((${#files[@]} <= 200)); then
    refresh_files "${files[@]}"
  fi

  # wc opens each file, which makes NFS ask the server. stat would answer from its cache. A file may be gone by then.
  if ((${#files[@]} > 2000 || ${#files[@]} == 0)); then
    sizes=$(on_files 2 wc -c "${files[@]}")
  else
    # This is the loop's usual cost, and `exec` saves a process.
    sizes=$(exec wc -c "${files[@]}")
  fi 2>/dev/null

  set_result "$1" ''
  set_result "$2" ''
  if [[ $sizes != "$STATE_WATCH_LAST_LOOK" ]]; then
    STATE_WATCH_LAST_LOOK=$sizes
    set_result "$2" 1
    report_changes "$1" "$sizes"
  fi
}

# report_changes &REPORT WC_OUTPUT: the logs that have grown, and the evidence of the runs whose records have.
report_changes() {
  local size path run changed_runs=() report=''
  while read -r size path; do
    [[ $path == runs/* ]] || continue
    path=${path#runs/}
    [[ ${STATE_WATCH_SIZES[$path]} != "$size" ]] || continue
    STATE_WATCH_SIZES[$path]=$size
    if [[ $path == */attempt.*/log* ]]; then
      report+="#size $size $path"$'\n'
    else
      STATE_WATCH_SHOWN[${path%%/*}]=
    fi
  done <<<"$2"

  for run in "${STATE_WATCH_RUNS[@]}"; do
    if [[ -z ${STATE_WATCH_SHOWN[$run]} || ! -d runs/$run ]]; then
      changed_runs+=("$run")
      STATE_WATCH_SHOWN[$run]=1
    fi
  done
  if ((${#changed_runs[@]} > 0)); then
    report+=$(print_evidence full "${changed_runs[@]}")
  fi
  set_result "$1" "$report"
}
