# Trimming a finished task's working copy, and filling a copy that lacks the project's files.

# fill_copy_from FOLDER UNIT_DIR VERSION: adds the files that work/ lacks, since a finished task keeps only what it made.
fill_copy_from() {
  local source_dir=$1 unit_dir=$2 version=$3 own_files=$2/shipped.own list=$2/shipped.filled
  if [[ -e $own_files ]]; then
    # An earlier try was cut off, perhaps in the middle of a file.
    list_files "$unit_dir/work" | paths_of | only_in - "$own_files" | delete_listed_files "$unit_dir/work" || return
  else
    list_files "$unit_dir/work" | paths_of >"$own_files.new" || return
    mv "$own_files.new" "$own_files" || return
  fi
  list_files "$source_dir" >"$list" &&
    cp -an --reflink=auto "$source_dir/." "$unit_dir/work/" 2>"$unit_dir/copy-errors"
  # A newer cp counts a file that it leaves alone as a failure, so its messages decide.
  if grep -v 'not replacing' "$unit_dir/copy-errors"; then
    return 1
  fi
  if [[ -s $own_files ]]; then
    date_refilled_files "$unit_dir" "$list" "$own_files" "$version" || return
  else
    date_copied_files "$unit_dir" "$list" "$version" || return
  fi
  mv "$list" "$unit_dir/shipped" && rm -f "$unit_dir/copy-errors" "$own_files"
}

# date_copied_files UNIT_DIR LIST VERSION: they are all that work/ holds. This brings the list up to date.
date_copied_files() {
  local unit_dir=$1 list=$2
  echo "$3" >"$unit_dir/shipped.dated" || return
  move_times_to_present "$unit_dir" "$unit_dir/work" "$unit_dir/shipped.dated" <"$list" || return
  # cp has given the folders old times too.
  find "$unit_dir/work" -type d -mmin "+$RECENT_MINUTES" -exec touch {} + || return
  list_files "$unit_dir/work" >"$list"
}

# date_refilled_files UNIT_DIR LIST OWN_FILES VERSION: the same beside a task's own files. The version that the task had
# before gets the same times again, so that what was built from it is still up to date.
date_refilled_files() (
  local unit_dir=$1 list=$2 own_files=$3 copied=$2.copied clock_file=$1/shipped.dated path
  set -o pipefail
  if [[ ! -e $clock_file || $(<"$clock_file") != "$4" ]]; then
    echo "$4" >"$clock_file" || exit
    if IFS= read -r -d '' path < <(paths_of <"$list" | in_both - "$own_files"); then
      echo "sortie: the files that an earlier attempt changed stay as it left them, such as $path." \
        "Delete that there to get the project's own." >&2
    fi
  fi
  # An own file hides the project's, which stays on the list with a stamp that the file does not have.
  paths_of <"$list" | only_in - "$own_files" | list_named_files "$unit_dir/work" >"$copied" || exit
  move_times_to_present "$unit_dir" "$unit_dir/work" "$clock_file" <"$copied" || exit
  paths_of <"$copied" | list_named_files "$unit_dir/work" | restamp "$list" && rm "$copied"
)

# store_trim_copy UNIT_DIR: a finished task keeps only what it made or changed, so that a sweep does not multiply the
# project's files.
store_trim_copy() {
  local unit_dir=$1 children_files=("$CTX_RUN_DIR"/children.*)
  [[ -z ${CTX_PLAN[remote]} && -e $unit_dir/shipped ]] || return 0
  # The jobs that this task has submitted go on working here.
  ((${#children_files[@]} == 0)) || ! grep -qs " ${unit_dir##*/} ;\$" "${children_files[@]}" || return 0
  # What cannot be deleted only takes space.
  (
    cd "$unit_dir/work" || exit
    list_files . | in_both - "$unit_dir/shipped" | paths_of | xargs -0r rm -f --
    find . -name __pycache__ -type d -prune -exec rm -rf {} +
    find . -mindepth 1 -type d -empty -delete
  ) 2>/dev/null
  rm -f "$unit_dir"/{shipped,shipped.packed,installed}
}
