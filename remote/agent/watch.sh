# Following runs. The client tells `add ID [logs]` and `drop ID`, where ID is a run's, or the number of an external job.
# It gets what is new in their files (watch-files.sh), and a record `queue` with the changes in each new listing.

# By run: `state`, or `logs` if the client follows those too.
declare -gA STATE_WATCH_WANTED
# Those runs and the runs that they depend on, and the external jobs.
declare -ga STATE_WATCH_RUNS STATE_WATCH_JOBS
# The listing that the client has, whether it was late, and when this session last asked Slurm for itself.
declare -g STATE_WATCH_SERIAL STATE_WATCH_LATE STATE_WATCH_ASKED_AT
# The runs and jobs that that listing is about.
declare -g STATE_WATCH_SCOPE
# Which of two files holds it.
declare -g STATE_WATCH_LISTING_FILE=0
declare -g STATE_WATCH_HAD_LIVE

stream_watch() {
  local message has_listing has_changed file_count pause pause_ms=0 quiet_ms=0
  STATE_WATCH_SERIAL=-1
  STATE_WATCH_ASKED_AT=0
  on_exit rm -f "$CTX_CALL_FILE".listing.{0,1}
  while true; do
    # The last digit keeps the time above zero, where `read` would only peek.
    printf -v pause '%d.%02d1' $((pause_ms / 1000)) $((pause_ms % 1000 / 10))
    if next_message message "$CTX_TOLD_FD" "$pause"; then
      update_wanted "${message[@]}"
      while has_message "$CTX_TOLD_FD" && next_message message "$CTX_TOLD_FD" 1; do
        update_wanted "${message[@]}"
      done
      choose_watched
    fi
    # The store may have been made since.
    [[ $PWD == "$CTX_STORE" ]] || cd "$CTX_STORE" 2>/dev/null || true

    # The files are read after the listing, and so are never older than it.
    look_at_listing has_listing
    [[ -z $has_listing ]] || report_unsure_runs
    look_at_files has_changed file_count "${has_listing:+refresh}"
    send_watch_records

    [[ -z $has_changed ]] || quiet_ms=0
    choose_pause pause_ms "$quiet_ms" "$file_count"
    ((quiet_ms += pause_ms))
  done
}

# update_wanted add|drop ID [logs]
update_wanted() {
  local run=$2
  if [[ $1 == drop ]]; then
    unset 'STATE_WATCH_WANTED[$run]'
    return
  fi
  STATE_WATCH_WANTED[$run]=${3:-state}
  if [[ $run == +([0-9]) ]]; then
    # Its follower waits for a listing.
    STATE_WATCH_SCOPE=
    return
  fi
  report_runs "$run"
  [[ ${3-} != logs ]] || report_logs_again "$run"
}

choose_watched() {
  local id runs=()
  STATE_WATCH_JOBS=()
  for id in "${!STATE_WATCH_WANTED[@]}"; do
    if [[ $id == +([0-9]) ]]; then
      STATE_WATCH_JOBS+=("$id")
    else
      runs+=("$id")
    fi
  done
  store_with_related STATE_WATCH_RUNS "${runs[@]}"
  keep_only_watched_runs
  for id in "${STATE_WATCH_RUNS[@]}"; do
    [[ -n ${STATE_WATCH_EPOCHS[$id]} ]] || send_afresh "$id"
  done
  [[ $STATE_WATCH_SCOPE == "${STATE_WATCH_RUNS[*]} ${STATE_WATCH_JOBS[*]}" ]] || STATE_WATCH_SCOPE=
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
  # Each frame costs bytes, and the client some time for each task. So a sweep's changes are gathered.
  if [[ -n $STATE_WATCH_SAW_TASKS ]] && ((chosen < 200)); then
    chosen=200
  fi
  ((chosen += STATE_WATCH_BYTES < 20000000 ? STATE_WATCH_BYTES / 20000 : 1000))
  set_result "$1" $((chosen < 8000 ? chosen : 8000))
}

# look_at_listing &HAS_LISTING: whether there is a new one for the client.
look_at_listing() {
  local serial age late=''
  set_result "$1" ''
  needs_listings || return 0
  if is_listing_fresh serial; then
    STATE_WATCH_ASKED_AT=0
  elif ((STATE_WATCH_SERIAL < 0)) || ! renew_listing age "$serial"; then
    await_own_listing "$1"
    return
  elif ((age >= LISTING_LATE_SECONDS)); then
    late=late
  elif [[ -z $STATE_WATCH_SCOPE && $serial == "$STATE_WATCH_SERIAL" ]]; then
    # The next one is on its way.
    return
  fi
  if [[ $serial != "$STATE_WATCH_SERIAL" || $late != "$STATE_WATCH_LATE" || -z $STATE_WATCH_SCOPE ]]; then
    note_listing print_stored_listing "$late"
    set_result "$1" 1
    STATE_WATCH_SERIAL=$serial
    STATE_WATCH_LATE=$late
  fi
}

# Slurm is asked only while a watched run is live.
needs_listings() {
  local run
  ((${#STATE_WATCH_JOBS[@]} == 0)) || return 0
  for run in "${STATE_WATCH_RUNS[@]}"; do
    if [[ -d runs/$run ]] && ! store_has_ended "$run"; then
      STATE_WATCH_HAD_LIVE=1
      return 0
    fi
  done
  # The listings stop here, so a client that still takes a run for live must hear of it.
  if [[ -n $STATE_WATCH_HAD_LIVE ]]; then
    report_unsure_runs
    report_runs "${STATE_WATCH_RUNS[@]}"
    STATE_WATCH_HAD_LIVE=
  fi
  return 1
}

# await_own_listing &HAS_LISTING: for the first listing, and where there is no store to share one in.
# Each session then asks for itself, just as rarely.
await_own_listing() {
  local now
  current_time now
  if [[ -z $STATE_WATCH_SCOPE ]] || ((STATE_WATCH_SERIAL < 0 || now - STATE_WATCH_ASKED_AT > LISTING_SECONDS)); then
    note_listing print_listing
    set_result "$1" 1
    STATE_WATCH_ASKED_AT=$now
  fi
  is_listing_fresh STATE_WATCH_SERIAL
}

# note_listing COMMAND...: the command prints the listing, and is given its scope.
note_listing() {
  local old=$CTX_CALL_FILE.listing.$STATE_WATCH_LISTING_FILE new=$CTX_CALL_FILE.listing.$((!STATE_WATCH_LISTING_FILE))
  local listing difference
  STATE_WATCH_SCOPE="${STATE_WATCH_RUNS[*]} ${STATE_WATCH_JOBS[*]}"
  listing=$("$@" "${STATE_WATCH_RUNS[@]}" "${STATE_WATCH_JOBS[@]}")
  # Without room for the file, the client gets all of it.
  if printf '%s\n' "$listing" 2>/dev/null >"$new" && difference=$(print_difference "$old" "$new"); then
    STATE_WATCH_LISTING_FILE=$((!STATE_WATCH_LISTING_FILE))
  else
    difference=whole$'\n'$listing
    rm -f "$old"
  fi
  add_watch_record "queue"$'\n'"$difference"
}
