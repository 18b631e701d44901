# How far Slurm's signals go depends on the site:
#   proctrack/cgroup     only to a step's first process, which is this program, unless SignalChildrenProcesses is set
#   proctrack/pgid       to its process group
#   proctrack/linuxproc  to all its descendants
# A signal that did not reach the user's program must be passed on. One that did must not: a second breaks a clean-up.
# The canary is a process that stands where the user's program does, and dies of what reaches it.

declare -g STATE_CANARY_PID

# start_canary SIGNAL...: call it under `set -m` if the program has a process group of its own.
start_canary() {
  local watched=$BASHPID
  (
    trap '' HUP INT QUIT USR1 USR2
    # exec turns a trap into the default action, and keeps the other signals ignored.
    trap : "$@"
    ulimit -c 0
    exec tail --pid "$watched" -f /dev/null
  ) </dev/null >/dev/null 2>&1 &
  STATE_CANARY_PID=$!
  disown "$STATE_CANARY_PID"
}

# Whether the signal that has just come has reached the user's processes too. Slurm signals one process after another.
signal_has_spread() {
  local tries
  # bash would report a sleep that the same signal has killed.
  for ((tries = 0; tries < 4; tries++)); do
    is_canary_unharmed || return 0
    sleep 0.05
  done 2>/dev/null
  ! is_canary_unharmed
}

# A process that is starved of CPU time lives on for a while, with the signal pending.
is_canary_unharmed() {
  local masks
  if read_process_status masks "$STATE_CANARY_PID" ShdPnd && [[ ${masks[0]} == +(0) ]]; then
    return 0
  fi
  # Its id may soon be another process's.
  STATE_CANARY_PID=none
  return 1
}

dismiss_canary() {
  if is_canary_unharmed; then
    send_signal KILL "$STATE_CANARY_PID"
  fi
}
