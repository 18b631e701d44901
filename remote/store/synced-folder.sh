# Brings a folder of the user's up to date with the plan's snapshot. Unlike a working copy it is theirs, so a file is
# replaced or deleted only if its content, read just before, is what a sync left there.
# sortie keeps nothing in that folder. Its record is in the store, in synced/HASH/:
#   versions    VERSION/PATH for each file, as the last sync left it
#   stamps      SIZE:MTIME/PATH for the same files. One that still has its stamp, and no new version, is not read
#   found       1/PATH for those of them that were there already. They are never deleted
#   index.PACK  VERSION/PATH for the files in a pack, which spares unpacking it again
#   project     which project that was
#   code        its snapshot, if the folder got all of it
# A version is a file's hash, followed by `x` if it is a program. For a symlink it is its target, followed by `@`.
# Without a record, every file there that differs from the project's counts as the user's.

# store_sync_folder FOLDER PACKS_DIR PROJECT: prints `kept PATH` or `deleted PATH`, ended by NUL, for each such file.
store_sync_folder() (
  local packs_dir=$2 project=$3 record
  set -o pipefail
  cd -P -- "$1" || exit
  record=$(sha256sum <<<"$PWD") || exit
  record=$CTX_STORE/synced/${record:0:24}
  [[ -d $record ]] || mkdir -p "$record" || exit
  store_lock_copy "$record" /dev/null || exit
  open_sync_record "$record" "$project" || exit
  sync_quickly "$record" "$packs_dir" 2>/dev/null || sync_fully "$record" "$packs_dir" || exit
  make_empty_folders .
)

# sync_fully RECORD PACKS_DIR: it also reports whatever has made the quick way fail.
sync_fully() {
  local record=$1 is_whole=1
  : >"$record/code" || return
  list_wanted_versions "$record" "$2" || return
  # These are short, so what follows costs little in a large project.
  only_in "$record/merge.wanted" "$record/versions" | sort -z -t / -k 2 >"$record/merge.new" || return
  only_in "$record/versions" "$record/merge.wanted" >"$record/merge.old" || return
  delete_departed_files "$record" || return
  add_touched_files "$record" || return
  judge_changed_files is_whole "$record" || return
  write_chosen_files "$record" "$2" || return
  [[ -z $is_whole ]] || echo "${CTX_PLAN[code]}" >"$record/code"
  remove_tree "$record"/merge.*
}

# open_sync_record RECORD PROJECT
open_sync_record() {
  local record=$1 last_project='' leftovers=("$1"/merge.*)
  ((${#leftovers[@]} == 0)) || remove_tree "${leftovers[@]}" || return
  [[ -e $record/versions ]] || : >"$record/code"
  : >>"$record/versions" || return
  # If a purge has taken them, every file is read.
  [[ -e $record/stamps ]] || sed -z 's|^[^/]*|-|' "$record/versions" >"$record/stamps" || return
  [[ ! -e $record/project || ! -e $record/found ]] || read -r last_project <"$record/project"
  [[ $last_project != "$2" ]] || return 0
  # What another project has put there is not this one's to delete.
  sed -z 's|^[^/]*|1|' "$record/versions" >"$record/found" && echo "$2" >"$record/project"
}

# list_wanted_versions RECORD PACKS_DIR: writes merge.wanted.
list_wanted_versions() {
  local record=$1 packs pack index indexes=() dead_files unused=()
  plan_list packs pack
  for pack in "${packs[@]}"; do
    index=$record/index.$pack
    if [[ ! -s $index ]]; then
      unpack_for_sync "$record" "$2" "$pack" || return
      (cd "$record/merge.$pack" && find . ! -type d -printf '%P\0' | print_versions) >"$record/merge.index" || return
      mv "$record/merge.index" "$index" || return
    fi
    # The newest pack counts, and sort keeps the first.
    indexes=("$index" "${indexes[@]}")
  done
  for index in "$record"/index.*; do
    [[ " ${packs[*]} " == *" ${index##*.} "* ]] || unused+=("$index")
  done
  on_files 2 rm -f "${unused[@]}"
  plan_list dead_files dead
  on_files 2 printf 'gone/%s\0' "${dead_files[@]}" | sort -z -s -u -t / -k 2 - "${indexes[@]}" |
    sed -z '/^gone\//d' >"$record/merge.wanted"
}

# unpack_for_sync RECORD PACKS_DIR PACK: into merge.PACK, unless it is there.
unpack_for_sync() {
  local folder=$1/merge.$3
  [[ ! -d $folder ]] || return 0
  mkdir "$folder" && tar -xz -C "$folder" --warning=no-timestamp --no-same-owner <"$2/$3.tgz"
}

# print_versions: of the files and symlinks among the paths on stdin. A file that cannot be read is left out.
print_versions() {
  local path target files=() line
  while IFS= read -r -d '' path; do
    if [[ -L $path ]]; then
      target=$(readlink -- "$path")
      target=${target//%/%25}
      printf '%s@/%s\0' "${target//\//%2F}" "$path"
    elif [[ -f $path ]]; then
      files+=("./$path")
    fi
  done
  ((${#files[@]} > 0)) || return 0
  while IFS= read -r line; do
    path=${line#* ./}
    # That is how sha256sum marks a name that it has escaped.
    [[ $line != \\* ]] || printf -v path %b "$path"
    line=${line#\\}
    line=${line:0:32}
    [[ ! -x $path ]] || line+=x
    printf '%s/%s\0' "$line" "$path"
  done < <(on_files 1 sha256sum "${files[@]}" 2>/dev/null)
}

# delete_departed_files RECORD: those that a sync has brought, and that have left the project since.
delete_departed_files() {
  local record=$1 departed=$1/merge.departed doomed=$1/merge.doomed list path
  [[ -s $record/merge.old ]] || return 0
  # A new version comes first, and so hides the old one.
  sort -z -s -u -t / -k 2 "$record/merge.new" "$record/merge.old" | only_in - "$record/merge.new" >"$departed" || return
  [[ -s $departed ]] || return 0
  paths_of <"$record/found" >"$record/merge.found" || return
  paths_of <"$departed" | only_in - "$record/merge.found" | print_versions >"$record/merge.present" || return
  in_both "$record/merge.present" "$departed" | paths_of |
    while IFS= read -r -d '' path; do
      find_link_above _ . "$path" || printf '%s\0' "$path"
    done >"$doomed" || return
  delete_listed_files . <"$doomed" || return
  for list in versions stamps found; do
    sed -z 's|^[^/]*|gone|' "$departed" | restamp "$record/$list" || return
  done
  sed -z 's|^|deleted |' "$doomed"
}

# add_touched_files RECORD: adds the files that have lost their stamp on the cluster to merge.new and merge.old.
add_touched_files() {
  local record=$1 touched=$1/merge.touched
  paths_of <"$record/stamps" | list_named_files . >"$record/merge.stamps" || return
  only_in "$record/stamps" "$record/merge.stamps" >"$touched" || return
  [[ -s $touched ]] || return 0
  paths_of <"$touched" >"$touched.paths" || return
  entries_of_paths "$record/versions" "$touched.paths" >>"$record/merge.old" || return
  entries_of_paths "$record/merge.wanted" "$touched.paths" | restamp "$record/merge.new"
}

# judge_changed_files &IS_WHOLE RECORD: those in merge.new. It lists VERSION/PATH in merge.write for those to write, and
# in merge.settled for all that will then be as in the project. It empties the result if any is kept.
judge_changed_files() {
  local record=$2 entry path verdict found=()
  local -A left_of=() present_of=()
  [[ -s $record/merge.new ]] || return 0
  paths_of <"$record/merge.new" >"$record/merge.paths" || return
  relist_parents <"$record/merge.paths"
  while IFS= read -r -d '' entry; do
    left_of["/${entry#*/}"]=${entry%%/*}
  done <"$record/merge.old"
  while IFS= read -r -d '' entry; do
    present_of["/${entry#*/}"]=${entry%%/*}
  done < <(print_versions <"$record/merge.paths")

  while IFS= read -r -d '' entry; do
    path=${entry#*/}
    judge_file verdict "$path" "${entry%%/*}" "${left_of["/$path"]}" "${present_of["/$path"]}"
    case $verdict in
      write) printf '%s\0' "$entry" >&3 || return ;;
      found) found+=("$path") ;;
      keep)
        printf 'kept %s\0' "$path"
        set_result "$1" ''
        continue
        ;;
    esac
    printf '%s\0' "$entry" >&4 || return
  done <"$record/merge.new" 3>"$record/merge.write" 4>"$record/merge.settled"
  ((${#found[@]} == 0)) || printf '1/%s\0' "${found[@]}" | restamp "$record/found"
}

# relist_parents: of the paths on stdin. NFS could otherwise hide a file that a job has just made.
relist_parents() {
  local path parent last_parent=''
  while IFS= read -r -d '' path; do
    parent=./$path
    parent=${parent%/*}
    [[ $parent == "$last_parent" ]] || relist "$parent"
    last_parent=$parent
  done
}

# judge_file &VERDICT PATH WANTED_VERSION LEFT_VERSION PRESENT_VERSION: the last two are empty if there is none.
#   write    it is missing, or as a sync left it
#   current  it is as a sync left it, and as wanted
#   found    someone else has put the wanted content there
#   keep     it is the user's, or something of theirs is in the way
judge_file() {
  local path=$2 wanted=$3 left=${4%x} present=$5
  if [[ $present == "$wanted" || $present == "${wanted}x" ]]; then
    set_result "$1" found
    [[ ${present%x} != "$left" ]] || set_result "$1" current
  elif [[ -n $present && (${present%x} == "$left" || ${present}x == "$wanted") ]] && ! find_link_above _ . "$path"; then
    set_result "$1" write
  elif find_obstacle _ . "$path" 1; then
    set_result "$1" keep
  else
    set_result "$1" write
  fi
}

# write_chosen_files RECORD PACKS_DIR: each from the newest pack that has its version. Then it updates the record.
write_chosen_files() {
  local record=$1 remaining=$1/merge.write batch=$1/merge.batch packs at
  [[ -s $record/merge.settled ]] || return 0
  plan_list packs pack
  for ((at = ${#packs[@]} - 1; at >= 0; at--)); do
    [[ -s $remaining ]] || break
    in_both "$remaining" "$record/index.${packs[at]}" >"$batch" || return
    [[ -s $batch ]] || continue
    unpack_for_sync "$record" "$2" "${packs[at]}" || return
    paths_of <"$batch" >"$batch.paths" || return
    if ! copy_listed_files "$record/merge.${packs[at]}" . "$batch.paths"; then
      discard_torn_files "$record" "$batch"
      return 1
    fi
    only_in "$remaining" "$batch" >"$record/merge.remaining.$at" || return
    remaining=$record/merge.remaining.$at
  done
  # The stamps go first: a version without a stamp would never be looked at again.
  paths_of <"$record/merge.settled" | list_named_files . | restamp "$record/stamps" || return
  restamp "$record/versions" <"$record/merge.settled"
}

# discard_torn_files RECORD BATCH_FILE: half a file, as a full disk leaves it, would later pass for the user's.
discard_torn_files() {
  local without_mode='s|^\([^/]*\)x/|\1/|'
  sed -z "$without_mode" "$2" "$1/versions" |
    only_in <(print_versions <"$2.paths" | sed -z "$without_mode") - | paths_of | delete_listed_files .
}
