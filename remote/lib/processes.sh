# Looking at processes through /proc. Any process may end at any moment, so errors about a missing one are dropped.

# is_alive PID...: at least one of them is.
is_alive() {
  kill -0 "$@" 2>/dev/null
}

# send_signal SIGNAL PID...: a negative id means a process group. Fails if nobody got the signal.
send_signal() {
  (($# > 1)) && kill -s "$1" -- "${@:2}" 2>/dev/null
}

# has_group_member GROUP STATE_PATTERN: one of the group's processes is in such a state, as `ps` writes it.
has_group_member() {
  [[ -n $1 ]] && is_alive -- "-$1" && grep -qsaE "\) $2 [0-9]+ $1 [^)]*\$" /proc/[0-9]*/stat
}

# wait_for_child PID: gives its exit status. A plain `wait` returns early when a trapped signal comes.
wait_for_child() {
  # Podman's driver waits with the user's variables. In POSIX mode, bash forgets a status once `wait` has given it.
  set +o posix
  while is_alive "$1"; do
    wait "$1"
  done
  # The child may have ended while a trap ran. bash remembers its status.
  wait "$1"
}

# find_descendants &PIDS PID: the process itself, then all below it.
find_descendants() {
  local found=("$2") at file children
  for ((at = 0; at < ${#found[@]}; at++)); do
    for file in /proc/"${found[at]}"/task/*/children; do
      children=()
      { read -ra children <"$file"; } 2>/dev/null
      found+=("${children[@]}")
    done
  done
  set_array "$1" "${found[@]}"
}

# read_process &NAME &PARENT &GROUP &TICKS PID: the CPU ticks include those of its ended children.
read_process() {
  local line fields in_parentheses
  { read -r line <"/proc/$5/stat"; } 2>/dev/null || return 1
  # shellcheck disable=SC2206 # Numbers only.
  fields=(${line##*) })
  in_parentheses=${line#*\(}
  set_result "$1" "${in_parentheses%) *}"
  set_result "$2" "${fields[1]}"
  set_result "$3" "${fields[2]}"
  set_result "$4" $((fields[11] + fields[12] + fields[13] + fields[14]))
}

# read_process_status &NUMBERS PID KEY...: values from /proc/PID/status, in the order of the keys.
# The file is read whole. If a process ends between two lines, bash gives the rest to the next `read` of any file.
read_process_status() {
  local text='' key pattern found=()
  read -r -d '' text 2>/dev/null <"/proc/$2/status"
  for key in "${@:3}"; do
    pattern=$'\n'"$key:[[:blank:]]*([0-9a-f]+)"
    [[ $text =~ $pattern ]] || return 1
    found+=("${BASH_REMATCH[1]}")
  done
  set_array "$1" "${found[@]}"
}
