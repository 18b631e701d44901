# Files of the project that were edited on the cluster. A sync that replaces or deletes one keeps it under another name.

EDIT_SUFFIX=.cluster-edit

# keep_node_edits UNIT_DIR PATHS_FILE SHIPPED_PACKS: renames those of the paths that are not as they were shipped.
keep_node_edits() {
  local unit_dir=$1 edited=$1/edited path kept count=0
  has_any_of "$unit_dir/work" <"$2" || return 0
  while IFS= read -r -d '' path; do
    revalidate_file "$unit_dir/work/$path"
  done <"$2"
  # A file with the stamp `-` is what an interrupted sync has left.
  sed -zn 's|^-/||p' "$unit_dir/shipped" | only_in "$2" - | list_named_files "$unit_dir/work" |
    only_in - "$unit_dir/shipped" | paths_of >"$edited" || return
  if [[ -s $edited ]]; then
    leave_out_touched "$unit_dir" "$3" || return
  fi
  while IFS= read -r -d '' path; do
    find_name_for_edit kept "$unit_dir/work" "$path"
    mv -T "$unit_dir/work/$path" "$unit_dir/work/$kept" || return
    if ((++count <= 10)); then
      echo "sortie: $path was changed both on the cluster and in your project. The cluster's version is now $kept." >&2
    fi
  done <"$edited"
  ((count <= 10)) || echo "sortie: so were $((count - 10)) more, which are kept in the same way." >&2
  rm -f "$edited"
}

# has_any_of FOLDER: of the paths on stdin. A sync that only adds files is then spared many processes.
has_any_of() {
  local path
  while IFS= read -r -d '' path; do
    ! path_exists "$1/$path" || return 0
  done
  return 1
}

# leave_out_touched UNIT_DIR SHIPPED_PACKS: takes off `edited` the files of which only the time has changed.
leave_out_touched() {
  local unit_dir=$1 originals=$1/merge.originals pack files=()
  for pack in $2; do
    files+=("$CTX_RUN_DIR/packs/$pack.tgz")
  done
  remove_tree "$originals"
  mkdir "$originals" || return
  # A file whose original cannot be had counts as edited.
  on_files 1 cat "${files[@]}" 2>/dev/null |
    tar -xzi -C "$originals" --no-same-owner --no-unquote --null -T "$unit_dir/edited" 2>/dev/null
  print_equal_files "$originals" "$unit_dir/work" "$unit_dir/edited" |
    only_in "$unit_dir/edited" - >"$unit_dir/merge.edited" || return
  mv "$unit_dir/merge.edited" "$unit_dir/edited" && remove_tree "$originals"
}

# find_name_for_edit &PATH WORK_DIR PATH: one that is free. The suffix keeps it out of patterns such as *.c.
find_name_for_edit() {
  local name=${3##*/} stem number=1 free
  # A name may have 255 bytes.
  stem=${3%"$name"}${name:0:230}$EDIT_SUFFIX
  free=$stem
  while path_exists "$2/$free"; do
    free=$stem.$((++number))
  done
  set_result "$1" "$free"
}

# print_equal_files FOLDER OTHER_FOLDER PATHS_FILE: the paths that are plain files with the same content in both.
print_equal_files() {
  local line path
  # A file that cannot be read equals no other.
  { print_hashes "$1" <"$3" && print_hashes "$2" <"$3"; } 2>/dev/null | sort | uniq -d |
    while IFS= read -r line; do
      path=${line#* ./}
      # That is how sha256sum marks a name that it has escaped.
      [[ $line != \\* ]] || printf -v path %b "$path"
      printf '%s\0' "$path"
    done
}

# print_hashes FOLDER: of the plain files among the paths on stdin.
print_hashes() (
  local path files=()
  cd "$1" || exit 0
  while IFS= read -r -d '' path; do
    [[ ! -f $path || -L $path ]] || files+=("./$path")
  done
  on_files 1 sha256sum "${files[@]}"
  exit 0
)

# find_link_above &LINK WORK_DIR PATH: a symbolic link where the project has a folder. What is behind it is not the
# copy's, so a sync must neither write nor delete there.
find_link_above() {
  local folder=$3
  while [[ $folder == */* ]]; do
    folder=${folder%/*}
    if [[ -L $2/$folder ]]; then
      set_result "$1" "$folder"
      return 0
    fi
  done
  return 1
}

# revalidate_file PATH: NFS may hide an edit that was made on another host, until the file is opened.
revalidate_file() {
  # One that cannot be read is judged by what is known of it.
  [[ ! -f $1 ]] || { : <"$1"; } 2>/dev/null
  return 0
}
