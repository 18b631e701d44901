# A unit's copy of the project, in work/. If a sweep's tasks share one, the run is its unit here. Beside it:
#   installed       the snapshot in it, and that snapshot's packs
#   shipped         the files that came from the project, as they were put there: SIZE:MTIME/PATH, each ended by NUL
#   shipped.packed  the same files with the times that they have in the packs, which tell their versions apart
#   shipped.dated   the snapshot, if all its files were dated as of this file's time
# Whatever differs from `shipped` was made by the job.

# store_install_code UNIT_DIR: gives an attempt its working copy.
store_install_code() {
  [[ -z ${CTX_PLAN[remote]} ]] || return 0
  install_for_attempt "$1" store_sync_code "$1"
}

# install_for_attempt UNIT_DIR COMMAND...: the command installs the files. This sees to it that a purge spares them.
install_for_attempt() {
  local unit_dir=$1
  if [[ -s $unit_dir/installed && (! -e $unit_dir/shipped || ! -d $unit_dir/work) ]]; then
    : >"$unit_dir/installed" || return
  fi
  if is_old_copy "$unit_dir"; then
    want_missing_files "$unit_dir" || echo "sortie: could not check the working folder for purged files." >&2
    "${@:2}" || return
    renew_copy "$unit_dir" || echo "sortie: the working folder has old files, which a purge may take." >&2
    return 0
  fi
  "${@:2}" || return
  [[ -e $unit_dir/stamp ]] || : >"$unit_dir/stamp"
}

# store_sync_code UNIT_DIR: brings work/ to the plan's snapshot, losing nothing that commands made or changed there.
store_sync_code() {
  local unit_dir=$1 incoming=$1/incoming installed installed_packs packs
  [[ -z ${CTX_PLAN[remote]} ]] || return 0
  store_read_installed installed installed_packs "$unit_dir"
  [[ $installed != "${CTX_PLAN[code]}" ]] || return 0
  plan_list packs pack
  trace "from '$installed' to ${CTX_PLAN[code]}"

  if [[ ! -d $unit_dir/work ]]; then
    unpack_code "$incoming" "${packs[@]}" || return
    record_first_copy "$unit_dir" || return
    mv -T "$incoming" "$unit_dir/work" || return
  elif [[ ! -e $unit_dir/shipped ]]; then
    unpack_code "$incoming" "${packs[@]}" || return
    list_files "$incoming" >"$unit_dir/shipped.packed" || return
    fill_copy_from "$incoming" "$unit_dir" "${CTX_PLAN[code]}" || return
    remove_tree "$incoming" || return
  elif [[ $installed == "${CTX_PLAN[previous]}" ]] && can_replace_edited "$unit_dir"; then
    replace_edited "$unit_dir" || return
  elif [[ -n $installed && $installed == "${CTX_PLAN[previous]}" ]]; then
    install_edits "$unit_dir" "$installed_packs" "${packs[@]}" || return
  else
    unpack_code "$incoming" "${packs[@]}" || return
    merge_unpacked "$unit_dir" whole || return
  fi
  make_empty_folders "$unit_dir/work"
  echo "${CTX_PLAN[code]} ${packs[*]}" >"$unit_dir/installed"
}

# make_empty_folders WORK_DIR: the snapshot's, unless something that was made there is in the way.
make_empty_folders() {
  local folders folder missing=()
  plan_list folders folder
  for folder in "${folders[@]}"; do
    find_obstacle _ "$1" "$folder" 1 || missing+=("$1/$folder")
  done
  on_files 2 mkdir -p "${missing[@]}"
}

# record_first_copy UNIT_DIR: dates and lists the files in incoming/.
record_first_copy() {
  local unit_dir=$1 incoming=$1/incoming out_of_range
  echo "${CTX_PLAN[code]}" >"$unit_dir/shipped.dated" || return
  out_of_range=$(
    exec find "$incoming/" ! -type d -fprintf "$unit_dir/shipped" '%s:%T@/%P\0' \
      -fprintf "$unit_dir/shipped.packed" '%s:%T@/%P\0' \
      \( -mmin "+$RECENT_MINUTES" -o -newer "$unit_dir/shipped.dated" \) -printf .
  ) || return
  [[ -n $out_of_range ]] || return 0
  move_times_to_present "$unit_dir" "$incoming" "$unit_dir/shipped.dated" <"$unit_dir/shipped.packed" || return
  list_files "$incoming" >"$unit_dir/shipped"
}

# install_edits UNIT_DIR INSTALLED_PACKS PACK...: needs only the packs that are new, and always the last one.
install_edits() {
  local unit_dir=$1 installed_packs=$2 pack wanted=()
  for pack in "${@:3}"; do
    if [[ " $installed_packs " != *" $pack "* || $pack == "${CTX_PLAN[pack]}" ]]; then
      wanted+=("$pack")
    fi
  done
  unpack_code "$unit_dir/incoming" "${wanted[@]}" && merge_unpacked "$unit_dir" edits
}

# store_read_installed &SNAPSHOT &PACKS UNIT_DIR: the snapshot is a path if the copy came from a shared setup.
store_read_installed() {
  local unit_dir=$3 snapshot='' snapshot_packs='' path
  [[ ! -e $unit_dir/installed ]] || read -r snapshot snapshot_packs <"$unit_dir/installed"
  # A file that was left out, to spare one of the user's, is due as soon as its place is free.
  if [[ -s $unit_dir/spared && $snapshot != /* ]]; then
    while IFS= read -r -d '' path; do
      path_exists "$unit_dir/work/$path" || snapshot=
    done <"$unit_dir/spared"
  fi
  set_result "$1" "$snapshot"
  set_result "$2" "$snapshot_packs"
}

# path_exists PATH: a broken link counts too.
path_exists() {
  [[ -e $1 || -L $1 ]]
}

# unpack_code FOLDER PACK...: later packs overwrite earlier ones.
unpack_code() {
  local folder=$1 dead_files
  shift
  [[ ! -e $folder ]] || remove_tree "$folder"
  mkdir "$folder" || return
  (($# > 0)) || return 0
  (
    set -o pipefail
    cd "$CTX_RUN_DIR/packs" || exit
    cat "${@/%/.tgz}" | tar -xzi -C "$folder" --warning=no-timestamp --no-same-owner
  ) || return
  plan_list dead_files dead
  if ((${#dead_files[@]} > 0)); then
    printf '%s\0' "${dead_files[@]}" | delete_listed_files "$folder"
  fi
}

# delete_listed_files FOLDER: the files named on stdin, and the folders that this leaves empty.
delete_listed_files() (
  local path files=() parents=()
  cd "$1" || exit
  while IFS= read -r -d '' path; do
    if [[ ! -d ./$path || -L ./$path ]]; then
      files+=("./$path")
    fi
    if [[ $path == */* && ./${path%/*} != "${parents[*]: -1}" ]]; then
      parents+=("./${path%/*}")
    fi
  done
  on_files 2 rm -f "${files[@]}" || exit
  # A parent may have gone already, together with an earlier one.
  on_files 3 rmdir -p --ignore-fail-on-non-empty "${parents[@]}" 2>/dev/null
  exit 0
)

# store_make_link PATH TARGET: one of the job's `links`. The list of them tells `pull` that it is no result.
store_make_link() {
  local link=$CTX_WORK_DIR/$1
  mkdir -p "${link%/*}" || return
  ln -sfT "$2" "$link" || return
  printf '%s\0' "$1" >>"$CTX_COPY_DIR/links"
}

# store_relist_copy UNIT_DIR: if another node has changed the copy, NFS shows that once the folders have been listed.
store_relist_copy() {
  local unit_dir=$1
  # Only the listing itself matters.
  paths_of <"$unit_dir/shipped" | sed -z 's|^|./|;s|/[^/]*$||' | sort -zu |
    (cd "$unit_dir/work" && xargs -0r ls -f) >/dev/null 2>&1
  return 0
}
