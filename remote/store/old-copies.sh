# A working copy that is used again after many days. A purge may have taken some of its files, and is about to take more.
# The time of the file `stamp` is when the copy's files were last moved to the present.

OLD_COPY_DAYS=7

# is_old_copy UNIT_DIR
is_old_copy() {
  local unit_dir=$1
  [[ -e $unit_dir/shipped || -e $unit_dir/stamp ]] || return
  # Earlier versions wrote no stamp, and a purge takes it along with the oldest files.
  [[ -z $(find "$unit_dir/stamp" -mtime "-$OLD_COPY_DAYS" 2>/dev/null) ]]
}

# want_missing_files UNIT_DIR: makes the next installation bring the shipped files that are not there any more.
want_missing_files() (
  local unit_dir=$1 missing=$1/shipped.missing
  [[ -e $unit_dir/shipped ]] || exit 0
  paths_of <"$unit_dir/shipped" | sort -zu >"$missing.all" || exit
  list_named_files "$unit_dir/work" <"$missing.all" >"$missing.found" || exit
  paths_of <"$missing.found" | only_in "$missing.all" - >"$missing" || exit
  if [[ -s $missing ]]; then
    : >"$unit_dir/installed" || exit
    tidy_versions "$unit_dir" || exit
    mark_in_progress "$unit_dir" "$missing" || exit
  fi
  rm -f "$missing"{,.all,.found}
)

# renew_copy UNIT_DIR: moves the shipped files to the present. What the job made after them moves too, or it would look
# out of date. A file with a second link may belong to something else, and is left alone.
renew_copy() (
  local unit_dir=$1 work_dir=$1/work before=$1/shipped.before oldest='' list
  IFS=/ read -r -d '' oldest _ < <(paths_of <"$unit_dir/shipped" | list_named_files "$work_dir" | sort_by_time)
  if [[ -n $oldest ]]; then
    tidy_versions "$unit_dir" || exit
    : >"$unit_dir/shipped.dated" || exit
    # A folder that the job has closed keeps its times.
    find "$work_dir/" ! -type d -links 1 -newermt "@$((oldest - 1))" -printf '%s:%T@/%P\0' >"$before" 2>/dev/null
    move_times_to_present "$unit_dir" "$work_dir" "$unit_dir/shipped.dated" <"$before" || exit
    for list in "$unit_dir"/@(shipped|products); do
      sort -zu "$list" | in_both - "$before" | paths_of | list_named_files "$work_dir" | restamp "$list" || exit
    done
    rm -f "$before"
  fi
  : >"$unit_dir/stamp"
)
