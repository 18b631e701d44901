# Measuring the store, for `sortie du` and `sortie rm --dry-run`. One find runs at a time, and the client adds up its
# records as they come. src/runs/disk/measure.ts describes them.

# For find: the record of a file or folder.
SIZE_RECORD=('(' ! -type d -links +1 -printf '%b %n %D:%i\0' -o -printf '%b\0' ')')

stream_disk_usage() {
  pipe_through print_disk_usage "$@"
}

# print_disk_usage [FOLDER...]: the packs come first, since the runs have hard links to them.
print_disk_usage() {
  local folder folders=()
  # Before the first submission there is no store.
  cd "$CTX_STORE" 2>/dev/null || return 0
  if (($# == 0)); then
    folders=(./{envs,setups,images,runs}/* ./!(packs|envs|setups|images|runs))
  fi
  for folder; do
    [[ ! -e $folder ]] || folders+=("./$folder")
  done
  on_files 2 printf '%s\0' ./packs/* "${folders[@]}" |
    find_in -xdev -ignore_readdir_race '(' -path './*/*/*' -o -printf '#%p\0' ')' "${SIZE_RECORD[@]}" \
      -type d ! '(' -readable -executable ')' -printf '!\0' -prune
}

op_unshared_builds() {
  local builds
  store_unshared_builds builds "$@"
  on_files 2 printf '%s\n' "${builds[@]}"
}

stream_made_files() {
  local regex=$1
  printf -v regex %b "$regex"
  pipe_through print_made_files "$regex" "${@:2}"
}

# print_made_files REGEX RUN...
print_made_files() {
  local regex=$1 run batches batch
  load_job_half
  cd "$CTX_STORE/runs" || return
  for run in "${@:2}"; do
    if store_has_lost_shipped_list "$run"; then
      printf '?%s\0' "Keeping the files of $run: it has lost the list that tells its code from its results."
    fi
  done
  # The client hears of errors on stderr.
  store_copy_batches batches "${@:2}"
  for batch in "${batches[@]}"; do
    store_list_made_files "$regex" "$batch" | find_in -maxdepth 0 -printf '=%p\0' "${SIZE_RECORD[@]}"
  done
}
