# The session's main loop: reads requests and starts each as a process group of its own. It never writes to the
# client, so a slow reader cannot stall it. An operation is a function named
#   op_*      bounded, and killed when the client goes
#   stream_*  the same, and it reads the lines that the client tells it on fd $told
#   commit_*  changes the store, so it is left to finish when the client goes

CLIENT_SILENCE_SECONDS=25

# main_early SESSION REQUEST...: stands in for the loader, a round trip before stdin comes.
main_early() {
  session=$1 program=${BASH_SOURCE[0]}
  private=${program%/*} program_id=${program##*/}
  program_id=${program_id%.sh} tmp=$private/$session
  { mkdir "$tmp" && echo >"$tmp/room" || ! rm -rf "$tmp"; } 2>/dev/null || return
  main_serve "${@:2}"
}

# main_serve REQUEST...: those of the command line, each as escaped fields between commas. Stdin repeats them.
main_serve() {
  local call operation lengths length value arguments fed=0 repeats=$#
  local -A groups=() tells=() credits=() stopped=()
  open_wire
  set -m
  # It runs on HUP and TERM too. With a trap of their own, a child that is only just forked would swallow them.
  trap end_session EXIT
  (while sleep 4 && kill -0 $$; do say beat; done) </dev/null >/dev/null 2>&1 &
  groups[0]=$!
  for ((call = 0; call < $#; call++)); do
    unescape_request "${*:call+1:1}"
    serve_request
  done
  ((repeats == 0)) || skip_loader || exit
  while read -r -t $CLIENT_SILENCE_SECONDS call operation lengths; do
    # Sites clean /tmp. The client then opens a new session.
    [[ -d $tmp && -s $program ]] || exit
    arguments=()
    for length in $lengths; do
      read_bytes "$length" || exit
      arguments+=("$value")
    done
    ((repeats-- > 0)) || serve_request
  done
  exit
}

unescape_request() {
  local at
  IFS=, read -ra arguments <<<"$1"
  for at in "${!arguments[@]}"; do printf -v "arguments[at]" %b "${arguments[at]//%/\\x}"; done
  operation=${arguments[0]} arguments=("${arguments[@]:1}")
}

skip_loader() {
  read -r -t $CLIENT_SILENCE_SECONDS length && read_bytes "$length" &&
    read -r -t $CLIENT_SILENCE_SECONDS _ _ length && read_bytes "$length"
}

# read_bytes COUNT: sets $value.
read_bytes() {
  value=
  (($1 == 0)) || LC_ALL=C IFS= read -r -t $CLIENT_SILENCE_SECONDS -N "$1" value
}

serve_request() {
  case $operation in
    ping) stop_again ;;
    open) open_site "${arguments[0]}" </dev/null ;;
    write) receive "${arguments[@]}" ;;
    feed)
      receive "${arguments[0]}" "$tmp/fed.$((++fed))" anew
      echo "$fed" >&"${tells[$call]}"
      ;;
    tell) printf '%s\n' "${arguments[0]}" >&"${tells[$call]}" ;;
    credit) printf 1 >&"${credits[$call]}" ;;
    stop) forget_operation "$call" ;;
    *) start_operation ;;
  esac
}

start_operation() {
  local told credit
  if [[ $operation == stream_* ]]; then
    open_pipe told
    open_pipe credit
    tells[$call]=$told credits[$call]=$credit
  fi
  (run_operation) </dev/null >/dev/null 2>&1 &
  disown $!
  unset "stopped[$!]"
  [[ $operation == commit_* ]] || groups[$call]=$!
}

run_operation() {
  local status errors
  set +m
  [[ $operation != commit_* ]] || trap '' HUP
  errors=$(
    exec 2>&1 >"$tmp/$call.out"
    [[ -z $site_problem || $operation == op_check* ]] || fail cluster_error "$site_problem" "$site_hint"
    [[ ! -d $store ]] || cd "$store" || exit
    "$operation" "${arguments[@]}"
  )
  status=$?
  [[ ! -s $tmp/$call.out ]] || send out cat "$tmp/$call.out"
  say end "$status"$'\n'"$errors"
  rm -f "$tmp/$call".{out,exit}
}

forget_operation() {
  local fd
  [[ -z ${groups[$1]} ]] || ! kill -TERM -- "-${groups[$1]}" 2>/dev/null || stopped[${groups[$1]}]=-${groups[$1]}
  for fd in ${tells[$1]} ${credits[$1]}; do exec {fd}>&-; done
  unset "groups[$1]" "tells[$1]" "credits[$1]"
}

# A bash that gets TERM just as it forks dies without its child.
stop_again() {
  local group
  for group in "${!stopped[@]}"; do kill -TERM -- "-$group" 2>/dev/null || unset "stopped[$group]"; done
}

end_session() {
  # An operation that is stopped as it starts may still have this shell's traps.
  ((BASHPID == $$)) || return 0
  trap '' HUP TERM
  for call in "${!groups[@]}"; do forget_operation "$call"; done
  exec </dev/null >/dev/null 2>&1 {wire}>&-
  # In the background, so that sshd has its session back at once. A commit that was only just started must be
  # able to open its output first, and an operation may be stuck writing to a dead link.
  (
    sleep 2
    kill -KILL -- "${stopped[@]}"
    rm -rf "$tmp" ${store:+"$store/staging/build.$session"}
    replace_lost_turn
  ) &
}

# stream_session SCRIPT: a session within this one, for a process on the laptop that sshd has no session left for.
stream_session() {
  pipe_through start_inner_session "$1"
}

start_inner_session() {
  restore_user_locale
  cd && SORTIE_CONNECTION=$connection exec bash --norc -c "$1"
}

# receive SIZE PATH anew|append: takes SIZE bytes off the wire even when they cannot be stored.
receive() {
  local path=$2
  [[ $path == /* ]] || path=${store:-$tmp}/$path
  timeout $CLIENT_SILENCE_SECONDS head -c "$1" | {
    if [[ $3 == anew ]]; then
      [[ -d ${path%/*} ]] || { [[ $2 == /* ]] || (make_store); mkdir -p "${path%/*}"; }
      cat >"$path"
    else
      cat >>"$path"
    fi || cat >/dev/null
  } 2>>"$tmp/write-errors"
  ((PIPESTATUS[0] == 0)) || exit
}

is_written() {
  [[ $(exec stat -c %s -- "$1" 2>/dev/null) == "$2" ]]
}

# check_written PATH SIZE: fails, with the cause, unless the client's writes all arrived.
check_written() {
  ! is_written "$@" || return 0
  cat "$tmp/write-errors" >&2
  echo "$1 was not written whole." >&2
  exit 1
}
