# The supervisor's dealings with the process that prepares an attempt (prepare.sh).

start_preparer() {
  is_preparing=1
  (trap : TERM; set -m; (prepare_attempt) </dev/null >>"$folder/log" 2>&1 & post "$inbox" preparing $!; trap '' TERM; wait $!; post "$inbox" prepared $?) 2>/dev/null &
  preparer_keeper=$!
}

is_prepared() {
  [[ -z $is_preparing ]]
}

preparer_is_gone() {
  is_prepared || { [[ -z $preparer ]] && have_vanished "$inbox" "$preparer_keeper"; }
}

preparer_is_known() {
  [[ -n $preparer ]] || preparer_is_gone
}

# Does for a setup that failed or was cut short what a rank does for its program.
stop_preparer() {
  drain_until preparer_is_known 2
  local pid=$preparer running='' role='' rank='' local_rank=0 orders reaper
  open_pipe orders
  start_reaper
  find_owned
  terminate_owned
  drain_until preparer_is_gone 15
  await_owned
  kill -KILL "$reaper" 2>/dev/null
  exec {orders}>&-
}
