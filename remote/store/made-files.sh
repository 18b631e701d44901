# The files that a run has made in its working copies, for `sortie rm --files`. These are regular files, and none has
# the path of a file of the project or of one that a setup made. Nothing here follows a link or enters a mount.
# Paths are relative to the run's folder.

# A batch's list of shipped files is sorted, which takes room on the login node.
COPIES_PER_BATCH=100

# store_copy_batches &BATCHES RUN: its working copies. A batch is `PLACE UNIT...`, where each UNIT/PLACE is a copy.
# PLACE is `work`, or `attempt.A/work` for a copy that an extension has replaced. UNIT is `.` or `./tasks/N`.
store_copy_batches() {
  local run_dir=$CTX_STORE/runs/$2 listed own_device='' device path unit place full=()
  local -A units=() counts=()
  listed=$(
    cd "$run_dir" || exit
    find . -xdev -regextype posix-extended -type d '(' \
      -regex '[.](/tasks/[0-9]+)?(/attempt[.][0-9]+)?/work' -printf '%D %p\n' -prune -o \
      -path . -printf '%D %p\n' -o \
      -regex '[.](/tasks|/tasks/[0-9]+|(/tasks/[0-9]+)?/attempt[.][0-9]+)' -o -prune ')'
  ) || return
  while read -r device path; do
    [[ $path != . ]] || own_device=$device
    [[ $path != . && $device == "$own_device" ]] || continue
    unit=${path%/work}
    unit=${unit%/attempt.*}
    place=${path#"$unit"/}
    units[$place]+=" $unit"
    counts[$place]=$((${counts[$place]:-0} + 1))
    if ((${counts[$place]} == COPIES_PER_BATCH)); then
      full+=("$place${units[$place]}")
      unset 'units[$place]' 'counts[$place]'
    fi
  done <<<"$listed"
  for place in "${!units[@]}"; do
    full+=("$place${units[$place]}")
  done
  set_array "$1" "${full[@]}"
}

# store_has_lost_shipped_list RUN: then its results cannot be told from its code. A finished task needs no such list,
# since it keeps only what it made.
store_has_lost_shipped_list() {
  local run_dir=$CTX_STORE/runs/$1
  [[ -d $run_dir/work && ! -L $run_dir/work && ! -e $run_dir/shipped ]]
}

# store_list_made_files RUN REGEX BATCH: the NUL-ended paths of those whose path within their copy matches.
store_list_made_files() (
  local regex=$2 place=${3%% *} unit copies=() lists=()
  set -o pipefail
  cd "$CTX_STORE/runs/$1" || exit
  for unit in ${3#* }; do
    copies+=("$unit/$place")
    lists+=("$unit"/@(shipped|products))
  done
  # A path that is to be spared comes at least twice, so uniq drops it. If those cannot be read, nothing is listed.
  {
    print_spared_paths "$place" "${lists[@]}" || exit
    find "${copies[@]}" -xdev -regextype posix-extended -type f -regex "[.](/tasks/[0-9]+)?/${place//./[.]}/($regex)" -print0
  } | sort -z | uniq -zu
)

# print_spared_paths PLACE LIST...: each twice.
print_spared_paths() {
  (($# > 1)) || return 0
  { grep -zaH -Dskip -e '' "${@:2}" || (($? == 1)); } |
    sed -zE "s#^([.](/tasks/[0-9]+)?)/(shipped|products):[^/]*/#\\1/$1/#;p"
}

# store_delete_made_files RUN REGEX BATCH: the caller has claimed the run, and checked that nothing needs it.
store_delete_made_files() (
  set -o pipefail
  trace "$1"
  cd "$CTX_STORE/runs/$1" || exit
  store_list_made_files "$@" | xargs -0r rm -f --
)
