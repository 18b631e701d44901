# Reading the rest of a run's folder: logs, usage and results. A run that has been removed has none, which is no error.

op_logs() {
  local run=$1 task=$2
  cd "runs/$run" 2>/dev/null || return 0
  if [[ -n $task ]]; then
    on_files 2 wc -c tasks/"$task"/attempt.*/log* workers/*/attempt.*/log*
  else
    on_files 2 wc -c attempt.*/log* @(tasks|workers)/[0-9]*/attempt.*/log*
  fi 2>/dev/null
  return 0
}

op_tail() {
  local path=$1 lines=$2 size
  # A log that is not there yet is empty.
  {
    size=$(wc -c <"$path") || size=0
    send_text out "$size"$'\n'
    if ((size > 0 && lines > 0)); then
      send_output out print_last_lines "$path" "$size" "$lines"
    fi
  } 2>/dev/null
}

# print_last_lines PATH SIZE LINES: of the file's first SIZE bytes.
print_last_lines() {
  local path=$1 size=$2 lines=$3 window=65536 start
  # A progress bar can make one line of a whole log. So the search ends at a megabyte, or a kilobyte for each line.
  local largest_window=$((lines > 1024 ? lines * 1024 : 1048576))
  while true; do
    start=$((size > window ? size - window : 0))
    ((start > 0 && window < largest_window)) || break
    (($(read_range "$path" "$start" $((size - start)) | wc -l) <= lines)) || break
    window=$((window * 8 < largest_window ? window * 8 : largest_window))
  done
  read_range "$path" "$start" $((size - start)) | tail -n "$lines"
}

op_lines() {
  local run=$1 pattern files=()
  cd "runs/$run" 2>/dev/null || return 0
  for pattern in "${@:2}"; do
    # shellcheck disable=SC2206 # The patterns are sortie's own.
    files+=($pattern)
  done
  on_files 5 grep -saH -Dskip -e '' "${files[@]}"
  return 0
}

op_descriptions() {
  cd runs 2>/dev/null || return 0
  on_files 6 grep -saH -Dskip -e '' -- "$@"
  return 0
}

op_results() {
  local run=$1 files
  cd "runs/$run" 2>/dev/null || return 0
  # Patterns, so that the folders are listed and NFS looks again.
  on_files 4 grep -saH -Dskip '' ./@(workers)/*/attempt.*/@(results)
  files=(@(result.json) tasks/+([0-9])/result.json)
  ((${#files[@]} > 0)) || return 0
  # A job may have made its result a link, a folder or a named pipe.
  find -L . -maxdepth 3 \( -name work -o -name env -o -name 'setup*' -o -name 'task-*' \) -prune -o \
    -name result.json -type f \( -size +1024k -printf '#large %P\n' -o -exec grep -saH -e '' {} + \)
  return 0
}

op_ends() {
  local path
  for path; do
    [[ ! -f $path ]] || tail -c 8192 "$path" 2>/dev/null | tr -d '\0'
    printf '\0'
  done
}
