# An allocation ends itself when nobody uses it. The supervisor asks every rank whether its node is busy, and only
# answers to a question from after the limit release the nodes: a slow node must not pass for an idle one.

# A node that hangs must not hold the others until the time limit.
ANSWER_SECONDS=60

start_idle_clock() {
  last_use=$SECONDS last_beat='' asked_at=$SECONDS checked_at=$SECONDS quiet_at=()
}

release_if_idle() {
  local beat='' limit=${plan[idle]} interval=$((plan[idle] > 120 ? 30 : plan[idle] / 4 + 1)) moment=$SECONDS
  # Nobody can use a job while Slurm has it suspended.
  ((moment - checked_at <= interval)) || ((last_use += moment - checked_at))
  checked_at=$moment
  # Commands, shells and forwards keep changing this file.
  [[ ! -e $run/in-use ]] || read -r beat <"$run/in-use"
  if ((inside > 0 || last_use > moment)) || [[ $beat != "$last_beat" ]]; then last_use=$moment last_beat=$beat; fi
  if ((moment - asked_at >= interval)); then
    asked_at=$moment
    tell_roles look "$moment"
  fi
  if all_quiet_after $((last_use + limit)) || ((moment > last_use + limit + interval + ANSWER_SECONDS)); then
    conclude 0 idle
  fi
}

all_quiet_after() {
  local rank
  for ((rank = 0; rank < workers; rank++)); do ((${quiet_at[rank]:-0} > $1)) || return; done
}

take_activity() {
  if [[ ${message[0]} == busy ]]; then last_use=$SECONDS; else quiet_at[message[1]]=${message[2]}; fi
}

# report_activity ASKED_AT: the rank's half. The first rank of a node answers for all the job's processes there.
report_activity() {
  if ((local_rank == 0)) && has_been_busy; then post 1 busy; else post 1 quiet "$rank" "$1"; fi
}

# Whether the processes took, or waited for, more than a tenth of a core since the last look. Fewer ticks than
# before mean that one has ended, after work of unknown size.
has_been_busy() {
  local ticks waits seconds=$((SECONDS - ${looked_at:-0}))
  read -r ticks waits <<<"$(print_owned_ticks)"
  local taken=$((ticks - ${looked_ticks:-0})) waited=$((waits - ${looked_waits:-0}))
  looked_at=$SECONDS looked_ticks=$ticks looked_waits=$waits
  ((taken < 0 || taken + (waited > 0 ? waited : 0) > 10 * (seconds ? seconds : 1)))
}

# Hundredths of a second on a core, and in the queue for one.
print_owned_ticks() {
  local id ticks=0 nanoseconds waited=0
  find_owned
  for id in "${owned[@]}"; do
    read_process "$id" && ((ticks += process_ticks))
    read -r _ nanoseconds _ 2>/dev/null <"/proc/$id/schedstat" && ((waited += nanoseconds))
  done
  echo "$ticks $((waited / 10000000))"
}
