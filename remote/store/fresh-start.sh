# A unit whose values or inputs have changed starts in a new working copy. In the old one, its program could take the
# outputs or checkpoints of the old values for its own.

# store_start_fresh UNIT_DIR TASK PREVIOUS_ATTEMPT: if the plan asks for that. The old copy moves to that attempt's folder.
store_start_fresh() {
  local unit_dir=$1 attempt_dir=$1/attempt.$3 has_started
  [[ -n ${CTX_PLAN[fresh]} && -d $unit_dir/work ]] || return 0
  [[ -z $2 ]] || is_in_ranges "$2" "${CTX_PLAN[fresh]}" || return 0
  # A later attempt of this submission goes on where the first has stopped.
  event_pattern has_started start submission="$CTX_SUBMISSION"
  ! grep -qsaE "$has_started" "$unit_dir/events" || return 0
  mkdir -p "$attempt_dir" || return
  remove_tree "$attempt_dir/work" || return
  rm -f "$unit_dir"/{installed,shipped,spared,stamp,products,links} "$unit_dir"/{shipped,setup-done}.* || return
  mv -T "$unit_dir/work" "$attempt_dir/work"
}

# is_in_ranges NUMBER RANGES: such as 3,7-9.
is_in_ranges() {
  local range
  for range in ${2//,/ }; do
    ((${range%-*} > $1 || $1 > ${range#*-})) || return 0
  done
  return 1
}
