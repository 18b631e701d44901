# What all container runtimes share. A runtime is a row in src/protocol/runtimes.ts and a driver in this folder.
# A driver is four functions:
#   DRIVER_convert RUNTIME SOURCE FOLDER TEMPORARY_DIR PLAIN_HTTP USER PASSWORD
#       On the login node: makes FOLDER/image, which the nodes run. The source is docker://REFERENCE or FORMAT:ARCHIVE.
#   DRIVER_workdir &FOLDER RUNTIME IMAGE
#       The folder that the image starts in, or an empty text.
#   DRIVER_entry &WORDS IMAGE
#       The image's entry point.
#   DRIVER_run RUNTIME IMAGE START_DIR [WORD...]
#       Runs the words, or else the entry point, with STATE_VARIABLES and STATE_BINDS. It does not return.

# Pairs of a path on the node and a path in the container.
declare -ga STATE_BINDS

# find_runtime &RUNTIME NAMES: the first of them that is on the PATH.
find_runtime() {
  local candidate
  for candidate in $2; do
    if type -P "$candidate" >/dev/null; then
      set_result "$1" "$candidate"
      return 0
    fi
  done
  set_result "$1" ''
  return 1
}

# add_bind SOURCE DESTINATION
add_bind() {
  STATE_BINDS+=("$1" "$2")
}

# is_bound PATH: it is at or below a destination.
is_bound() {
  local at
  for ((at = 1; at < ${#STATE_BINDS[@]}; at += 2)); do
    if [[ $1/ == "${STATE_BINDS[at]}"/* ]]; then
      return 0
    fi
  done
  return 1
}

# find_bind_options &OPTIONS FLAG: of two binds with one destination, the later counts.
find_bind_options() {
  local at later source destination words=()
  for ((at = 0; at < ${#STATE_BINDS[@]}; at += 2)); do
    source=${STATE_BINDS[at]}
    destination=${STATE_BINDS[at + 1]}
    for ((later = at + 3; later < ${#STATE_BINDS[@]}; later += 2)); do
      [[ ${STATE_BINDS[later]} != "$destination" ]] || continue 2
    done
    # The short form cannot hold these characters.
    if [[ $source$destination == *[,:\\\"]* ]]; then
      words+=(--mount "type=bind,\"source=${source//\"/\"\"}\",\"destination=${destination//\"/\"\"}\"")
    else
      words+=("$2" "$source:$destination")
    fi
  done
  set_array "$1" "${words[@]}"
}

has_gpus() {
  [[ ${CUDA_VISIBLE_DEVICES:-${ROCR_VISIBLE_DEVICES:-NoDevFiles}} != NoDevFiles ]]
}

# after_this_process COMMAND...: runs it once this process has ended, however that came about.
# The watcher is nobody's child and in nobody's group, so that it outlives a KILL to the job.
after_this_process() {
  local watched=$BASHPID
  (
    set -m
    (
      trap '' TERM HUP INT QUIT USR1 USR2
      cd / && tail -s 0.2 --pid "$watched" -f /dev/null
      "$@"
    ) &
  ) </dev/null >/dev/null 2>&1
}
