# One try at a shared build, as its builder sees it. shared-builds.sh describes the files.

# build_try TRY_DIR FUNCTION [ARGUMENT...]
build_try() {
  local try_dir=$1 claim_dir=$1.build builder=$BASHPID heartbeat log_fd logger status patience
  trace "${try_dir#"$CTX_STORE"/}"
  print_builder_name >"$claim_dir/builder"
  count_while_alive "$builder" "$claim_dir/beat" >/dev/null 2>&1 &
  heartbeat=$!
  exec {log_fd}> >(exec tee "$claim_dir/log")
  logger=$!
  (fill_try "$logger" "$@") >&"$log_fd" 2>&1 {log_fd}>&-
  status=$?
  exec {log_fd}>&-
  trace "${try_dir#"$CTX_STORE"/}: status $status"

  # Something that the build left running, such as an SSH master, may keep the log open for good.
  for ((patience = 100; patience > 0; patience--)); do
    is_alive "$logger" || break
    sleep 0.02 || break
  done
  # This can take long, so the heartbeat goes on meanwhile.
  if ((status == 0)); then
    store_record_contents "$try_dir" && publish_try "$try_dir"
    status=$?
  else
    remove_tree "$try_dir" "$claim_dir/work"
  fi
  send_signal TERM "$heartbeat"
  # bash would report that it was terminated.
  wait "$heartbeat" 2>/dev/null

  if ((status == 0)); then
    echo 'done' >"$claim_dir/beat"
  elif [[ -e $claim_dir/failed ]]; then
    store_fail_try "$claim_dir" "$status"
  else
    leave_try "$claim_dir"
  fi
  return "$status"
}

print_builder_name() {
  echo "${CTX_UNIT_NAME:-a submission} on $HOSTNAME"
}

# fill_try LOGGER_PID TRY_DIR FUNCTION [ARGUMENT...]: leaves N.build/failed if the build failed by itself.
# Its exit code cannot tell: 137 may be the build's own, and a build that is stopped may exit with any code.
fill_try() {
  local logger=$1 try_dir=$2 status
  on_signal TERM stop_build "$try_dir.build"
  # When the build is stopped, its log goes first. A write to that must not keep this shell from cleaning up.
  trap : PIPE
  "$3" "$try_dir" "${@:4}"
  status=$?
  ((status != 0)) || return 0
  # The TERM that ends a job reaches its processes one by one, so this one's may be on its way.
  if ((status > 128)); then
    sleep 2
  else
    sleep 0.2
  fi
  # Without the logger, the client has gone away, and the build could not print.
  if is_alive "$logger"; then
    : >"$try_dir.build/failed"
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

# stop_build CLAIM_DIR
stop_build() {
  leave_try "$1"
  exit 143
}

# leave_try CLAIM_DIR: in a job, only the supervisor knows whether a signal came from outside or from the build, as with
# `kill 0`. So it decides how the try has ended.
leave_try() {
  [[ -n $CTX_SLURM_ID ]] || store_hand_over_try "$1"
}

# store_find_own_open_try &CLAIM_DIR FOLDER: the try that this unit has claimed, if it has not said how that ended.
store_find_own_open_try() {
  local builder_file beat own_name builder latest=0 try
  own_name=$(print_builder_name)
  for builder_file in "$2"/+([0-9]).build/builder; do
    read -r builder <"$builder_file"
    try=${builder_file#"$2"/}
    if [[ $builder == "$own_name" ]] && ((${try%%.*} > latest)); then
      latest=${try%%.*}
    fi
  done
  ((latest > 0)) || return
  read_beat beat "$2/$latest.build"
  [[ $beat == *([0-9]) ]] || return
  set_result "$1" "$2/$latest.build"
}

# store_hand_over_try CLAIM_DIR: a build that is stopped has not failed, so the next in line takes over.
store_hand_over_try() {
  echo stopped >"$1/beat"
}

# store_fail_try CLAIM_DIR STATUS
store_fail_try() {
  mark_failure_for_sweep "$1" "$2"
  echo "failed $2" >"$1/beat"
}

# publish_try TRY_DIR: makes it the one that is ready, unless a later one is.
publish_try() {
  local shared_dir=${1%/*} try=${1##*/} ready_try
  read_ready_try ready_try "$shared_dir"
  ((ready_try < try)) || return 0
  [[ ! -d $shared_dir/ready ]] || remove_tree "$shared_dir/ready"
  echo "$try" >"$1.build/ready" && mv -fT "$1.build/ready" "$shared_dir/ready"
}
