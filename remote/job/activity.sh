# A rank's answer to the supervisor's question whether its node is busy (idle.sh).

# As of the last question: $SECONDS, and the hundredths of a second spent on a core and waiting for one.
declare -g STATE_ACTIVITY_AT STATE_ACTIVITY_RAN STATE_ACTIVITY_WAITED

# report_activity ASKED_AT: the first rank of a node answers for all of the job's processes there.
report_activity() {
  if ((CTX_LOCAL_RANK == 0)) && has_been_busy; then
    post 1 busy
  else
    post 1 quiet "$CTX_RANK" "$1"
  fi
}

# Whether the processes took, or waited for, more than a tenth of a core since the last question.
has_been_busy() {
  local total_ran total_waited ran waited seconds=$((SECONDS - ${STATE_ACTIVITY_AT:-0}))
  # In a process of its own, since this shell lives long: see open_pipe.
  read -r total_ran total_waited <<<"$(print_owned_times)"
  ran=$((total_ran - ${STATE_ACTIVITY_RAN:-0}))
  waited=$((total_waited - ${STATE_ACTIVITY_WAITED:-0}))
  STATE_ACTIVITY_AT=$SECONDS
  STATE_ACTIVITY_RAN=$total_ran
  STATE_ACTIVITY_WAITED=$total_waited

  # Less than before means that a process has ended, after work of unknown size.
  ((ran >= 0)) || return 0
  ((waited >= 0)) || waited=0
  ((ran + waited > 10 * (seconds > 0 ? seconds : 1)))
}

print_owned_times() {
  local owned pid ticks nanoseconds total_ticks=0 total_nanoseconds=0
  find_owned owned
  for pid in "${owned[@]%%:*}"; do
    if read_process _ _ _ ticks "$pid"; then
      ((total_ticks += ticks))
    fi
    # It may have ended, and some kernels have no such file.
    if read -r _ nanoseconds _ 2>/dev/null <"/proc/$pid/schedstat"; then
      ((total_nanoseconds += nanoseconds))
    fi
  done
  echo "$total_ticks $((total_nanoseconds / 10000000))"
}
