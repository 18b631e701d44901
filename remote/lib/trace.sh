# The trace that SORTIE_DEBUG asks for. Users attach it to bug reports, so it must hold no secret. That rules out
# `set -x`: each line is written on purpose, from ids, paths in the store, outcomes and exit codes alone.

declare -g STATE_TRACE_FILE

# start_trace FILE
start_trace() {
  STATE_TRACE_FILE=$1
  trace "program ${CTX_PROGRAM##*/}, bash $BASH_VERSION, host $HOSTNAME"
}

# trace WORD...: one line, with the time, the process and the calling function. It never fails.
trace() {
  [[ -n $STATE_TRACE_FILE ]] || return 0
  # bash before 5.0 has no EPOCHREALTIME.
  local fraction=${EPOCHREALTIME:-0.000}
  fraction=${fraction#*[.,]}
  # A full disk must not add errors to the user's log.
  printf '%(%FT%T)T.%.3s [%s] %s: %s\n' -1 "$fraction" "$BASHPID" "${FUNCNAME[1]}" "$*" \
    2>/dev/null >>"$STATE_TRACE_FILE"
  return 0
}
