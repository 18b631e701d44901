# For stream operations: running a command whose three streams are attached to the client.

# The frames of output that may be on their way before the client gives credit for more.
FRAMES_AHEAD=32

# pipe_through COMMAND...
pipe_through() {
  pipe_with_input feed_input '' "$@"
}

# pipe_with_input FUNCTION ARGUMENT COMMAND...: the function's output is the command's input.
pipe_with_input() {
  local input_fd output_fd feeder
  printf "%0${FRAMES_AHEAD}d" 0 >&"$CTX_CREDIT_FD"
  # The feeder fails when the command stops reading, which is no error.
  exec {input_fd}< <("$1" "$2" 2>/dev/null)
  feeder=$!
  shift 2
  # The command's stderr goes to the inner pump, and its stdout, by way of output_fd, to the outer one.
  {
    {
      ("$@") <&"$input_fd" {STATE_WIRE_FD}>&- {output_fd}>&-
      echo $? >"$CTX_CALL_FILE.exit"
    } 2>&1 >&"$output_fd" | pump stderr
  } {output_fd}>&1 | pump stdout
  send_signal TERM "$feeder"
  if [[ -e $CTX_CALL_FILE.gap ]]; then
    fail cluster_error "The input was cut short, because $HOSTNAME has no room for it in $CTX_SESSION_DIR." \
      "Free some space there, and try again."
  fi
  send_text exit "$(<"$CTX_CALL_FILE.exit")"
}

# Prints the pieces that the client feeds to this call, until it tells `end`, or one could not be stored.
feed_input() {
  local piece
  while read -r -u "$CTX_TOLD_FD" piece && [[ $piece != end ]]; do
    if [[ $piece == lost ]]; then
      : >"$CTX_CALL_FILE.gap"
      return
    fi
    cat "$CTX_SESSION_DIR/fed.$piece"
    rm -f "$CTX_SESSION_DIR/fed.$piece"
    send_text fed
  done
}

# pump stdout|stderr: waits for a first byte without holding the write lock, then sends it with whatever else has come.
pump() {
  local byte
  while IFS= read -r -n 1 -d '' byte; do
    await_credit
    send_output "$1" print_available "$byte"
  done
}

await_credit() {
  read -r -n 1 -u "$CTX_CREDIT_FD" _
}

# print_available FIRST_BYTE: an empty one is NUL, which no variable can hold.
print_available() {
  if [[ -n $1 ]]; then
    printf %s "$1"
  else
    printf '\0'
  fi
  if read -r -t 0; then
    # dd complains when the pipe runs empty, which is how it ends.
    dd if=/dev/stdin iflag=nonblock bs=64k count=16 2>/dev/null
  fi
}
