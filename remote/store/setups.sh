# What a setup leaves in a working copy. Those files are products, which `pull` does not count as results.

# store_note_files_before_setup UNIT_DIR: a list that is still there is from a setup that was killed, and stays.
store_note_files_before_setup() {
  local unit_dir=$1
  [[ -e $unit_dir/before-setup ]] || list_files "$unit_dir/work" >"$unit_dir/before-setup"
}

# store_note_setup_products UNIT_DIR
store_note_setup_products() {
  local unit_dir=$1
  list_files "$unit_dir/work" | only_in - "$unit_dir/before-setup" >>"$unit_dir/products"
  rm -f "$unit_dir/before-setup"
}

# store_copy_prepared BUILT_DIR UNIT_DIR: makes work/ a copy of the project as a shared setup left it.
store_copy_prepared() {
  local built_dir=$1 unit_dir=$2 link_paths
  # A first attempt has no such file.
  [[ $(cat "$unit_dir/installed" 2>/dev/null) != "$built_dir" ]] || return 0
  if [[ -e $unit_dir/shipped ]]; then
    remove_tree "$unit_dir/incoming"
    cp -a --reflink=auto "$built_dir.build/work" "$unit_dir/incoming" || return
    # The unit makes its own links.
    plan_list link_paths link_path
    if ((${#link_paths[@]} > 0)); then
      (cd "$unit_dir/incoming" && rm -f -- "${link_paths[@]}") || return
    fi
    merge_incoming "$unit_dir" whole || return
  else
    fill_copy_from "$built_dir.build/work" "$unit_dir" || return
  fi
  echo "$built_dir" >"$unit_dir/installed"
}

# store_adopt_prepared_copy UNIT_DIR: such a copy counts the setup's products as shipped, so a sync would delete them.
# This takes over the lists from before the setup.
store_adopt_prepared_copy() {
  local unit_dir=$1 installed=''
  read -r installed _ <"$unit_dir/installed"
  [[ $installed == /* ]] || return 0
  installed=$(<"$unit_dir/installed") && cp "$installed.build"/{shipped,installed} "$unit_dir/"
}
