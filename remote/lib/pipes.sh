# Messages between processes. Their pipes are open for both reading and writing, and so never end.

# What any pipe takes without a reader.
PIPE_BYTES=4096

# open_pipe &FD
# If a <(...) ends at once, bash 5.1 and later may miss that, and then wait for ever for a later command with the same
# process id. So this one stays until it is killed, and no long-lived shell runs <(...) in a loop.
open_pipe() {
  local opened
  if ! open_pipe_without_process opened; then
    exec {opened}<> <(exec sleep 9) && kill -KILL $!
  fi
  set_result "$1" "$opened"
}

# open_pipe_without_process &FD: from bash 5.1 on, a short here-string is a pipe. Fails in an older bash.
open_pipe_without_process() {
  local read_end both_ends=''
  ((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 501)) || return
  exec {read_end}<<<'' || return
  if [[ -p /proc/self/fd/$read_end ]] && read -r -u "$read_end" _; then
    exec {both_ends}<>"/proc/self/fd/$read_end"
  fi
  exec {read_end}<&-
  set_result "$1" "$both_ends"
  [[ -n $both_ends ]]
}

# open_items &FD ITEM...: a pipe from which the items can be read, each ended by NUL. They never touch a disk.
open_items() {
  local joined="${*:2}" write_end reading_end
  # In another locale, the length would not be in bytes.
  if [[ $LC_ALL == C ]] && ((${#joined} < PIPE_BYTES)) && open_pipe_without_process write_end; then
    printf '%s\0' "${@:2}" >&"$write_end"
    exec {reading_end}<"/proc/self/fd/$write_end" {write_end}>&-
  else
    exec {reading_end}< <(printf '%s\0' "${@:2}")
  fi
  set_result "$1" "$reading_end"
}

# pause_for SECONDS: like sleep, but without a process where bash allows that. Many tasks may be waiting at once.
pause_for() {
  local silent_fd
  if open_pipe_without_process silent_fd; then
    read -r -t "$1" -u "$silent_fd" _
    exec {silent_fd}<&-
  else
    sleep "$1"
  fi
}

# post FD WORD...
post() {
  printf '  %s\n' "${*:2}" >&"$1"
}

# next_message &WORDS FD SECONDS: fails if none comes in time.
# A read that times out can swallow a byte, so the timed read only takes one of the two spaces that start each line.
next_message() {
  read -r -t "$3" -N 1 -u "$2" _ && read -r -u "$2" -a "$1"
}

# has_message FD
has_message() {
  read -r -t 0 -u "$1"
}

# have_vanished FD PID...: the processes are gone, and no message of theirs is left to read.
# A signal can end a new process before it has set its traps or said a word.
have_vanished() {
  ! is_alive "${@:2}" && ! has_message "$1"
}
