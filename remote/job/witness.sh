# How far Slurm's signals go depends on the site. With proctrack/cgroup they stop at a step's first process, which is
# this program, unless SignalChildrenProcesses is set; with pgid at its process group; with linuxproc they reach all
# its descendants. A witness stands where the user's program does, and dies of what reaches it. What does not must be
# passed on, and what does must not, since a second signal breaks a clean-up.

# start_witness SIGNAL...: under `set -m` if the program has a process group of its own.
start_witness() {
  local watched=$BASHPID
  (
    trap '' HUP INT QUIT USR1 USR2
    trap : "$@"
    ulimit -c 0
    exec tail --pid "$watched" -f /dev/null
  ) </dev/null >/dev/null 2>&1 &
  witness=$!
  disown $witness
}

# Whether the signal that has just come reached the user's processes too. Slurm signals one process after another.
signal_has_spread() {
  local tries
  for ((tries = 0; tries < 4; tries++)); do
    witness_is_unharmed || return 0
    sleep 0.05
  done 2>/dev/null
  ! witness_is_unharmed
}

# A process that is starved of time lives on for a while with the signal pending.
witness_is_unharmed() {
  read_status "$witness" ShdPnd && [[ ${status_numbers[0]} == +(0) ]] && return
  witness=none
  return 1
}

dismiss_witness() {
  ! witness_is_unharmed || kill -KILL "$witness" 2>/dev/null
}
