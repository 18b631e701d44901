# Frames to the client: `BOUNDARY CALL KIND` on a line, the payload, and `BOUNDARY` with a newline.
# Only the holder of the write lock may write, so a frame of any size stays in one piece. The lock is a byte in a pipe.

# From this size on, text that repeats itself is worth a gzip. The KIND of such a frame is followed by ` gzip`.
COMPRESS_BYTES=2048

declare -g STATE_WIRE_FD STATE_BOUNDARY STATE_WRITE_LOCK_FD STATE_HOLDS_WRITE_LOCK

open_frames() {
  local uuid=''
  open_pipe STATE_WRITE_LOCK_FD
  exec {STATE_WIRE_FD}>&1
  printf 1 >&"$STATE_WRITE_LOCK_FD"
  STATE_HOLDS_WRITE_LOCK=0
  trap : PIPE
  # The session's name cannot be the boundary. Others can read it in a command line, and plant it in a file that the
  # user prints. Where /proc gives no uuid, $RANDOM has to do.
  read -r uuid 2>/dev/null </proc/sys/kernel/random/uuid
  uuid=${uuid:-$((RANDOM << 45 | RANDOM << 30 | RANDOM << 15 | RANDOM))}
  # 80 random bits, since every frame carries it twice.
  STATE_BOUNDARY="~${uuid:0:8}${uuid: -12}|"
  printf '%s| 0 boundary\n%s%s|\n' "$CTX_SESSION" "$STATE_BOUNDARY" "$CTX_SESSION"
}

# send_text KIND [TEXT]
send_text() {
  send_output "$1" printf %s "${2-}"
}

# send_output KIND COMMAND...: the command's output is the frame. It must not wait for anything but the client.
send_output() {
  local status
  # PIPE follows TERM when bash reports the command's death to a reader that has died with it.
  trap 'trap "" TERM PIPE; end_frame; exit 143' TERM PIPE
  # No time limit: bash fails a read that ends after its limit, even if it has taken the byte.
  read -r -n 1 -u "$STATE_WRITE_LOCK_FD" STATE_HOLDS_WRITE_LOCK || exit
  printf '%s %s %s\n' "$STATE_BOUNDARY" "$CTX_CALL" "$1" >&"$STATE_WIRE_FD"
  "${@:2}" >&"$STATE_WIRE_FD"
  status=$?
  end_frame
  return "$status"
}

# print_compressed COMMAND...
print_compressed() {
  "$@" | gzip -1
}

end_frame() {
  ((STATE_HOLDS_WRITE_LOCK)) || return 0
  printf '%s\n' "$STATE_BOUNDARY" >&"$STATE_WIRE_FD"
  # One command both returns the lock and notes that, so that a signal cannot come between the two.
  printf '%.*s' $((STATE_HOLDS_WRITE_LOCK--)) 1 >&"$STATE_WRITE_LOCK_FD"
}

# Lets the processes that still wait for the lock finish, after its holder may have been killed.
replace_write_lock() {
  read -r -t 1 -n 1 -u "$STATE_WRITE_LOCK_FD" _
  printf 1 >&"$STATE_WRITE_LOCK_FD"
}
