# Lines between processes, over pipes that are open for both reading and writing and so never end.

# open_pipe VARIABLE. Where a <(...) ends at once, bash 5.1 and later may miss that, and then wait for ever for a
# later command with the same process id. So this one stays until it is killed, and no shell that lives long
# runs <(...) in a loop.
open_pipe() {
  local _pipe
  exec {_pipe}<> <(exec sleep 9) && kill -KILL $!
  printf -v "$1" %s "$_pipe"
}

# post FD WORD...
post() {
  printf '  %s\n' "${*:2}" >&"$1"
}

# have_vanished FD PID...: they are gone, and nothing of theirs is left to read. A signal can end a new process
# before it has set its traps or said a word.
have_vanished() {
  ! kill -0 "${@:2}" 2>/dev/null && ! read -r -t 0 -u "$1"
}

# next_message FD SECONDS: sets the array $message. A read that times out can swallow a byte, so the timed read
# only ever takes one of the two spaces that lead each line.
next_message() {
  read -r -t "$2" -N 1 -u "$1" _ && read -r -a message -u "$1"
}
