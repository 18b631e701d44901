# Frames to the client. Operations take turns by a token in a pipe, so a frame of any size stays in one piece.

open_wire() {
  open_pipe turn
  exec {wire}>&1
  printf 1 >&"$turn"
  has_turn=0 call=0
  trap : PIPE
  # The session's name is in a command line, where others can read it and plant it in a file that the user prints.
  read -r boundary 2>/dev/null </proc/sys/kernel/random/uuid
  boundary="~$boundary$RANDOM$RANDOM$RANDOM|"
  printf '%s| 0 boundary\n%s%s|\n' "$session" "$boundary" "$session"
}

# say KIND [TEXT]
say() {
  send "$1" printf %s "${2-}"
}

# send KIND COMMAND...: the command's output is the frame. It must not wait for anything but the client.
send() {
  local status
  # PIPE follows TERM when bash reports the command's death to a reader that has died with it.
  trap 'trap "" TERM PIPE; end_frame; exit 143' TERM PIPE
  # No time limit: bash fails a read that ends after its limit even when it has taken the token.
  read -r -n 1 -u "$turn" has_turn || exit
  printf '%s %s %s\n' "$boundary" "$call" "$1" >&"$wire"
  "${@:2}" >&"$wire"
  status=$?
  end_frame
  return $status
}

end_frame() {
  ((has_turn)) || return 0
  printf '%s\n' "$boundary" >&"$wire"
  # One command both returns the token and notes that, so that a signal cannot come between the two.
  printf '%.*s' $((has_turn--)) 1 >&"$turn"
}

# Lets those who still wait for a turn finish, after its holder may have been killed.
replace_lost_turn() {
  read -r -t 1 -n 1 -u "$turn" _
  printf 1 >&"$turn"
}

# pipe_through COMMAND...: runs it with its three streams attached to the client. Only for stream_* operations.
pipe_through() {
  pipe_with feed_input "$@"
}

# pipe_with FEEDER COMMAND...: the feeder's output is the command's input.
pipe_with() {
  local input feeder
  printf 1%.0s {1..32} >&"$credit"
  exec {input}< <("$1" 2>/dev/null)
  feeder=$!
  shift
  { { ("$@") <&"$input" {wire}>&- {output}>&-; echo $? >"$tmp/$call.exit"; } 2>&1 >&"$output" | pump stderr; } {output}>&1 | pump stdout
  kill "$feeder" 2>/dev/null
  say exit "$(<"$tmp/$call.exit")"
}

feed_input() {
  local piece
  while read -r -u "$told" piece && [[ $piece != end ]]; do
    cat "$tmp/fed.$piece"
    rm -f "$tmp/fed.$piece"
    say fed
  done
}

# Waits for a first byte without holding the wire, then sends it with whatever else has come.
pump() {
  local byte
  while IFS= read -r -n 1 -d '' byte; do
    read -r -n 1 -u "$credit" _
    send "$1" drain "$byte"
  done
}

drain() {
  if [[ -n $1 ]]; then printf %s "$1"; else printf '\0'; fi
  ! read -r -t 0 || dd if=/dev/stdin iflag=nonblock bs=64k count=16 2>/dev/null
}
