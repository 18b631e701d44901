# Updates a working copy that commands have worked in. It may be cut off at any point. So `installed` is empty
# meanwhile, and a file gets the stamp `-` in `shipped` before it is touched: the next merge then writes or deletes it.

# merge_unpacked UNIT_DIR whole|edits: incoming/ comes straight from the packs.
merge_unpacked() {
  local unit_dir=$1
  list_files "$unit_dir/incoming" >"$unit_dir/merge.versions" && merge_incoming "$unit_dir" "$2"
}

# merge_incoming UNIT_DIR whole|edits: moves in what differs between incoming/ and the versions that were shipped, and
# deletes the files that have left the project. incoming/ holds the whole project, or only its edits.
# merge.versions lists it, in the form of `shipped.packed`.
merge_incoming() (
  local unit_dir=$1 extent=$2 shipped_packs
  set -o pipefail
  store_read_installed _ shipped_packs "$unit_dir"
  begin_change "$unit_dir" || exit
  tidy_versions "$unit_dir" || exit
  if [[ $extent == whole ]]; then
    find_files_not_incoming "$unit_dir" || exit
  else
    find_removed_files "$unit_dir" || exit
  fi
  delete_gone_files "$unit_dir" "$shipped_packs" || exit
  only_in "$unit_dir/merge.versions" "$unit_dir/shipped.packed" >"$unit_dir/merge.changes" || exit
  spare_own_files "$unit_dir" || exit
  accept_equal_files "$unit_dir" || exit
  copy_changes "$unit_dir" "$shipped_packs" || exit
  rm -rf "$unit_dir/incoming" "$unit_dir"/merge.*
)

# begin_change UNIT_DIR
begin_change() {
  local unit_dir=$1
  : >"$unit_dir/installed" && : >"$unit_dir/shipped.dated"
}

# tidy_versions UNIT_DIR: leaves one entry for each path in `shipped.packed`. replace_edited only appends to it.
tidy_versions() {
  local unit_dir=$1 versions=$1/shipped.packed
  # Earlier versions of sortie kept the packs' times, and so had only the one list.
  [[ -e $versions ]] || cp "$unit_dir/shipped" "$versions" || return
  # After a merge that was cut off, a file may be listed both with its stamp and with `-`.
  sed -zn '/^-\//p' "$unit_dir/shipped" >"$versions.pending" || return
  [[ ! -s $versions.pending ]] || restamp "$unit_dir/shipped" <"$versions.pending" || return
  # The last entry for a path counts, and sort keeps the first.
  grep -zan '' "$versions" | sort -zrn | sed -z 's/^[0-9]*://' >"$versions.reversed"
  sort -z -s -u -t / -k 2 "$versions.pending" "$versions.reversed" >"$versions.new" || return
  mv "$versions.new" "$versions" && rm "$versions".{pending,reversed}
}

# mark_in_progress UNIT_DIR PATHS_FILE
mark_in_progress() {
  restamp_paths "$1" "$2" -
}

# restamp_paths UNIT_DIR PATHS_FILE STAMP: in both lists.
restamp_paths() {
  local unit_dir=$1
  sed -z "s|^|$3/|" "$2" | restamp "$unit_dir/shipped.packed" &&
    sed -z "s|^|$3/|" "$2" | restamp "$unit_dir/shipped"
}

# These two list the shipped paths in merge.known, and those to delete in merge.gone.

# find_files_not_incoming UNIT_DIR
find_files_not_incoming() {
  local unit_dir=$1
  paths_of <"$unit_dir/shipped" >"$unit_dir/merge.known" || return
  paths_of <"$unit_dir/merge.versions" | only_in "$unit_dir/merge.known" - >"$unit_dir/merge.gone" || return
  [[ ! -e $unit_dir/spared ]] || : >"$unit_dir/spared"
  return 0
}

# find_removed_files UNIT_DIR
find_removed_files() {
  local unit_dir=$1 removed
  plan_list removed removed
  paths_of <"$unit_dir/shipped" >"$unit_dir/merge.known" || return
  : >"$unit_dir/merge.gone" || return
  if ((${#removed[@]} > 0)); then
    printf '%s\0' "${removed[@]}" | in_both - "$unit_dir/merge.known" >"$unit_dir/merge.gone"
  fi
}

# delete_gone_files UNIT_DIR SHIPPED_PACKS
delete_gone_files() {
  local unit_dir=$1 gone=$1/merge.gone paths=$1/merge.paths path
  [[ -s $gone ]] || return 0
  while IFS= read -r -d '' path; do
    find_link_above _ "$unit_dir/work" "$path" || printf '%s\0' "$path"
  done <"$gone" >"$paths" || return
  keep_node_edits "$unit_dir" "$paths" "$2" || return
  mark_in_progress "$unit_dir" "$gone" || return
  delete_listed_files "$unit_dir/work" <"$paths" || return
  restamp_paths "$unit_dir" "$gone" gone
}

# accept_equal_files UNIT_DIR: a file that already has its new content stays untouched, so nothing is rebuilt for it.
# Another clone of the project has other times for all its files.
accept_equal_files() {
  local unit_dir=$1 changes=$1/merge.changes equal=$1/merge.equal path
  paths_of <"$changes" >"$unit_dir/merge.paths" || return
  has_any_of "$unit_dir/work" <"$unit_dir/merge.paths" || return 0
  print_equal_files "$unit_dir/incoming" "$unit_dir/work" "$unit_dir/merge.paths" |
    while IFS= read -r -d '' path; do
      if have_same_mode "$unit_dir/incoming/$path" "$unit_dir/work/$path"; then
        printf '%s\0' "$path"
      fi
    done >"$equal" || return
  [[ -s $equal ]] || return 0
  list_named_files "$unit_dir/work" <"$equal" | restamp "$unit_dir/shipped" || return
  restamp "$unit_dir/shipped.packed" < <(entries_of_paths "$changes" "$equal") || return
  drop_changes "$unit_dir" <"$equal"
}

# have_same_mode FILE OTHER_FILE: a pack records only whether a file is a program.
have_same_mode() {
  [[ (-x $1 && -x $2) || (! -x $1 && ! -x $2) ]]
}

# drop_changes UNIT_DIR: takes the paths on stdin off merge.changes.
drop_changes() {
  local unit_dir=$1
  sed -z 's|^|gone/|' | restamp "$unit_dir/merge.changes"
}

# copy_changes UNIT_DIR SHIPPED_PACKS
copy_changes() {
  local unit_dir=$1 changes=$1/merge.changes paths=$1/merge.paths path sources=()
  [[ -s $changes ]] || return 0
  paths_of <"$changes" >"$paths" || return
  keep_node_edits "$unit_dir" "$paths" "$2" || return
  mark_in_progress "$unit_dir" "$paths" || return
  copy_listed_files "$unit_dir/incoming" "$unit_dir/work" "$paths" || return
  while IFS= read -r -d '' path; do
    sources+=("$path")
  done <"$paths"
  forget_bytecode "$unit_dir/work" "${sources[@]}" || return
  restamp "$unit_dir/shipped.packed" <"$changes" || return
  list_named_files "$unit_dir/work" <"$paths" | restamp "$unit_dir/shipped"
}

# copy_listed_files FOLDER TARGET_FOLDER PATHS_FILE: the copies are dated as new.
copy_listed_files() {
  # Not cp --parents: in coreutils 9.1 it fails on an existing file that follows one in a new folder.
  sed -z 's|^|./|' "$3" |
    tar -c --format=posix -C "$1" --no-unquote --null -T - |
    tar -xp -C "$2" --warning=no-timestamp --no-same-owner || return
  # The times in that folder, and not the versions, are what a shared setup has put in order.
  list_named_files "$1" <"$3" | date_as_new "$2"
}

# spare_own_files UNIT_DIR: takes off merge.changes whatever would replace something that a command made, such as a
# checkpoint that was pulled into the project. `spared` lists what stood in the way.
spare_own_files() {
  local unit_dir=$1 entry path obstacle left_out=() obstacles=()
  # Each entry is a count and a path. The count is 1 for a new path, and 3 for one that was shipped before.
  while IFS= read -r -d '' entry; do
    path=${entry:1}
    if find_obstacle obstacle "$unit_dir/work" "$path" "${entry:0:1}"; then
      left_out+=("$path")
      obstacles+=("$obstacle")
    fi
  done < <(
    paths_of <"$unit_dir/merge.changes" |
      sort -z - "$unit_dir/merge.known" "$unit_dir/merge.known" |
      uniq -zc |
      sed -zn 's/^ *\([13]\) /\1/p'
  )
  ((${#left_out[@]} > 0)) || return 0
  echo "sortie: left out ${#left_out[@]} file(s) of the project, to keep what was made on the cluster," \
    "such as ${obstacles[0]}. Delete that there to get the project's own." >&2
  printf '%s\0' "${obstacles[@]}" >>"$unit_dir/spared" || return
  printf '%s\0' "${left_out[@]}" | drop_changes "$unit_dir"
}

# find_obstacle &PATH WORK_DIR PATH COUNT: what writing this file would destroy. Fails if nothing is in its way.
find_obstacle() {
  local work_dir=$2 path=$3 count=$4 nearest=$3
  ! find_link_above "$1" "$work_dir" "$path" || return 0
  until path_exists "$work_dir/$nearest"; do
    [[ $nearest == */* ]] || return
    nearest=${nearest%/*}
  done
  if [[ $nearest != "$path" ]]; then
    # A file stands where a folder is needed.
    [[ ! -d $work_dir/$nearest ]] || return
  elif ((count == 3)); then
    # A shipped file may be replaced, unless a folder has taken its place.
    [[ -d $work_dir/$path && ! -L $work_dir/$path ]] || return
  fi
  set_result "$1" "$nearest"
}
