# What has changed in the files of the watched runs. Of a file that only grows, the client gets each byte once.
# It gets these records, which src/state/watched-runs.ts reads. PATH starts with the run's id.
#   fresh RUN                     forget the run's files, which all follow
#   more PATH\nBYTES              what was appended. The last line may be unfinished
#   file PATH\nTEXT               a small file, whole. It is empty if it is gone
#   lines\nLINES                  lines of a report, for files that `file` has just emptied
#   log SIZE PATH\nBYTES          a log has grown. The bytes, if any, are its last
#   run RUN TIME live|ended|gone  ends each run that has changed

# With fewer bytes, reading a file from its start in bash is quicker than starting a process that can seek.
SEEK_BYTES=16384
# So little of a task's log is sent at once, since asking for it would cost more.
SHORT_OUTPUT_BYTES=256

# The records for the next frame.
declare -ga STATE_WATCH_RECORDS
# By run: how often it has been sent afresh. The next two are by EPOCH/PATH, so a new epoch forgets a run's files.
declare -gA STATE_WATCH_EPOCHS
declare -gA STATE_WATCH_SIZES STATE_WATCH_TEXTS
declare -gA STATE_WATCH_LOG_SIZES
# A follower of logs has just come, and reads what they hold so far by itself.
declare -g STATE_WATCH_HAS_NEW_READER
# By run: how many of its files the last look found.
declare -gA STATE_WATCH_FILE_COUNTS
# The runs that the next frame reports on, each with `live`, `ended` or `gone` once that is known.
declare -gA STATE_WATCH_CHANGED
# The runs of which a file gave fewer bytes than its size.
declare -gA STATE_WATCH_UNSURE
# What wc printed at the last look. While it stays the same, nothing has changed.
declare -g STATE_WATCH_LAST_LOOK
# Whether the last change was in a sweep, and how many bytes of records there are.
declare -g STATE_WATCH_SAW_TASKS STATE_WATCH_BYTES=0

# report_runs RUN...: the next look reports on them, whether or not they have changed.
report_runs() {
  local run
  for run; do
    STATE_WATCH_CHANGED[$run]=
  done
  STATE_WATCH_LAST_LOOK=stale
}

# A run that was dropped is not measured any more, so it must not be reported on.
keep_only_watched_runs() {
  local run
  local -A is_watched=()
  for run in "${STATE_WATCH_RUNS[@]}"; do
    is_watched[$run]=1
  done
  for run in "${!STATE_WATCH_CHANGED[@]}" "${!STATE_WATCH_UNSURE[@]}"; do
    [[ -n ${is_watched[$run]} ]] || forget_watched_run "$run"
  done
  STATE_WATCH_LAST_LOOK=stale
}

# forget_watched_run RUN: if it is added again, it seems to have lost files, and so is sent afresh.
forget_watched_run() {
  local run=$1
  unset 'STATE_WATCH_CHANGED[$run]' 'STATE_WATCH_UNSURE[$run]'
  STATE_WATCH_FILE_COUNTS[$run]=$((1 << 30))
}

# report_logs_again RUN: a new follower needs the size of every log, changed or not.
report_logs_again() {
  local path
  STATE_WATCH_HAS_NEW_READER=1
  for path in "${!STATE_WATCH_LOG_SIZES[@]}"; do
    [[ $path != "$1"/* ]] || unset 'STATE_WATCH_LOG_SIZES[$path]'
  done
}

# NFS can show a file's new size before its new bytes. So what was read short is read again later.
report_unsure_runs() {
  local run
  for run in "${!STATE_WATCH_UNSURE[@]}"; do
    send_afresh "$run"
  done
  STATE_WATCH_UNSURE=()
}

# send_afresh RUN
send_afresh() {
  local run=$1
  STATE_WATCH_EPOCHS[$run]=$((${STATE_WATCH_EPOCHS[$run]:-0} + 1))
  STATE_WATCH_FILE_COUNTS[$run]=0
  add_watch_record "fresh $run"
  report_runs "$run"
}

# add_watch_record TEXT
add_watch_record() {
  STATE_WATCH_RECORDS+=("$1")
}

send_watch_records() {
  ((${#STATE_WATCH_RECORDS[@]} > 0)) || return 0
  local IFS=''
  local joined="${STATE_WATCH_RECORDS[*]}"
  if ((${#joined} > COMPRESS_BYTES)); then
    send_output 'evidence gzip' print_compressed printf '%s\0' "${STATE_WATCH_RECORDS[@]}" || exit
  else
    send_output evidence printf '%s\0' "${STATE_WATCH_RECORDS[@]}"
  fi
  STATE_WATCH_RECORDS=()
}

# look_at_files &HAS_CHANGED &FILE_COUNT [refresh]
look_at_files() {
  local sizes run now
  set_result "$1" ''
  measure_watched_files sizes "$2" "$3"
  [[ $sizes != "$STATE_WATCH_LAST_LOOK" ]] || return 0
  set_result "$1" 1
  STATE_WATCH_SAW_TASKS=
  while true; do
    STATE_WATCH_LAST_LOOK=$sizes
    note_new_sizes "$sizes"
    note_run_states
    [[ $STATE_WATCH_LAST_LOOK == stale ]] || break
    measure_watched_files sizes "$2"
  done

  current_time now
  for run in "${!STATE_WATCH_CHANGED[@]}"; do
    note_small_files "$run"
    add_watch_record "run $run $now ${STATE_WATCH_CHANGED[$run]}"
  done
  STATE_WATCH_CHANGED=()
  STATE_WATCH_HAS_NEW_READER=
}

# measure_watched_files &WC_OUTPUT &FILE_COUNT [refresh]
measure_watched_files() {
  local run files=() measured
  for run in "${STATE_WATCH_RUNS[@]}"; do
    if [[ -d runs/$run/tasks ]]; then
      # Slurm's messages come last, so that they are never older than the events.
      files+=(runs/"$run"/@(round.*|queued.*|journal|held.*|feeding.*|children.*) runs/"$run"/tasks/+([0-9])/events runs/"$run"/slurm.*.out)
    else
      files+=(runs/"$run"/@(round.*|queued.*|journal|events|held.*|feeding.*|children.*|slurm.*.out))
    fi
    if [[ ${STATE_WATCH_WANTED[$run]} == logs ]]; then
      files+=(runs/"$run"/attempt.*/log* runs/"$run"/tasks/+([0-9])/attempt.*/log*)
    fi
    [[ -d runs/$run/workers ]] || continue
    # Ledgers come last: they say whose the bytes of a slot's log are, and that a worker which has ended has no more.
    [[ ${STATE_WATCH_WANTED[$run]} != logs ]] || files+=(runs/"$run"/workers/*/attempt.*/log*)
    files+=(runs/"$run"/workers/*/@(events) runs/"$run"/workers/*/attempt.*/@(ledger))
  done
  set_result "$2" ${#files[@]}
  if [[ -n ${3-} ]] && ((${#files[@]} <= 200)); then
    refresh_files "${files[@]}"
  fi

  # wc opens each file, which makes NFS ask the server. stat would answer from its cache. A file may be gone by then.
  if ((${#files[@]} > 2000 || ${#files[@]} == 0)); then
    measured=$(on_files 2 wc -c "${files[@]}")
  else
    # This is the loop's usual cost, and `exec` saves a process.
    measured=$(exec wc -c "${files[@]}")
  fi 2>/dev/null
  set_result "$1" "$measured"
}

# note_new_sizes WC_OUTPUT: any file that is not named here is taken for one that only grows.
note_new_sizes() {
  local size path run key sent slurm_outputs=()
  local -A kept_counts=() counts=()
  while read -r size path; do
    [[ $path == runs/* ]] || continue
    path=${path#runs/}
    if [[ $path == */attempt.*/log* ]]; then
      note_log_size "$path" "$size"
      continue
    fi
    run=${path%%/*}
    key=${STATE_WATCH_EPOCHS[$run]}/$path
    sent=${STATE_WATCH_SIZES[$key]}
    # Most of these stay empty, and go away with their task.
    if [[ $path == "$run"/slurm.*.out ]]; then
      ((size != ${sent:-0})) || continue
      slurm_outputs+=("$path")
    else
      counts[$run]=$((${counts[$run]:-0} + 1))
      if [[ -n $sent ]] && ((size >= sent)); then
        kept_counts[$run]=$((${kept_counts[$run]:-0} + 1))
      fi
      [[ $size != "$sent" ]] || continue
      [[ $path == "$run"/@(round|queued|held|feeding).* ]] || note_growth "$path" "${sent:-0}" "$size"
    fi
    STATE_WATCH_SIZES[$key]=$size
    STATE_WATCH_CHANGED[$run]=${STATE_WATCH_CHANGED[$run]}
  done <<<"$1"
  note_slurm_messages "${slurm_outputs[@]}"

  for run in "${STATE_WATCH_RUNS[@]}"; do
    # A file has gone or shrunk.
    if ((${kept_counts[$run]:-0} < ${STATE_WATCH_FILE_COUNTS[$run]:-0})); then
      send_afresh "$run"
    else
      STATE_WATCH_FILE_COUNTS[$run]=${counts[$run]:-0}
    fi
  done
}

# note_log_size PATH SIZE
note_log_size() {
  local path=$1 size=$2 sent=${STATE_WATCH_LOG_SIZES[$1]:-0} text=''
  ((size != sent)) || return 0
  STATE_WATCH_LOG_SIZES[$path]=$size
  if [[ $path == */@(tasks|workers)/* ]]; then
    STATE_WATCH_SAW_TASKS=1
    if [[ -z $STATE_WATCH_HAS_NEW_READER ]] && ((size > sent && size - sent <= SHORT_OUTPUT_BYTES)); then
      read_small_file text "runs/$path" "$sent" "$size"
    fi
  fi
  add_watch_record "log $size $path"$'\n'"$text"
}

# read_small_file &BYTES FILE FROM TO: without a process. Fails for a large file, a short one, and one with a NUL.
read_small_file() {
  local whole
  [[ $4 -le $SEEK_BYTES && -f $2 ]] || return
  # It may be gone by now.
  IFS= read -r -d '' -n "$4" whole 2>/dev/null <"$2" || return
  ((${#whole} == $4)) || return
  set_result "$1" "${whole:$3}"
}

# note_growth PATH SENT_BYTES SIZE
note_growth() {
  local path=$1 sent=$2 size=$3 text=''
  ((size > sent)) || return 0
  [[ $path != */@(tasks|workers)/* ]] || STATE_WATCH_SAW_TASKS=1
  # The file may be gone by now. bash complains of the NUL bytes that it drops.
  if ! read_small_file text "runs/$path" "$sent" "$size" && [[ -f runs/$path ]]; then
    # The dot keeps the last newline.
    text=$(
      read_range "runs/$path" "$sent" $((size - sent))
      echo .
    )
    text=${text:0:${#text}-1}
  fi 2>/dev/null
  ((${#text} == size - sent)) || STATE_WATCH_UNSURE[${path%%/*}]=1
  ((STATE_WATCH_BYTES += size - sent))
  add_watch_record "more $path"$'\n'"$text"
}

# note_slurm_messages PATH...
note_slurm_messages() {
  local path
  (($# > 0)) || return 0
  for path; do
    add_watch_record "file $path"
  done
  add_watch_record "lines"$'\n'"$(cd runs && print_slurm_messages "$@")"
}

# A run is taken off the live list once its files are complete. So the files are measured again after that has been seen.
note_run_states() {
  local run
  for run in "${!STATE_WATCH_CHANGED[@]}"; do
    [[ -z ${STATE_WATCH_CHANGED[$run]} ]] || continue
    if [[ ! -e runs/$run/round.1 ]] && ! is_run_folder "runs/$run"; then
      STATE_WATCH_CHANGED[$run]=gone
    elif [[ -e live/$run ]]; then
      STATE_WATCH_CHANGED[$run]=live
      # It may have submitted a job between the look at its children and that at its events.
      ! store_has_children "$run" || STATE_WATCH_LAST_LOOK=stale
    else
      STATE_WATCH_CHANGED[$run]=ended
      STATE_WATCH_LAST_LOOK=stale
    fi
  done
}

# note_small_files RUN: these may be replaced by others of the same size, so their texts are compared.
note_small_files() {
  local run=$1 file key text
  for file in runs/"$run"/@(round|queued|held|feeding).* runs/"$run"/{run.json,summary,directory}; do
    text=
    # It may be gone by now.
    [[ ! -f $file ]] || IFS= read -r -d '' text 2>/dev/null <"$file"
    key=${STATE_WATCH_EPOCHS[$run]}/$file
    [[ $text != "${STATE_WATCH_TEXTS[$key]}" ]] || continue
    STATE_WATCH_TEXTS[$key]=$text
    add_watch_record "file ${file#runs/}"$'\n'"$text"
  done
}
