# Building something once for many jobs: an environment, a setup or an image. In its FOLDER:
#   N                    the Nth try. It is never moved, since an environment holds its own path
#   N.build              a process claims the try by making this
#   N.build/beat         a counter while the builder lives, and then `done`, `stopped` or `failed CODE`
#   N.build/builder      who builds it
#   N.build/failed.WHOM  the try has failed for all the tasks of that sweep
#   ready                the latest try that succeeded
#   rebuild.ID/outdated  the last try from before that request for a rebuild
#   rebuild.ID/ready     the path of the try that has met that request
# A site's purge may have deleted any of these.

BUILDER_SILENCE_SECONDS=15
# A job's log is the user's, so a short wait leaves no line in it.
QUIET_WAIT_SECONDS=45

# This process neither uses nor waits for the tries up to this one.
declare -g STATE_OUTDATED_TRY=0

# store_build_once &BUILT_DIR FOLDER FUNCTION [ARGUMENT...]: the function gets the folder to fill as its first argument.
store_build_once() {
  local shared_dir=$2 try beat last_seen='' heard_at=$SECONDS awaited_try=0 failed_try next_dir announce_at=$SECONDS
  [[ -z $CTX_SLURM_ID ]] || ((announce_at += QUIET_WAIT_SECONDS))
  while true; do
    [[ -d $shared_dir ]] || mkdir -p "$shared_dir" || return
    if store_find_ready_build "$1" "$shared_dir"; then
      return 0
    fi

    read_latest_try try beat "$shared_dir"
    if [[ "$try $beat" != "$last_seen" ]]; then
      last_seen="$try $beat"
      heard_at=$SECONDS
    fi

    if find_shared_failure failed_try "$shared_dir" "$awaited_try"; then
      share_failure "$shared_dir/$failed_try.build"
      return
    fi
    if is_still_building "$try" "$beat" $((SECONDS - heard_at)); then
      if ((SECONDS >= announce_at)); then
        announce_wait "$shared_dir/$try.build"
        announce_at=$((SECONDS + 600))
      fi
      awaited_try=$try
      pause_for 0.25
      continue
    fi

    awaited_try=$((try + 1))
    next_dir=$shared_dir/$awaited_try
    # Losing this race is no error.
    if mkdir "$next_dir.build" 2>/dev/null; then
      set_result "$1" "$next_dir"
      build_try "$next_dir" "${@:3}"
      return
    fi
    relist "$shared_dir"
    # If nobody has won it either, this shows why.
    [[ -d $next_dir.build ]] || mkdir "$next_dir.build" || return
  done
}

# store_find_ready_build &BUILT_DIR FOLDER
store_find_ready_build() {
  local ready_try
  read_ready_try ready_try "$2"
  ((ready_try > STATE_OUTDATED_TRY)) || return
  [[ -d $2/$ready_try ]] || return
  set_result "$1" "$2/$ready_try"
}

# store_outdate_build BUILT_DIR: it cannot be used. Runs that have it already keep it.
store_outdate_build() {
  STATE_OUTDATED_TRY=${1##*/}
}

# store_request_rebuild FOLDER ID: outdates what had been begun when the first process came with this id. So the tasks
# and requeues of one submission share one new build. Other runs use the old build until the new one is ready.
store_request_rebuild() {
  local request_dir=$1/rebuild.$2 latest
  mkdir -p "$request_dir" || return
  relist "$1"
  read_latest_try latest _ "$1"
  create_once _ "$request_dir/outdated" "$latest"
  relist "$request_dir"
  if ! read_try_number STATE_OUTDATED_TRY "$request_dir/outdated"; then
    echo "sortie: the request for a rebuild could not be recorded in $request_dir."
    return 1
  fi
}

# store_finish_rebuild BUILT_DIR ID: tells a submission with a setup on the login node that it may go on.
store_finish_rebuild() {
  local marker=${1%/*}/rebuild.$2/ready
  [[ -s $marker ]] || echo "../${1##*/}" >"$marker"
}

# read_ready_try &TRY FOLDER: 0 if there is none.
read_ready_try() {
  relist "$2"
  read_try_number "$1" "$2/ready" || set_result "$1" 0
}

# read_try_number &TRY FILE
read_try_number() {
  local text=''
  [[ ! -f $2 ]] || read -r text <"$2"
  [[ $text =~ ^(0|[1-9][0-9]{0,8})$ ]] || return
  set_result "$1" "$text"
}

# read_latest_try &TRY &BEAT FOLDER: 0 if there is none. Any trace of a try keeps its number from being used again.
read_latest_try() {
  local highest=0 entry
  read_try_number highest "$3/ready"
  for entry in "$STATE_OUTDATED_TRY" "$3"/[1-9]*([0-9])?(.build); do
    entry=${entry##*/}
    ((${entry%.build} <= highest)) || highest=${entry%.build}
  done
  set_result "$1" "$highest"
  if [[ -d $3/$highest.build ]]; then
    read_beat "$2" "$3/$highest.build"
  else
    set_result "$2" stopped
  fi
}

# read_beat &BEAT CLAIM_DIR: empty if there is none.
read_beat() {
  set_result "$1" ''
  relist "$2"
  [[ ! -f $2/beat ]] || read -r "$1" <"$2/beat"
}

# is_still_building TRY BEAT SILENT_SECONDS
is_still_building() {
  local try=$1 beat=$2 silent_seconds=$3
  ((try > STATE_OUTDATED_TRY)) || return
  case $beat in
    failed* | stopped) return 1 ;;
    # `ready` should show at once. If it does not, `sortie rm` has withdrawn the build.
    'done') ((silent_seconds <= 1)) ;;
    *) ((silent_seconds <= BUILDER_SILENCE_SECONDS)) ;;
  esac
}

# announce_wait CLAIM_DIR
announce_wait() {
  local builder=''
  [[ ! -f $1/builder ]] || read -r builder <"$1/builder"
  echo "sortie: waiting for the shared build that ${builder:-another run} is making. Its log is $1/log"
}

# find_shared_failure &TRY FOLDER AWAITED_TRY: a failure counts for those who waited for it, and for the rest of their
# sweeps. Anyone else tries again.
find_shared_failure() {
  local awaited_beat marker_name marker
  read_beat awaited_beat "$2/$3.build"
  if [[ $awaited_beat == failed* ]]; then
    set_result "$1" "$3"
    return 0
  fi
  find_failure_marker marker_name || return
  for marker in "$2"/*.build/"$marker_name"; do
    marker=${marker#"$2"/}
    set_result "$1" "${marker%%.*}"
    return 0
  done
  return 1
}

# find_failure_marker &NAME: only a task has one. A requeue is a retry, so it has another.
find_failure_marker() {
  [[ -n $CTX_TASK ]] || return
  set_result "$1" "failed.${CTX_PLAN[id]}.$CTX_SUBMISSION.${SLURM_RESTART_COUNT:-0}"
}

# mark_failure_for_sweep CLAIM_DIR STATUS
mark_failure_for_sweep() {
  local marker_name
  find_failure_marker marker_name || return 0
  [[ -e $1/$marker_name ]] || create_once _ "$1/$marker_name" "$2"
}

# share_failure CLAIM_DIR: ends as the builder did.
share_failure() {
  local beat marker_name status
  read_beat beat "$1"
  status=${beat#failed }
  if find_failure_marker marker_name && [[ -f $1/$marker_name ]]; then
    read -r status <"$1/$marker_name"
  fi
  [[ $status == [1-9]*([0-9]) ]] || status=1
  mark_failure_for_sweep "$1" "$status"
  echo "sortie: the build that this run waited for failed. Its log:"
  cat "$1/log"
  return "$status"
}

# store_delete_unfinished_tries FOLDER: frees what builders that were killed have left. Runs may be using any try that
# was finished, so a try stays unless its files show that it never was.
store_delete_unfinished_tries() {
  local try_dir beat
  for try_dir in "$1"/+([0-9]); do
    read_beat beat "$try_dir.build"
    [[ -n $beat && $beat != 'done' && ! -e $try_dir.build/contents ]] || continue
    # A rebuild does not wait for an earlier builder, which may still be at work.
    ((${try_dir##*/} > STATE_OUTDATED_TRY)) || continue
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

# store_discard_own_setup DONE_MARKER: for a rebuild of a setup that the run shares with no other.
store_discard_own_setup() {
  rm -f "$1" && remove_tree "$CTX_RUN_DIR/env"
}
