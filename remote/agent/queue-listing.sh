# The listing of the user's Slurm jobs. One file in the store serves every session, so the controller is asked once in
# LISTING_SECONDS however many clients there are.
# Its first line is `SERIAL TIME ok|failed GOOD_SERIAL`. After a failure, the rows are those of the last good listing.

LISTING_SECONDS=10
# A listing that takes this long is reported as late.
LISTING_LATE_SECONDS=5
# A client that asks about more runs and jobs than this gets all rows.
LARGEST_SCOPE=200

# is_listing_fresh &SERIAL
is_listing_fresh() {
  local time=0 now
  set_result "$1" 0
  [[ ! -s $CTX_STORE/queue ]] || read -r "$1" time _ <"$CTX_STORE/queue"
  current_time now
  # Another login node may have written it, with a clock that is ahead.
  ((now - time <= LISTING_SECONDS && time - now <= LISTING_SECONDS))
}

# renew_listing &AGE SERIAL: starts to replace that listing, unless another session has. The age is how long ago that
# was started. Fails if the store cannot be written.
renew_listing() {
  local serial=$2 next_serial=$(($2 + 1)) outcome
  # Starting from the time keeps serials rising after a purge.
  ((serial > 0)) || current_time next_serial
  store_claim_listing outcome "$1" "$serial" "$next_serial"
  case $outcome in
    claimed)
      # In a process group of its own, so that it outlives an operation that stops waiting for it.
      (
        set -m
        write_listing "$serial" "$next_serial" </dev/null >/dev/null 2>&1 {STATE_WIRE_FD}>&- &
      )
      ;;
    taken) return 0 ;;
    *) return 1 ;;
  esac
}

# write_listing SERIAL NEXT_SERIAL
write_listing() {
  local serial=$1 next_serial=$2 current_serial good_serial=0 rows now
  # Another session may have finished the same work just before this one claimed it.
  if is_listing_fresh current_serial || ((current_serial != serial)); then
    store_release_listing "$serial"
    return
  fi
  current_time now
  if rows=$(ask_squeue 20); then
    store_release_listing "$serial" "$next_serial $now ok $next_serial" "$rows"
  else
    current_time now
    read -r _ _ _ good_serial <"$CTX_STORE/queue"
    store_release_listing "$serial" "$next_serial $now failed $good_serial" "$(tail -n +2 "$CTX_STORE/queue")"
  fi
}

# ask_squeue SECONDS
ask_squeue() {
  slurm "$1" squeue --me -h -a -t all -O "$QUEUE_FORMAT"
}

# print_listing [ID...]: a fresh listing. If none comes within about 4 s, it prints the old one, marked as late.
# The ids are its scope: runs, and the numbers of external jobs. Without any, it has all rows.
print_listing() {
  local serial age pause
  if is_listing_fresh serial; then
    print_stored_listing '' "$@"
    return
  fi
  # Runs can be listed without a store, so its absence is no error.
  if ! (store_create) 2>/dev/null || ! cd "$CTX_STORE" || ! renew_listing age "$serial"; then
    print_unshared_listing "$@"
    return
  fi
  for pause in 0.01 0.01 0.01 0.02 0.02 0.03 0.05 0.05 0.1 0.1 0.1 0.25 0.25 0.5 0.5 0.5 0.5 0.5 0.5; do
    ((age < LISTING_LATE_SECONDS)) || break
    sleep "$pause"
    if is_listing_fresh _; then
      break
    fi
  done
  if is_listing_fresh _; then
    print_stored_listing '' "$@"
  else
    print_stored_listing late "$@"
  fi
}

# print_unshared_listing [ID...]
print_unshared_listing() {
  local rows now
  current_time now
  # A failure shows as `late`.
  if rows=$(ask_squeue 4 2>/dev/null); then
    printf '%s %s ok %s\n%s\n' "$now" "$now" "$now" "$rows" | print_in_scope '' "$@"
  else
    print_stored_listing late "$@"
  fi
}

# print_stored_listing LATE [ID...]
print_stored_listing() {
  if [[ -s $CTX_STORE/queue ]]; then
    print_in_scope "$@" <"$CTX_STORE/queue"
  else
    print_in_scope "$@" <<<'0 0 failed 0'
  fi
}

# print_in_scope LATE [ID...]: the listing on stdin, as part of a report.
print_in_scope() {
  local late=$1 first_line rows='' id patterns=(-e '^#cancelled ')
  shift
  read -r first_line
  echo "#queue $first_line"
  # Nothing in the row of a child shows its run.
  if (($# == 0 || $# > LARGEST_SCOPE)) || store_has_children "$@"; then
    rows=$(exec cat)
  else
    echo "#scope $*"
    for id; do
      if [[ $id == +([0-9]) ]]; then
        patterns+=(-e "^${id}[|_+]")
      else
        # A dot in the id matches more than it should, which does no harm.
        patterns+=(-e "/runs/$id$TEXT_SEPARATOR")
      fi
    done
    rows=$(exec grep -a "${patterns[@]}")
  fi
  # Without its rows, the listing would say that the jobs are gone.
  (($? < 2)) || late=late
  printf '%s\n#end %s\n' "$rows" "$late"
}

# The rows of the jobs with this name, and perhaps of a few others.
op_jobs_named() {
  local name=$1
  print_listing | grep -aF -e "$TEXT_SEPARATOR$name"
  return 0
}

# Whether the last listing shows no job that is waiting or running.
is_listing_idle() {
  [[ -s $CTX_STORE/queue ]] && ! grep -aqE '^[^|]*[|](PENDING|RUNNING|SUSPENDED)[|]' "$CTX_STORE/queue"
}
