# The files that are only appended to: events, journal, control and the index.
# Calls name each field as FIELD=VALUE, and the build checks the names and their order against src/protocol/events.ts.

# append_record FILE WORD...: the closing ; tells a whole line from one that is being written.
append_record() {
  local line=${*:2}
  printf '%s ;\n' "${line//$'\n'/ }" >>"$1"
}

# record_event TYPE FIELD=VALUE...: for this process's attempt.
record_event() {
  local type=$1
  shift
  # Free text may quote the user's files, so the trace leaves it out.
  trace "event $type" "${@/#text=*/text}"
  append_record "$CTX_UNIT_DIR/events" "$type" "$CTX_ATTEMPT" "${@#*=}"
}

# record_in_journal RUN_DIR TYPE FIELD=VALUE...
record_in_journal() {
  local run_dir=$1 type=$2
  shift 2
  trace "${run_dir##*/} $type $*"
  append_record "$run_dir/journal" "$type" "${@#*=}"
}

# append_client_lines RUN_DIR LINES: journal lines that the client has written out.
append_client_lines() {
  local run_dir=$1
  printf %s "$2" >>"$run_dir/journal"
}

# record_control UNIT_DIR SUBMISSION WORD...: `stop` or `signal NAME`, for the unit's supervisor.
record_control() {
  local unit_dir=$1
  append_record "$unit_dir/control" "${@:2}"
}

# record_in_index RUN WORD...: `new top|part`, `ended top|part` or a Slurm id.
record_in_index() {
  append_record "$CTX_STORE/index" "$@"
}

# event_pattern &PATTERN TYPE FIELD=VALUE...: a regular expression for the events that have these values.
event_pattern() {
  record_pattern "$1" "${EVENT_FIELDS[$2]}" "${@:2}"
}

# journal_pattern &PATTERN TYPE FIELD=VALUE...
journal_pattern() {
  record_pattern "$1" "${JOURNAL_FIELDS[$2]}" "${@:2}"
}

# record_pattern &PATTERN FIELD_NAMES TYPE FIELD=VALUE...
record_pattern() {
  local expression="^$3 " field given value
  for field in $2; do
    value='[^ ]*'
    for given in "${@:4}"; do
      [[ $given != "$field"=* ]] || value=${given#*=}
    done
    expression+="$value "
  done
  set_result "$1" "$expression"
}

# store_is_cancelled RUN_DIR SUBMISSION [TASK]: the user has asked to cancel all of it, or that task.
store_is_cancelled() {
  local run_dir=$1 type submission task rest
  local -A stages=()
  [[ -e $run_dir/journal ]] || return
  while read -r type submission _ task rest; do
    [[ $submission == "$2" && $rest == \; && ${stages[$task]} != cancelled ]] || continue
    stages[$task]=$type
  done < <(grep -aE '^(un)?cancel' "$run_dir/journal")
  [[ ${stages[all]} == cancel* || ${stages[${3:-all}]} == cancel* ]]
}
