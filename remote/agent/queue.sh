# The user's Slurm jobs. One listing in the store serves every session, and is renewed every 10 s at most.
# Its first line is `SERIAL TIME ok|failed GOOD_SERIAL`; after a failure the rows are those of the last good listing.

QUEUE_SECONDS=10
QUEUE_FIELDS='JobArrayID:0|,State:0|,RestartCnt:0|,exit_code:0|,SubmitTime:0|,StartTime:0|,EndTime:0|,NodeList:0|,Partition:0|,Account:0|,QOS:0|,Reason:0|~|,WorkDir:0|~|,Name:0'

# Sets $queue_serial and $queue_good; succeeds if the listing is young enough.
queue_is_fresh() {
  local time=0
  queue_serial=0 queue_good=0
  [[ ! -s queue ]] || read -r queue_serial time _ queue_good <queue
  clock
  # Another login node may have written it, with a clock that is ahead.
  ((now - time <= QUEUE_SECONDS && time - now <= QUEUE_SECONDS))
}

# Starts a new listing unless another session has, and sets $asked_for to its age. Fails if the store cannot be
# written. The file asking.SERIAL holds `TIME NEXT_SERIAL`.
renew_queue() {
  local turn=asking.$queue_serial since=''
  # Starting from the time keeps serials rising after a purge.
  local next=$((queue_serial ? queue_serial + 1 : now))
  asked_for=0
  if [[ -e $turn ]]; then
    read -r since _ 2>/dev/null <"$turn" || since=$(stat -c %Y "$turn" 2>/dev/null)
    asked_for=$((now - ${since:-now}))
    ((asked_for > 30 || asked_for < -30)) || return 0
    # Its asker has died.
    rm -f "$turn"
    asked_for=0
  fi
  create_once "$turn" "$now $next" 2>/dev/null || { (($? == 1)); return; }
  # In a process group of its own, so that it outlives an operation that stops waiting for it.
  (set -m; list_queue "$turn" "$next" </dev/null >/dev/null 2>&1 {wire}>&- &)
}

list_queue() {
  local rows serial=$queue_serial
  if ! queue_is_fresh && ((serial == queue_serial)); then
    if rows=$(ask_squeue 20); then
      printf '%s\n' "$2 $now ok $2" "$rows"
    else
      clock
      echo "$2 $now failed $queue_good"
      tail -n +2 queue || true
    fi >"$1.new" && mv -f "$1.new" queue
  fi
  rm -f "$1" "$1.new"
}

ask_squeue() {
  slurm "$1" squeue --me -h -a -t all -O "$QUEUE_FIELDS"
}

# Prints a listing that is fresh, or marked as failed if none comes within 4 s.
print_queue() {
  local rows pause asked_for
  if ! queue_is_fresh; then
    if ! (make_store) 2>/dev/null || ! cd "$store" || ! renew_queue; then
      if rows=$(ask_squeue 4 2>/dev/null); then printf '#queue %s %s ok %s\n%s\n#end\n' "$now" "$now" "$now" "$rows"; else print_stored_queue late; fi
      return
    fi
    for pause in 0.01 0.01 0.01 0.02 0.02 0.03 0.05 0.05 0.1 0.1 0.1 0.25 0.25 0.5 0.5 0.5 0.5 0.5 0.5; do
      ((asked_for < 5)) || break
      sleep $pause
      ! queue_is_fresh || break
    done
  fi
  if queue_is_fresh; then print_stored_queue; else print_stored_queue late; fi
}

print_stored_queue() {
  local text='0 0 failed 0'
  [[ ! -s queue ]] || text=$(<queue)
  printf '#queue %s\n#end %s\n' "$text" "${1-}"
}

# op_lookup ID...: what the controller knows of jobs that the listing does not settle.
op_lookup() {
  local id answer
  for id; do
    if answer=$(slurm 5 scontrol -o show job "$id" 2>&1); then
      printf '#job %s\n%s\n' "$id" "$answer"
    elif [[ $answer == *'Invalid job id'* ]]; then
      echo "#forgotten $id"
      # Its own record may now be all the evidence there is, so no cache must hide it.
      answer=$(grep -sm 1 -F " ${id%%[_+]*} ;" index) && op_refresh "${answer%% *}"
    else
      break
    fi
  done
  return 0
}

# op_accounting SACCT_OPTION...
op_accounting() {
  local answer
  if answer=$(slurm 15 sacct -nPX --delimiter='|~|' -o JobID,State,ExitCode,Submit,Start,End,NodeList,WorkDir,JobName "${@/%=@USER@/=$USER}" 2>&1); then
    printf '#accounting ok\n%s\n' "$answer"
  elif [[ $answer == *'storage is disabled'* || $answer == *'No such file'* ]]; then
    echo '#accounting none'
  else
    echo '#accounting failed'
  fi
}
