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
  install_for_attempt "$2" copy_prepared "$1" "$2"
}

# copy_prepared BUILT_DIR UNIT_DIR
copy_prepared() {
  local built_dir=$1 unit_dir=$2 link_paths
  # A first attempt has no such file.
  [[ $(cat "$unit_dir/installed" 2>/dev/null) != "$built_dir" ]] || return 0
  if [[ -e $unit_dir/shipped ]]; then
    remove_tree "$unit_dir/incoming"
    cp -a --reflink=auto "$built_dir.build/work" "$unit_dir/incoming" || return
    list_prepared_versions "$built_dir.build" "$unit_dir/merge.versions" || return
    # The unit makes its own links.
    plan_list link_paths link_path
    on_files 2 printf 'gone/%s\0' "${link_paths[@]}" | restamp "$unit_dir/merge.versions" || return
    merge_incoming "$unit_dir" whole || return
    make_empty_folders "$unit_dir/work"
  else
    list_prepared_versions "$built_dir.build" "$unit_dir/shipped.packed" || return
    fill_copy_from "$built_dir.build/work" "$unit_dir" "$built_dir" || return
  fi
  echo "$built_dir" >"$unit_dir/installed"
}

# list_prepared_versions BUILD_DIR LIST: each build dates the project's files anew. So one that the setup has left alone
# is listed with its time in the pack, which is the same in every build.
list_prepared_versions() (
  local build_dir=$1 list=$2
  set -o pipefail
  list_files "$build_dir/work" >"$list" || exit
  # A build by an earlier version has the packs' times.
  [[ -e $build_dir/shipped.packed && -e $build_dir/shipped ]] || exit 0
  in_both "$list" "$build_dir/shipped" | paths_of >"$list.paths" || exit
  entries_of_paths "$build_dir/shipped.packed" "$list.paths" | restamp "$list" && rm "$list.paths"
)

# store_adopt_prepared_copy UNIT_DIR: such a copy counts the setup's products as shipped, so a sync would delete them.
# This leaves only the project's own files on the lists.
store_adopt_prepared_copy() {
  local unit_dir=$1 installed='' products=$1/shipped.products
  read -r installed _ <"$unit_dir/installed"
  [[ $installed == /* ]] || return 0
  installed=$(<"$unit_dir/installed").build
  cp "$unit_dir/shipped" "$products" || return
  sed -z 's|^[^/]*|gone|' "$installed/shipped" | restamp "$products" || return
  cat "$products" >>"$unit_dir/products" || return
  sed -z 's|^[^/]*|gone|' "$products" | restamp "$unit_dir/shipped" || return
  if [[ -e $installed/shipped.packed ]]; then
    cp "$installed/shipped.packed" "$unit_dir/" || return
  else
    cp "$installed/shipped" "$unit_dir/shipped.packed" || return
  fi
  rm "$products" && cp "$installed/installed" "$unit_dir/"
}
