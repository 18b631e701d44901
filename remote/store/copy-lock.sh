# The lock on a working copy, for commands that bring edits to several nodes at once.
# Its holder keeps counting in a file, so that the lock of one that was killed can be taken.

LOCK_SILENCE_SECONDS=10

# store_lock_copy UNIT_DIR WAITED_FILE: the lock is held until this process ends. The file is made if it had to wait.
store_lock_copy() {
  local unit_dir=$1 waited_file=$2 lock=$1/syncing holder=$BASHPID
  local beat last_beat='' heard_at=$SECONDS failures=0 release_fd note_at=$((SECONDS + 2 * LOCK_SILENCE_SECONDS))
  while true; do
    # A signal between taking the lock and arranging its release would cost the next command the whole wait.
    trap '' INT TERM HUP
    # Finding it locked is no error.
    if mkdir "$lock" 2>/dev/null; then
      break
    fi
    trap - INT TERM HUP
    [[ -d $lock ]] || relist "$unit_dir"
    if [[ ! -d $lock ]] && ((++failures >= 20)); then
      # Nobody holds it, so something else is wrong. This shows what.
      mkdir "$lock" || return
      break
    fi

    : >"$waited_file"
    # The holder may not have counted yet.
    beat=$(cat "$lock/beat" 2>/dev/null)
    if [[ $beat != "$last_beat" ]]; then
      last_beat=$beat
      heard_at=$SECONDS
    fi
    if ((SECONDS - heard_at > LOCK_SILENCE_SECONDS)); then
      trace "breaking the lock on ${unit_dir##*/}"
      rm -rf "$lock" && heard_at=$SECONDS
    fi
    if ((note_at > 0 && SECONDS >= note_at)); then
      echo "sortie: waiting for another command, which is still syncing this copy of the project." >&2
      note_at=0
    fi
    sleep 0.05
  done

  open_pipe release_fd
  count_until_released "$holder" "$release_fd" "$lock/beat" >/dev/null 2>&1 &
  on_exit release_copy_lock "$lock" "$release_fd"
  trap - INT TERM HUP
}

# count_until_released HOLDER_PID RELEASE_FD FILE
count_until_released() {
  local count=0
  while ! read -r -t 1 -u "$2" _ && is_alive "$1"; do
    echo "$1.$((++count))" >"$3"
  done
}

# release_copy_lock LOCK RELEASE_FD
release_copy_lock() {
  trap '' INT TERM HUP
  echo >&"$2"
  rm -rf "$1"
}
