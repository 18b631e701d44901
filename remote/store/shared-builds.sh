# Building something once for many jobs: an environment, a setup or an image.
# FOLDER/N is the Nth try, which a process claims by making FOLDER/N.build. FOLDER/ready names the try that succeeded.
# A try is never moved, since an environment holds its own path.
# FOLDER/N.build/beat is a counter while the builder lives, and then `done`, `stopped` or `failed CODE`.

BUILDER_SILENCE_SECONDS=15

# store_build_once &BUILT_DIR FOLDER FUNCTION [ARGUMENT...]: the function gets the folder to fill as its first argument.
store_build_once() {
  local shared_dir=$2 try beat last_seen='' heard_at=$SECONDS awaited_try=0 next_dir
  while true; do
    mkdir -p "$shared_dir" || return
    if find_ready_build "$1" "$shared_dir"; then
      return 0
    fi

    read_latest_try try beat "$shared_dir"
    if [[ "$try $beat" != "$last_seen" ]]; then
      last_seen="$try $beat"
      heard_at=$SECONDS
    fi

    if [[ $beat == failed* ]] && ((awaited_try == try)); then
      echo "sortie: the build that this run waited for failed. Its log:"
      cat "$shared_dir/$try.build/log"
      return "${beat#failed }"
    fi
    if is_still_building "$try" "$beat" $((SECONDS - heard_at)); then
      awaited_try=$try
      sleep 0.25
      continue
    fi

    next_dir=$shared_dir/$((try + 1))
    # Losing this race is no error.
    if mkdir "$next_dir.build" 2>/dev/null; then
      set_result "$1" "$next_dir"
      build_try "$next_dir" "${@:3}"
      return
    fi
    # If nobody has won it either, this shows why.
    [[ -d $next_dir.build ]] || mkdir "$next_dir.build" || return
  done
}

# find_ready_build &BUILT_DIR FOLDER
find_ready_build() {
  local ready_dir
  relist "$2"
  [[ -s $2/ready ]] || return
  ready_dir=$2/$(<"$2/ready")
  if [[ ! -e $ready_dir ]]; then
    # A site's purge has deleted it.
    rm -f "$2/ready"
    return 1
  fi
  set_result "$1" "$ready_dir"
}

# read_latest_try &TRY &BEAT FOLDER: 0 if there is none.
read_latest_try() {
  local latest=0
  while [[ -d $3/$((latest + 1)).build ]]; do
    ((++latest))
  done
  set_result "$1" "$latest"
  set_result "$2" ''
  relist "$3/$latest.build"
  [[ ! -e $3/$latest.build/beat ]] || read -r "$2" <"$3/$latest.build/beat"
}

# is_still_building TRY BEAT SILENT_SECONDS
is_still_building() {
  local try=$1 beat=$2 silent_seconds=$3
  ((try > 0)) || return
  case $beat in
    failed* | stopped) return 1 ;;
    # `ready` should show at once. If it does not, `sortie rm` has withdrawn the build.
    'done') ((silent_seconds <= 1)) ;;
    *) ((silent_seconds <= BUILDER_SILENCE_SECONDS)) ;;
  esac
}

# build_try TRY_DIR FUNCTION [ARGUMENT...]
build_try() {
  local try_dir=$1 beat_file=$1.build/beat builder=$BASHPID heartbeat log_fd logger status patience creation
  trace "${try_dir#"$CTX_STORE"/}"
  count_while_alive "$builder" "$beat_file" >/dev/null 2>&1 &
  heartbeat=$!
  exec {log_fd}> >(exec tee "$try_dir.build/log")
  logger=$!
  (
    on_signal TERM stop_build "$beat_file"
    "$2" "$try_dir" "${@:3}"
  ) >&"$log_fd" 2>&1 {log_fd}>&-
  status=$?
  exec {log_fd}>&-
  trace "${try_dir#"$CTX_STORE"/}: status $status"

  # Something that the build left running, such as an SSH master, may keep the log open for good.
  for ((patience = 100; patience > 0; patience--)); do
    is_alive "$logger" || break
    sleep 0.02 || break
  done
  send_signal TERM "$heartbeat"
  # bash would report that it was terminated.
  wait "$heartbeat" 2>/dev/null

  if ((status == 0)); then
    create_once creation "${try_dir%/*}/ready" "${try_dir##*/}"
    [[ $creation == created || -s ${try_dir%/*}/ready ]] || return
    echo 'done' >"$beat_file"
    return 0
  fi
  remove_tree "$try_dir" "$try_dir.build/work"
  if ((status > 128)); then
    echo stopped >"$beat_file"
  else
    echo "failed $status" >"$beat_file"
  fi
  return "$status"
}

# count_while_alive PID FILE
count_while_alive() {
  local count=0
  while is_alive "$1"; do
    echo "$((++count))" >"$2"
    sleep 1
  done
}

# stop_build BEAT_FILE: a build that is stopped has not failed, so the next in line takes over.
stop_build() {
  echo stopped >"$1"
  exit 143
}

# store_forget_lost_image FOLDER: a site's purge may have deleted the image and left the mark.
store_forget_lost_image() {
  if [[ -s $1/ready && ! -s $1/$(<"$1/ready")/image ]]; then
    rm -f "$1/ready"
  fi
}

# store_delete_tries FOLDER: frees what earlier tries have left.
store_delete_tries() {
  local try_dir
  for try_dir in "$1"/+([0-9]); do
    remove_tree "$try_dir"
  done
}

# store_delete_from_build PATH: a try that was not finished, or the project's copy that a finished one no longer needs.
store_delete_from_build() {
  remove_tree "$1"
}

# store_adopt_image_file FILE TRY_DIR: an uploaded file that is the image already.
store_adopt_image_file() {
  mv "$1" "$2/image"
}
