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

# Variables that the host's own programs go by, and that would mislead the image's.
HOST_ONLY_VARIABLES='@(PATH|LD_*|PYTHONPATH|PYTHONHOME|BASH_ENV|ENV|SHELL|SHLVL|PWD|OLDPWD|_|XDG_*|SORTIE_OWNER)'

# Pairs of a path on the node and a path in the container.
declare -ga STATE_BINDS

# find_runtime &RUNTIME NAMES: the first of them that is on the PATH, or that Slurm offers on its nodes.
find_runtime() {
  local candidate
  for candidate in $2; do
    if type -P "$candidate" >/dev/null || { [[ $candidate == enroot ]] && has_pyxis; }; then
      set_result "$1" "$candidate"
      return 0
    fi
  done
  set_result "$1" ''
  return 1
}

# is_squashfs FILE
is_squashfs() {
  local magic
  # The caller reports a file that cannot be read.
  LC_ALL=C read -r -n 4 magic 2>/dev/null <"$1" && [[ $magic == hsqs ]]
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

# find_final_binds &PAIRS: of two binds with one destination, the later counts.
find_final_binds() {
  local at later pairs=()
  for ((at = 0; at < ${#STATE_BINDS[@]}; at += 2)); do
    for ((later = at + 3; later < ${#STATE_BINDS[@]}; later += 2)); do
      [[ ${STATE_BINDS[later]} != "${STATE_BINDS[at + 1]}" ]] || continue 2
    done
    pairs+=("${STATE_BINDS[@]:at:2}")
  done
  set_array "$1" "${pairs[@]}"
}

# find_bind_options &OPTIONS FLAG
find_bind_options() {
  local binds at source destination words=()
  find_final_binds binds
  for ((at = 0; at < ${#binds[@]}; at += 2)); do
    source=${binds[at]}
    destination=${binds[at + 1]}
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
