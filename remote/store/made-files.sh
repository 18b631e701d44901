# The files that runs have made in their working copies, for `sortie rm --files`. These are regular files, and none has
# the path of a file of the project or of one that a setup made. Nothing here follows a link or enters a mount.
# Paths are relative to runs/.

# A batch costs a few processes, and room on the login node to sort its list of shipped files.
COPIES_PER_BATCH=100
# The folder of a run, or of one of its tasks.
UNIT_REGEX='[.]/[^/]+(/tasks/[0-9]+)?'

# store_has_lost_shipped_list RUN: then its results cannot be told from its code. A finished task needs no such list,
# since it keeps only what it made.
store_has_lost_shipped_list() {
  local run_dir=$CTX_STORE/runs/$1
  [[ -d $run_dir/work && ! -L $run_dir/work && ! -e $run_dir/shipped ]]
}

# store_copy_batches &BATCHES RUN...: their working copies. A batch is `PLACE UNIT...`, where each UNIT/PLACE is a copy.
# PLACE is `work`, or `attempt.A/work` for a copy that an extension has replaced. If this fails, some copies are missing.
store_copy_batches() {
  local run folders=() listed status device path run_device='' unit place full=()
  local -A units=() counts=()
  for run in "${@:2}"; do
    store_has_lost_shipped_list "$run" || folders+=("./$run")
  done
  listed=$(print_working_copies "${folders[@]}")
  status=$?
  while read -r device path; do
    [[ $path == ./*/* ]] || run_device=$device
    [[ $path == ./*/* && $device == "$run_device" ]] || continue
    unit=${path%/work}
    [[ $unit != ./*/attempt.+([0-9]) ]] || unit=${unit%/*}
    place=${path#"$unit"/}
    units[$place]+=" $unit"
    counts[$place]=$((${counts[$place]:-0} + 1))
    if [[ ${counts[$place]} == "$COPIES_PER_BATCH" ]]; then
      full+=("$place${units[$place]}")
      unset 'units[$place]' 'counts[$place]'
    fi
  done <<<"$listed"
  for place in "${!units[@]}"; do
    full+=("$place${units[$place]}")
  done
  set_array "$1" "${full[@]}"
  return "$status"
}

# print_working_copies ./RUN...: `DEVICE PATH` for each run's folder, and after it for each of its working copies.
print_working_copies() {
  cd "$CTX_STORE/runs" || return
  on_files 2 printf '%s\0' "$@" | find_in -xdev -regextype posix-extended -type d '(' \
    ! -path './*/*' -printf '%D %p\n' -o \
    -regex "$UNIT_REGEX(/attempt[.][0-9]+)?/work" -printf '%D %p\n' -prune -o \
    -regex "$UNIT_REGEX(/tasks|/attempt[.][0-9]+)?" -o -prune ')'
}

# store_list_made_files REGEX BATCH: the NUL-ended paths of those whose path within their copy matches.
store_list_made_files() (
  local regex=$1 place=${2%% *} unit copies=() lists=()
  set -o pipefail
  cd "$CTX_STORE/runs" || exit
  for unit in ${2#* }; do
    copies+=("$unit/$place")
    lists+=("$unit"/@(shipped|products))
  done
  # A path that is to be spared comes at least twice, so uniq drops it. If those cannot be read, nothing is listed.
  {
    print_spared_paths "$place" "${lists[@]}" || exit
    find "${copies[@]}" -xdev -regextype posix-extended -type f -regex "$UNIT_REGEX/${place//./[.]}/($regex)" -print0
  } | sort -z | uniq -zu
)

# print_spared_paths PLACE LIST...: each twice.
print_spared_paths() {
  (($# > 1)) || return 0
  { grep -zaH -Dskip -e '' "${@:2}" || (($? == 1)); } |
    sed -zE "s#^($UNIT_REGEX)/(shipped|products):[^/]*/#\\1/$1/#;p"
}

# store_delete_made_files REGEX BATCH: the caller has claimed the runs, and checked that nothing needs them.
store_delete_made_files() (
  set -o pipefail
  trace "$2"
  cd "$CTX_STORE/runs" || exit
  store_list_made_files "$@" | xargs -0r rm -f --
)
