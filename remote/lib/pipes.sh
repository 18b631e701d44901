# Messages between processes. Their pipes are open for both reading and writing, and so never end.

# open_pipe &FD
# If a <(...) ends at once, bash 5.1 and later may miss that, and then wait for ever for a later command with the same
# process id. So this one stays until it is killed, and no long-lived shell runs <(...) in a loop.
open_pipe() {
  local opened
  exec {opened}<> <(exec sleep 9) && kill -KILL $!
  set_result "$1" "$opened"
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
