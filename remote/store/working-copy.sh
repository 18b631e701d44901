# A unit's own copy of the project, in work/. Beside it:
#   installed  the snapshot in it, and that snapshot's packs
#   shipped    the files that came from the project, as SIZE:MTIME/PATH, each ended by NUL
# Whatever differs from `shipped` was made by the job.

# store_install_code UNIT_DIR: brings work/ to the plan's snapshot, touching nothing that commands made there.
store_install_code() {
  local unit_dir=$1 incoming=$1/incoming installed installed_packs packs
  [[ -z ${CTX_PLAN[remote]} ]] || return 0
  store_read_installed installed installed_packs "$unit_dir"
  [[ $installed != "${CTX_PLAN[code]}" ]] || return 0
  plan_list packs pack
  trace "from '$installed' to ${CTX_PLAN[code]}"

  if [[ ! -d $unit_dir/work ]]; then
    unpack_code "$incoming" "${packs[@]}" || return
    list_files "$incoming" >"$unit_dir/shipped" || return
    mv -T "$incoming" "$unit_dir/work" || return
  elif [[ ! -e $unit_dir/shipped ]]; then
    unpack_code "$incoming" "${packs[@]}" || return
    fill_copy_from "$incoming" "$unit_dir" || return
    remove_tree "$incoming" || return
  elif [[ $installed == "${CTX_PLAN[previous]}" ]] && can_replace_edited "$unit_dir"; then
    replace_edited "$unit_dir" || return
  elif [[ -n $installed && $installed == "${CTX_PLAN[previous]}" ]]; then
    install_edits "$unit_dir" "$installed_packs" "${packs[@]}" || return
  else
    unpack_code "$incoming" "${packs[@]}" || return
    merge_incoming "$unit_dir" whole || return
  fi
  echo "${CTX_PLAN[code]} ${packs[*]}" >"$unit_dir/installed"
}

# install_edits UNIT_DIR INSTALLED_PACKS PACK...: needs only the packs that are new, and always the last one.
install_edits() {
  local unit_dir=$1 installed_packs=$2 pack wanted=()
  for pack in "${@:3}"; do
    if [[ " $installed_packs " != *" $pack "* || $pack == "${CTX_PLAN[pack]}" ]]; then
      wanted+=("$pack")
    fi
  done
  unpack_code "$unit_dir/incoming" "${wanted[@]}" && merge_incoming "$unit_dir" edits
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

# list_files FOLDER: in the form of `shipped`.
list_files() {
  find "$1/" ! -type d -printf '%s:%T@/%P\0'
}

# only_in LIST OTHER_LIST: the NUL-ended entries of the first file that the second lacks.
only_in() {
  sort -z "$1" "$2" "$2" | uniq -zu
}

# Takes the stamps off the entries on stdin.
paths_of() {
  sed -z 's|^[^/]*/||'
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

# fill_copy_from FOLDER UNIT_DIR: adds the files that work/ lacks, since a finished task keeps only what it made.
fill_copy_from() {
  local source_dir=$1 unit_dir=$2 own_files=$2/shipped.own
  if [[ -e $own_files ]]; then
    # An earlier try was cut off, perhaps in the middle of a file.
    list_files "$unit_dir/work" | paths_of | only_in - "$own_files" | delete_listed_files "$unit_dir/work" || return
  else
    list_files "$unit_dir/work" | paths_of >"$own_files.new" || return
    mv "$own_files.new" "$own_files" || return
  fi
  list_files "$source_dir" >"$unit_dir/shipped.new" &&
    cp -an --reflink=auto "$source_dir/." "$unit_dir/work/" 2>"$unit_dir/copy-errors"
  # A newer cp counts a file that it leaves alone as a failure, so its messages decide.
  if grep -v 'not replacing' "$unit_dir/copy-errors"; then
    return 1
  fi
  mv "$unit_dir/shipped.new" "$unit_dir/shipped" && rm -f "$unit_dir/copy-errors" "$own_files"
}

# store_trim_copy UNIT_DIR: a finished task keeps only what it made or changed, so that a sweep does not multiply the
# project's files.
store_trim_copy() {
  local unit_dir=$1
  [[ -z ${CTX_PLAN[remote]} && -e $unit_dir/shipped ]] || return 0
  # What cannot be deleted only takes space.
  (
    cd "$unit_dir/work" || exit
    list_files . | sort -z - "$unit_dir/shipped" | uniq -zd | paths_of | xargs -0r rm -f --
    find . -name __pycache__ -type d -prune -exec rm -rf {} +
    find . -mindepth 1 -type d -empty -delete
  ) 2>/dev/null
  rm -f "$unit_dir/shipped" "$unit_dir/installed"
}

# store_make_link PATH TARGET: one of the job's `links`. The list of them tells `pull` that it is no result.
store_make_link() {
  local link=$CTX_WORK_DIR/$1
  mkdir -p "${link%/*}" || return
  ln -sfT "$2" "$link" || return
  printf '%s\0' "$1" >>"$CTX_UNIT_DIR/links"
}
