# The times of the files in a working copy. Sites purge scratch by age, so a file may not keep an old time from the
# laptop. Tools like make compare times, so their order must stay. All times come from the file system's own clock.

# A file that is younger keeps its time.
RECENT_MINUTES=10
# Each time costs a process. Beyond this many, files of neighbouring times share one.
EXACT_TIMES=500

# move_times_to_present UNIT_DIR FOLDER CLOCK_FILE: gives the listed files, on stdin, times just before that of the file.
move_times_to_present() {
  local list=$1/shipped.times now latest entry time last_time='' new_time='' rank=0 next_rank=0 group=()
  now=$(exec stat -c %Y "$3") || return
  sort_by_time -r >"$list" || return
  latest=$((now - 1))
  while IFS= read -r -d '' entry; do
    time=${entry%%/*}
    if [[ $time != "$last_time" ]] && ((++rank >= next_rank)); then
      on_files 4 touch -ch -d "@$new_time" "${group[@]}" || return
      group=()
      if ((time <= latest && time > now - RECENT_MINUTES * 60)); then
        new_time=
        latest=$((time - 1))
      else
        new_time=$((latest--))
        ((rank < EXACT_TIMES)) || next_rank=$((rank + rank / 100))
      fi
    fi
    last_time=$time
    [[ -z $new_time ]] || group+=("$2/${entry#*/}")
  done <"$list"
  on_files 4 touch -ch -d "@$new_time" "${group[@]}" && rm -f "$list"
}

# date_as_new FOLDER: makes the listed files, on stdin, newer than whatever was built from their earlier versions.
date_as_new() {
  local entry time last_time='' rank=0 first='' group=()
  while IFS= read -r -d '' entry; do
    time=${entry%%/*}
    if [[ -n $first && $time != "$last_time" ]] && ((rank < EXACT_TIMES)); then
      touch_after "$first" $((rank++)) "${group[@]}" || return
      group=()
    fi
    last_time=$time
    group+=("$1/${entry#*/}")
    first=${first:-${group[0]}}
  done < <(sort_by_time)
  touch_after "$first" "$rank" "${group[@]}"
}

# touch_after FIRST_FILE RANK FILE...: rank 0 is the present, and each later one is a microsecond after that.
touch_after() {
  local delay
  if (($2 == 0)); then
    on_files 2 touch -ch "${@:3}"
  else
    printf -v delay '+0.%06d seconds' "$2"
    on_files 6 touch -ch -r "$1" -d "$delay" "${@:3}"
  fi
}

# sort_by_time [-r]: turns the entries on stdin into SECONDS/PATH, oldest first.
sort_by_time() {
  sed -z 's|^[0-9]*:\([-0-9]*\)[^/]*|\1|' | sort -z -n "$@"
}

# forget_bytecode FOLDER PATH...: Python takes a source for unchanged if its size and its whole second are the same.
forget_bytecode() {
  local path compiled=()
  for path in "${@:2}"; do
    [[ $path == *.py ]] || continue
    path=$1/${path%.py}
    compiled+=("${path%/*}/__pycache__/${path##*/}".*.pyc)
  done
  on_files 2 rm -f "${compiled[@]}"
}
