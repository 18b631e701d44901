# Deleting what no run uses any more. Only names that sortie gives are looked at, since the first release would also
# make its store in a folder that held the user's own files.

# Packs, builds and sessions are named by a hash or a random number.
HASH_PATTERN='[0-9a-f]{12,}'

# store_collect_garbage &COMPLAINT: deletes the packs, environments and images that no run uses, and what interrupted
# sessions left over a day ago. If it cannot read what some run uses, it deletes nothing, and fails.
store_collect_garbage() {
  local uses leftover shared_dir
  if ! read_uses uses; then
    set_result "$1" "$uses"
    return 1
  fi
  # A pack with one link belongs to no run. If one goes just as it arrives, its client sends it again.
  # Another `rm` may be deleting the same files.
  find "$CTX_STORE/packs" -maxdepth 1 -regextype posix-extended -type f -regex ".*/${HASH_PATTERN}[.][^/]+" \( \
    \( -links 1 \( -name '*.tgz' -o -name '*.sh' \) \) -o \( -mtime +0 ! -name '*.tgz' ! -name '*.sh' \) \
    \) -delete 2>/dev/null
  while IFS= read -r -d '' leftover; do
    remove_tree "$leftover"
  done < <(find "$CTX_STORE/staging" -mindepth 1 -maxdepth 1 -regextype posix-extended \
    -regex ".*/((build|image|removed)[.])?$HASH_PATTERN([.][0-9]+)?" -mtime +0 -print0 2>/dev/null)

  for shared_dir in "$CTX_STORE"/{envs,setups,images}/*; do
    if is_shared_build "$shared_dir" && ! is_used "$shared_dir" "$uses"; then
      free_shared_build "$shared_dir"
    fi
  done
  return 0
}

# store_unshared_builds &BUILDS RUN...: the shared builds that would go with these runs, each as `RUN FOLDER`. RUN is the
# last of them that uses it, or is empty. There are none if store_collect_garbage would fail.
store_unshared_builds() {
  local uses run folder shared_dir unshared=()
  local -A user_counts=() last_users=()
  set_array "$1"
  read_uses uses || return 0
  while read -r folder; do
    [[ -z $folder ]] || user_counts[$folder]=$((${user_counts[$folder]:-0} + 1))
  done <<<"$uses"
  for run in "${@:2}"; do
    [[ -f $CTX_STORE/runs/$run/uses ]] || continue
    while read -r folder; do
      [[ -n $folder ]] || continue
      user_counts[$folder]=$((${user_counts[$folder]:-0} - 1))
      last_users[$folder]=$run
    done <"$CTX_STORE/runs/$run/uses"
  done
  for shared_dir in "$CTX_STORE"/{envs,setups,images}/*; do
    folder=${shared_dir#"$CTX_STORE"/}
    if [[ ${user_counts[$folder]:-0} -le 0 ]] && is_shared_build "$shared_dir"; then
      unshared+=("${last_users[$folder]} $folder")
    fi
  done
  set_array "$1" "${unshared[@]}"
}

# is_shared_build PATH: its name ends in a hash, and it holds nothing but tries and their marks.
is_shared_build() {
  local name_pattern="(^|[.])$HASH_PATTERN\$" others=("$1"/!([0-9]*|ready*|rebuild*))
  [[ ${1##*/} =~ $name_pattern && -d $1 && ! -L $1 ]] && ((${#others[@]} == 0))
}

# read_uses &LINES: the shared builds that runs need, those that are being submitted included.
# On failure, the result is the complaint.
read_uses() {
  local lines
  # A run that is deleted or published meanwhile causes an error too, but not three times.
  for _ in 1 2 3; do
    if lines=$(print_uses 2>&1); then
      set_result "$1" "$lines"
      return 0
    fi
  done
  set_result "$1" "$(grep -m 1 ': ' <<<"$lines")"
  return 1
}

print_uses() {
  local live_file plans=()
  # A run moves from staging/ to runs/, so in this order it is seen at least once.
  if [[ -e $CTX_STORE/staging ]]; then
    find "$CTX_STORE/staging/" -ignore_readdir_race -maxdepth 3 -name 'removed.*' -prune -o \
      -name uses -exec cat {} + || return
  fi
  if [[ -e $CTX_STORE/runs ]]; then
    find "$CTX_STORE/runs/" -ignore_readdir_race -mindepth 2 -maxdepth 2 -name uses -exec cat {} + || return
  fi
  # A purge may have taken a live run's list. Its plans name the same folders.
  for live_file in "$CTX_STORE"/live/*; do
    [[ -e $CTX_STORE/runs/${live_file##*/}/uses ]] || plans+=("$CTX_STORE/runs/${live_file##*/}"/plan.*)
  done
  on_files 4 grep -ahoE -e "(envs|setups|images)/([^/ ]+[.])?$HASH_PATTERN" "${plans[@]}"
  (($? != 2))
}

# is_used SHARED_DIR USES
is_used() {
  [[ $'\n'$2$'\n' == *$'\n'"${1#"$CTX_STORE"/}"$'\n'* ]]
}

# free_shared_build SHARED_DIR: withdraws the build first and then looks again. So a run that is submitted meanwhile
# either keeps the build or makes a new one.
free_shared_build() {
  local shared_dir=$1 entries=("$1"/*) entry ready='' uses
  if [[ -e $shared_dir/ready ]]; then
    ready=$(<"$shared_dir/ready") || return
    rm -f "$shared_dir/ready" || return
  fi
  if ! read_uses uses || is_used "$shared_dir" "$uses"; then
    [[ -z $ready ]] || create_once _ "$shared_dir/ready" "$ready"
    return 0
  fi
  trace "${shared_dir#"$CTX_STORE"/}"
  for entry in "${entries[@]}"; do
    [[ $entry == */ready ]] || remove_tree "$entry"
  done
  # A new build may have begun in it.
  rmdir "$shared_dir" 2>/dev/null
  return 0
}
