# The agent's main loop. It reads the client's requests and starts each operation as a process of its own.
# It never writes to the client itself, so a slow reader cannot stall it.

# main_early SESSION REQUEST...: starts without the loader, a round trip before stdin comes. If the session's folder
# cannot be made, it returns, and the loader then looks for another place.
main_early() {
  enter_session "$1"
  if { mkdir "$CTX_SESSION_DIR" && echo $$ >"$CTX_SESSION_DIR/pid"; } 2>/dev/null; then
    main_serve "$@"
  fi
  rm -rf "$CTX_SESSION_DIR" 2>/dev/null
  return 1
}

# main_serve SESSION [REQUEST...]: the requests are those from the command line. Stdin repeats them after the loader.
main_serve() {
  enter_session "$1"
  shift
  enter_call 0
  open_frames
  # Each operation gets a process group of its own.
  set -m
  # This runs on HUP and TERM too. If those had traps, a child that is only just forked would swallow them.
  trap end_session EXIT
  start_heartbeat
  if (($# > 0)); then
    serve_command_line "$@"
    skip_loader || exit
  fi
  serve_stdin $#
  exit
}

# serve_command_line REQUEST...: each is an operation and its arguments, %-escaped and ended by commas.
serve_command_line() {
  local call=0 request field fields words word
  for request; do
    IFS=, read -ra fields <<<"$request"
    words=()
    for field in "${fields[@]}"; do
      printf -v word %b "${field//%/\\x}"
      words+=("$word")
    done
    serve_request $((call++)) "${words[@]}"
  done
}

# The client sends the loader, a line with the program's size, and perhaps the program.
skip_loader() {
  local size
  read -r -t "$CLIENT_SILENCE_SECONDS" size || return
  read_bytes _ "$size" || return
  read -r -t "$CLIENT_SILENCE_SECONDS" _ _ size || return
  read_bytes _ "$size"
}

# serve_stdin REPEATS: skips that many requests. A request is `CALL OPERATION SIZE...` and then its arguments' bytes.
serve_stdin() {
  local repeats=$1 call operation sizes size argument arguments
  while read -r -t "$CLIENT_SILENCE_SECONDS" call operation sizes; do
    # Sites clean /tmp. The client then opens a new session.
    [[ -d $CTX_SESSION_DIR && -s $CTX_PROGRAM ]] || exit
    arguments=()
    for size in $sizes; do
      read_bytes argument "$size" || exit
      arguments+=("$argument")
    done
    if ((repeats > 0)); then
      ((repeats--))
    else
      serve_request "$call" "$operation" "${arguments[@]}"
    fi
  done
}

# read_bytes &TEXT COUNT: the time limit is for each piece, so that a slow link does not pass for a silent client.
read_bytes() {
  local left piece received=''
  for ((left = $2; left > 0; left -= 16384)); do
    LC_ALL=C IFS= read -r -t "$CLIENT_SILENCE_SECONDS" -N $((left < 16384 ? left : 16384)) piece || return
    received+=$piece
  done
  set_result "$1" "$received"
}

# serve_request CALL NAME ARGUMENT...: src/protocol/wire.ts describes the requests that are not operations.
serve_request() {
  case $2 in
    ping) stop_calls_again ;;
    open) open_site "$3" "${4-}" "${5-}" </dev/null ;;
    write) receive_bytes "$3" "$4" "$5" ;;
    feed) feed_call "$1" "$3" ;;
    confirm) confirm_arrival ;;
    tell) tell_call "$1" "$3" ;;
    credit) credit_call "$1" ;;
    stop) stop_call "$1" ;;
    *) start_call "$@" ;;
  esac
}

end_session() {
  # An operation that is stopped as it starts may still have this shell's traps.
  ((BASHPID == $$)) || return 0
  trap '' HUP TERM
  trace 'the client has gone'
  stop_all_calls
  exec </dev/null >/dev/null 2>&1 {STATE_WIRE_FD}>&-
  # In the background, so that sshd has its session back at once.
  clean_up_session &
}

clean_up_session() {
  # A commit that was only just started must be able to open its output first.
  sleep 2
  # An operation may be stuck writing to a dead connection.
  kill_stopped_calls
  rm -rf "$CTX_SESSION_DIR"
  if [[ -n $CTX_STORE ]]; then
    store_discard_staging "$CTX_STORE/staging/build.$CTX_SESSION"
  fi
  replace_write_lock
}

# An answer, for a client that only needs the greeting.
op_hello() {
  :
}

stream_session() {
  local boot_script=$1
  pipe_through start_inner_session "$boot_script"
}

# start_inner_session BOOT_SCRIPT: it shares this connection's cached login environment.
start_inner_session() {
  set_user_variable SORTIE_CONNECTION "$STATE_CONNECTION"
  set_user_variable PATH "$PATH"
  cd && exec_for_user "$BASH" --norc -p -c "$1"
}
