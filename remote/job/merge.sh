# Changes a copy of the project that commands have worked in. It may be cut off at any point: `installed` is empty
# meanwhile, and a file gets the stamp `-` in `shipped` before it is touched, so the next merge writes or deletes it.

# merge_incoming FOLDER whole|edits: moves in what differs from `shipped`, and deletes what left the project.
merge_incoming() (
  set -o pipefail
  known=$unit/merge.known gone=$unit/merge.gone changes=$unit/merge.changes
  : >"$unit/installed" || exit
  if [[ $2 == whole ]]; then
    sed -zn '/^-\//p' "$unit/shipped" | restamp && paths_of <"$unit/shipped" >"$known" &&
      list_files "$1" | paths_of >"$changes" && only_in "$known" "$changes" >"$gone" || exit
    [[ ! -e $unit/spared ]] || : >"$unit/spared"
  else
    plan_list removed
    paths_of <"$unit/shipped" >"$known" && : >"$gone" || exit
    ((${#list[@]} == 0)) || printf '%s\0' "${list[@]}" | sort -z - "$known" | uniq -zd >"$gone" || exit
  fi
  if [[ -s $gone ]]; then
    sed -z 's|^|-/|' "$gone" | restamp && delete_files "$work" <"$gone" && sed -z 's|^|gone/|' "$gone" | restamp || exit
  fi
  find_changes "$1" && spare_own_files "$1" || exit
  # Not cp --parents: in coreutils 9.1 it fails on an existing file that follows one in a new folder.
  sed -z 's|^[^/]*|-|' "$changes" | restamp && sed -z 's|^[^/]*|.|' "$changes" | tar -c --format=posix -C "$1" --null -T - |
    tar -xp -C "$work" --warning=no-timestamp --no-same-owner && restamp <"$changes" || exit
  rm -rf "$1" "$known" "$gone" "$changes"
)

find_changes() {
  list_files "$1" | only_in - "$unit/shipped" >"$changes"
}

# Puts the entries on stdin in `shipped`, in place of those with the same path. The stamp `gone` removes one.
restamp() {
  sort -z -s -u -t / -k 2 - "$unit/shipped" | sed -z '/^gone\//d' >"$unit/shipped.new" && mv "$unit/shipped.new" "$unit/shipped"
}

# spare_own_files FOLDER: takes out of it whatever would replace something that a command made, such as a checkpoint
# that was pulled into the project. `spared` lists what stood in the way.
spare_own_files() {
  local entry path place left_out=() places=()
  # The count is 1 for a path that is new, and 3 for one that was shipped before.
  while IFS= read -r -d '' entry; do
    path=${entry:1} place=${entry:1}
    until is_taken "$place" || [[ $place != */* ]]; do place=${place%/*}; done
    is_taken "$place" || continue
    if [[ $place != "$path" ]]; then
      [[ ! -d $work/$place ]] || continue
    elif [[ $entry == 3* ]]; then
      [[ -d $work/$path && ! -L $work/$path ]] || continue
    fi
    left_out+=("$1/$path") places+=("$place")
  done < <(paths_of <"$changes" | sort -z - "$known" "$known" | uniq -zc | sed -zn 's/^ *\([13]\) /\1/p')
  ((${#left_out[@]})) || return 0
  echo "sortie: left out ${#left_out[@]} file(s) of the project, to keep what was made on the cluster, such as ${places[0]}. Delete that there to get the project's own." >&2
  printf '%s\0' "${places[@]}" >>"$unit/spared" && on_files 2 rm -f "${left_out[@]}" && find_changes "$1"
}

can_replace_edited() {
  local path
  [[ -n ${plan[edited_pack]} && ! -s $unit/spared ]] || return
  plan_list edited
  for path in "${list[@]}"; do [[ -f $work/$path ]] || return; done
}

# What `merge_incoming` would do with edits of shipped files alone, in a quarter of the processes.
replace_edited() {
  plan_list edited
  : >"$unit/installed" && printf -- '-/%s\0' "${list[@]}" >>"$unit/shipped" &&
    tar -xzf - -C "$work" --warning=no-timestamp --no-same-owner --no-unquote -- "${list[@]}" <"$run/packs/${plan[edited_pack]}.tgz" &&
    (cd "$work" && exec find "${list[@]/#/./}" -maxdepth 0 -printf '%s:%T@/%p\0') | sed -z 's|/\./|/|' | restamp
}
