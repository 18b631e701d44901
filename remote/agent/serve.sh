# The session's main loop: reads requests and starts each as a process group of its own. It never writes to the
# client, so a slow reader cannot stall it. An operation is a function named
#   op_*      bounded, and killed when the client goes
#   stream_*  the same, and it reads the lines that the client tells it on fd $told
#   commit_*  changes the store, so it is left to finish when the client goes

CLIENT_SILENCE_SECONDS=25

main_preload() {
  preloaded=${BASH_SOURCE[0]}
}

main_serve() {
  local call operation lengths length value arguments fed=0
  local -A groups=() tells=() credits=()
  open_wire
  set -m
  (while sleep 4 && kill -0 $$; do say beat; done) </dev/null >/dev/null 2>&1 &
  groups[0]=$!
  trap end_session EXIT
  trap exit HUP TERM
  while read -r -t $CLIENT_SILENCE_SECONDS call operation lengths; do
    # Sites clean /tmp. The client then opens a new session.
    [[ -d $tmp && -s $program ]] || exit
    arguments=()
    for length in $lengths; do
      value=
      ((length == 0)) || LC_ALL=C IFS= read -r -t $CLIENT_SILENCE_SECONDS -N "$length" value || exit
      arguments+=("$value")
    done
    case $operation in
      ping) ;;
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
  done
  exit
}

start_operation() {
  local told credit
  if [[ $operation == stream_* ]]; then
    exec {told}<> <(:) {credit}<> <(:)
    tells[$call]=$told credits[$call]=$credit
  fi
  (run_operation) </dev/null >/dev/null 2>&1 &
  disown $!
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
  rm -f "$tmp/$call.out"
}

forget_operation() {
  local fd
  [[ -z ${groups[$1]} ]] || kill -TERM -- "-${groups[$1]}" 2>/dev/null
  for fd in ${tells[$1]} ${credits[$1]}; do exec {fd}>&-; done
  unset "groups[$1]" "tells[$1]" "credits[$1]"
}

end_session() {
  local stopped=("${groups[@]/#/-}")
  trap '' HUP TERM
  for call in "${!groups[@]}"; do forget_operation "$call"; done
  exec </dev/null >/dev/null 2>&1 {wire}>&-
  # In the background, so that sshd has its session back at once. A commit that was only just started must be
  # able to open its output first, and an operation may be stuck writing to a dead link.
  (
    sleep 2
    kill -KILL -- "${stopped[@]}"
    rm -rf "$tmp" ${store:+"$store/staging/build.$boundary"}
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
      [[ $2 == /* ]] || (make_store)
      [[ -d ${path%/*} ]] || mkdir -p "${path%/*}"
      cat >"$path"
    else
      cat >>"$path"
    fi || cat >/dev/null
  } 2>>"$tmp/write-errors"
  ((PIPESTATUS[0] == 0)) || exit
}

# check_written PATH SIZE: fails, with the cause, unless the client's writes all arrived.
check_written() {
  [[ $(stat -c %s -- "$1" 2>/dev/null) == "$2" ]] && return
  cat "$tmp/write-errors" >&2
  echo "$1 was not written whole." >&2
  exit 1
}
