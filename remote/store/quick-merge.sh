# The commonest sync: a few files were edited, and nothing is in their way.

# can_replace_edited UNIT_DIR: only the content of some shipped files has changed, and they are as they were shipped.
can_replace_edited() {
  local unit_dir=$1 path edited entries=() entry
  [[ -n ${CTX_PLAN[edited_pack]} && ! -s $unit_dir/spared && -e $unit_dir/shipped.packed ]] || return
  plan_list edited edited
  for path in "${edited[@]}"; do
    # grep would take a name with a newline for two, and find a name such as `-x` for an option.
    [[ -f $unit_dir/work/$path && $path != *$'\n'* && $path != [-\(\)!,]* ]] || return
    ! find_link_above _ "$unit_dir/work" "$path" || return
    revalidate_file "$unit_dir/work/$path"
  done
  while IFS= read -r -d '' entry; do
    entries+=(-e "$entry")
  done < <(list_edited "$unit_dir/work" "${edited[@]}")
  [[ $(exec grep -zacxF -e '' "${entries[@]}" "$unit_dir/shipped") == "${#edited[@]}" ]]
}

# replace_edited UNIT_DIR: what merge_incoming would do then, with a fraction of the processes. `exec` is timed on this.
replace_edited() {
  local unit_dir=$1 edited entry versions=()
  plan_list edited edited
  begin_change "$unit_dir" || return
  printf -- '-/%s\0' "${edited[@]}" >>"$unit_dir/shipped" || return
  tar -xzf - -C "$unit_dir/work" --warning=no-timestamp --no-same-owner --no-unquote -- "${edited[@]}" \
    <"$CTX_RUN_DIR/packs/${CTX_PLAN[edited_pack]}.tgz" || return
  while IFS= read -r -d '' entry; do
    versions+=("$entry")
  done < <(list_edited "$unit_dir/work" "${edited[@]}")
  printf '%s\0' "${versions[@]}" >>"$unit_dir/shipped.packed" || return
  if ((${#edited[@]} == 1)); then
    touch "$unit_dir/work/${edited[0]}" || return
  else
    printf '%s\0' "${versions[@]}" | date_as_new "$unit_dir/work" || return
  fi
  forget_bytecode "$unit_dir/work" "${edited[@]}" || return
  list_edited "$unit_dir/work" "${edited[@]}" | restamp "$unit_dir/shipped"
}

# list_edited FOLDER PATH...: list_named_files for a few files that are known to be there. It replaces this process.
list_edited() {
  cd "$1" && shift && exec find "$@" -maxdepth 0 -printf '%s:%T@/%p\0'
}
