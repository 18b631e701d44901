# How an operation tells the client how it went. The build checks the codes and outcomes against src/.

# fail CODE MESSAGE [HINT]: ends the operation with an error that the client shows as it is.
fail() {
  trace "$1"
  printf '\n!%s\t%s\t%s\n' "$1" "${2//[$'\t\n']/ }" "${3-}" >&2
  exit 1
}

# reply_outcome OUTCOME [WORD...]: the first line of the reply.
reply_outcome() {
  trace "$*"
  printf '%s\n' "$*"
}
