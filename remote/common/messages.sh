# Lines between processes, over pipes that are open for both reading and writing and so never end.

# post FD WORD...
post() {
  printf '  %s\n' "${*:2}" >&"$1"
}

# next_message FD SECONDS: sets the array $message. A read that times out can swallow a byte, so the timed read
# only ever takes one of the two spaces that lead each line.
next_message() {
  read -r -t "$2" -N 1 -u "$1" _ && read -r -a message -u "$1"
}
