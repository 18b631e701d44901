# The commonest sync of a user's folder: at most a few files were edited, and nothing has changed there.
# It does what synced-folder.sh would, with a third of the processes. The folder is the current one.

# sync_quickly RECORD PACKS_DIR: fails if this is not that case.
sync_quickly() {
  local record=$1 last_code='' changes edited
  [[ ! -s $record/code ]] || read -r last_code <"$record/code"
  [[ -n $last_code ]] || return
  [[ $last_code == "${CTX_PLAN[code]}" || ($last_code == "${CTX_PLAN[previous]}" && -n ${CTX_PLAN[edited_pack]}) ]] || return
  # A file that is missing makes this fail.
  # shellcheck disable=SC2094 # The list is only read.
  changes=$(paths_of <"$record/stamps" | print_stamps 2>/dev/null | sort -z - "$record/stamps" | uniq -zu | wc -c) || return
  ((changes == 0)) || return
  [[ $last_code != "${CTX_PLAN[code]}" ]] || return 0

  plan_list edited edited
  are_as_synced "$record" "${edited[@]}" || return
  : >"$record/code" || return
  if ! write_edited_files "$2/${CTX_PLAN[edited_pack]}.tgz" "${edited[@]}"; then
    # Half a file would later pass for the user's.
    printf '%s\0' "${edited[@]}" | print_versions | only_in - "$record/versions" | paths_of | delete_listed_files .
    return 1
  fi
  (list_edited . "${edited[@]}") | restamp "$record/stamps" || return
  printf '%s\0' "${edited[@]}" | print_versions | restamp "$record/versions" || return
  echo "${CTX_PLAN[code]}" >"$record/code"
}

# print_stamps: list_named_files for paths that must all exist.
print_stamps() {
  xargs -0r stat --printf '%s:%.10Y/%n\0' --
}

# are_as_synced RECORD PATH...: by their content.
are_as_synced() {
  local record=$1 path entry entries=()
  for path in "${@:2}"; do
    # grep would take a name with a newline for two, and find a name such as `-x` for an option.
    [[ $path != *$'\n'* && $path != [-\(\)!,]* ]] || return
    ! find_link_above _ . "$path" || return
  done
  while IFS= read -r -d '' entry; do
    entries+=(-e "$entry")
  done < <(printf '%s\0' "${@:2}" | print_versions)
  [[ $(exec grep -zacxF -e '' "${entries[@]}" "$record/versions") == "$(($# - 1))" ]]
}

# write_edited_files PACK_FILE PATH...
write_edited_files() {
  local options=(--warning=no-timestamp --no-same-owner --no-unquote)
  if (($# == 2)); then
    tar -xzmf - "${options[@]}" -- "$2" <"$1"
  else
    tar -xzf - "${options[@]}" -- "${@:2}" <"$1" && (list_edited . "${@:2}") | date_as_new .
  fi
}
