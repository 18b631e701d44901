# Updates a working copy that commands have worked in. It may be cut off at any point. So `installed` is empty
# meanwhile, and a file gets the stamp `-` in `shipped` before it is touched: the next merge then writes or deletes it.

# merge_incoming UNIT_DIR whole|edits: moves in what differs between incoming/ and `shipped`, and deletes the files
# that have left the project. incoming/ holds the whole project, or only its edits.
merge_incoming() (
  local unit_dir=$1 extent=$2
  set -o pipefail
  : >"$unit_dir/installed" || exit
  if [[ $extent == whole ]]; then
    find_files_not_incoming "$unit_dir" || exit
  else
    find_removed_files "$unit_dir" || exit
  fi
  delete_gone_files "$unit_dir" || exit
  find_changes "$unit_dir" || exit
  spare_own_files "$unit_dir" || exit
  copy_changes "$unit_dir" || exit
  rm -rf "$unit_dir/incoming" "$unit_dir"/merge.{known,gone,changes}
)

# These two list the shipped paths in merge.known, and those to delete in merge.gone.

# find_files_not_incoming UNIT_DIR
find_files_not_incoming() {
  local unit_dir=$1
  # After a merge that was cut off, a file may be listed both with its stamp and with `-`.
  sed -zn '/^-\//p' "$unit_dir/shipped" | restamp "$unit_dir" || return
  paths_of <"$unit_dir/shipped" >"$unit_dir/merge.known" || return
  list_files "$unit_dir/incoming" | paths_of >"$unit_dir/merge.changes" || return
  only_in "$unit_dir/merge.known" "$unit_dir/merge.changes" >"$unit_dir/merge.gone" || return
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
    printf '%s\0' "${removed[@]}" | sort -z - "$unit_dir/merge.known" | uniq -zd >"$unit_dir/merge.gone"
  fi
}

# delete_gone_files UNIT_DIR
delete_gone_files() {
  local unit_dir=$1 gone=$1/merge.gone
  [[ -s $gone ]] || return 0
  sed -z 's|^|-/|' "$gone" | restamp "$unit_dir" || return
  delete_listed_files "$unit_dir/work" <"$gone" || return
  sed -z 's|^|gone/|' "$gone" | restamp "$unit_dir"
}

# find_changes UNIT_DIR: lists the new and changed files in merge.changes.
find_changes() {
  local unit_dir=$1
  list_files "$unit_dir/incoming" | only_in - "$unit_dir/shipped" >"$unit_dir/merge.changes"
}

# copy_changes UNIT_DIR
copy_changes() {
  local unit_dir=$1 changes=$1/merge.changes
  sed -z 's|^[^/]*|-|' "$changes" | restamp "$unit_dir" || return
  # Not cp --parents: in coreutils 9.1 it fails on an existing file that follows one in a new folder.
  sed -z 's|^[^/]*|.|' "$changes" |
    tar -c --format=posix -C "$unit_dir/incoming" --null -T - |
    tar -xp -C "$unit_dir/work" --warning=no-timestamp --no-same-owner || return
  restamp "$unit_dir" <"$changes"
}

# restamp UNIT_DIR: puts the entries on stdin in `shipped`, in place of those with the same path.
# The stamp `gone` removes an entry.
restamp() {
  local unit_dir=$1
  sort -z -s -u -t / -k 2 - "$unit_dir/shipped" | sed -z '/^gone\//d' >"$unit_dir/shipped.new" || return
  mv "$unit_dir/shipped.new" "$unit_dir/shipped"
}

# spare_own_files UNIT_DIR: takes out of incoming/ whatever would replace something that a command made, such as a
# checkpoint that was pulled into the project. `spared` lists what stood in the way.
spare_own_files() {
  local unit_dir=$1 entry path obstacle left_out=() obstacles=()
  # Each entry is a count and a path. The count is 1 for a new path, and 3 for one that was shipped before.
  while IFS= read -r -d '' entry; do
    path=${entry:1}
    if find_obstacle obstacle "$unit_dir/work" "$path" "${entry:0:1}"; then
      left_out+=("$unit_dir/incoming/$path")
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
  on_files 2 rm -f "${left_out[@]}" || return
  find_changes "$unit_dir"
}

# find_obstacle &PATH WORK_DIR PATH COUNT: what writing this file would destroy. Fails if nothing is in its way.
find_obstacle() {
  local work_dir=$2 path=$3 count=$4 nearest=$3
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

# can_replace_edited UNIT_DIR: only the content of some shipped files has changed.
can_replace_edited() {
  local unit_dir=$1 path edited
  [[ -n ${CTX_PLAN[edited_pack]} && ! -s $unit_dir/spared ]] || return
  plan_list edited edited
  for path in "${edited[@]}"; do
    [[ -f $unit_dir/work/$path ]] || return
  done
}

# replace_edited UNIT_DIR: what merge_incoming would do then, with a quarter of the processes. `exec` is timed on this.
replace_edited() {
  local unit_dir=$1 edited
  plan_list edited edited
  : >"$unit_dir/installed" || return
  printf -- '-/%s\0' "${edited[@]}" >>"$unit_dir/shipped" || return
  tar -xzf - -C "$unit_dir/work" --warning=no-timestamp --no-same-owner --no-unquote -- "${edited[@]}" \
    <"$CTX_RUN_DIR/packs/${CTX_PLAN[edited_pack]}.tgz" || return
  (cd "$unit_dir/work" && exec find "${edited[@]/#/./}" -maxdepth 0 -printf '%s:%T@/%p\0') |
    sed -z 's|/\./|/|' |
    restamp "$unit_dir"
}
