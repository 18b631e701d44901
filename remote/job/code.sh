# The unit's own copy of the project. `installed` names the snapshot in it, and `shipped` lists the shipped files as
# `SIZE:MTIME/PATH`, each ended by NUL: whatever differs from that list was made by the job.

# Brings $work to the plan's snapshot, touching nothing that commands made there.
install_code() {
  local have='' packs='' pack all wanted=() extent=whole incoming=$unit/incoming
  [[ -z ${plan[remote]} ]] || return 0
  [[ ! -e $unit/installed ]] || read -r have packs <"$unit/installed"
  [[ $have != "${plan[code]}" ]] || return 0
  plan_list pack
  all=("${list[@]}")
  if [[ ! -d $work ]]; then
    unpack "$incoming" "${all[@]}" && list_files "$incoming" >"$unit/shipped" && mv -T "$incoming" "$work" || return
  elif [[ ! -e $unit/shipped ]]; then
    unpack "$incoming" "${all[@]}" && fill_copy_from "$incoming" && remove_tree "$incoming" || return
  elif [[ -n ${plan[edited_pack]} && $have == "${plan[previous]}" && ! -e $unit/spared ]]; then
    replace_edited || return
  else
    [[ -z $have || $have != "${plan[previous]}" ]] || extent=edits
    for pack in "${all[@]}"; do
      [[ $extent == edits && " $packs " == *" $pack "* && $pack != "${plan[pack]}" ]] || wanted+=("$pack")
    done
    unpack "$incoming" "${wanted[@]}" && merge_incoming "$incoming" $extent || return
  fi
  echo "${plan[code]} ${all[*]}" >"$unit/installed"
}

# unpack FOLDER PACK...: later packs overwrite earlier ones.
unpack() {
  local files=("${@:2}")
  [[ ! -e $1 ]] || remove_tree "$1"
  mkdir "$1" || return
  (($# > 1)) || return 0
  files=("${files[@]/%/.tgz}")
  (set -o pipefail && cd "$run/packs" && cat "${files[@]}" | tar -xzi -C "$1" --warning=no-timestamp --no-same-owner) || return
  plan_list dead
  ((${#list[@]} == 0)) || printf '%s\0' "${list[@]}" | delete_files "$1"
}

list_files() {
  find "$1/" ! -type d -printf '%s:%T@/%P\0'
}

# only_in A B: the NUL-ended entries of A that B lacks.
only_in() {
  sort -z "$1" "$2" "$2" | uniq -zu
}

paths_of() {
  sed -z 's|^[^/]*/||' "$@"
}

# delete_files FOLDER: those named on stdin, and the folders that this leaves empty.
delete_files() (
  cd "$1" || exit
  while IFS= read -r -d '' path; do
    [[ -d ./$path && ! -L ./$path ]] || files+=("./$path")
    [[ $path != */* || ./${path%/*} == "${parents[*]: -1}" ]] || parents+=("./${path%/*}")
  done
  on_files 2 rm -f "${files[@]}" || exit
  on_files 3 rmdir -p --ignore-fail-on-non-empty "${parents[@]}" 2>/dev/null
  exit 0
)

# Adds the files that $work lacks: a finished task has kept only what it made or changed.
fill_copy_from() {
  list_files "$1" >"$unit/shipped.new" && cp -an --reflink=auto "$1/." "$work/" 2>"$unit/copy-errors"
  # Newer cp counts a file that it leaves alone as a failure.
  ! grep -v 'not replacing' "$unit/copy-errors" && rm -f "$unit/copy-errors" && mv "$unit/shipped.new" "$unit/shipped"
}

# merge_incoming FOLDER whole|edits: moves in what differs from `shipped`, and deletes what left the project.
merge_incoming() {
  local new=$unit/shipped.new gone=$unit/shipped.gone
  paths_of "$unit/shipped" >"$gone.known" && spare_own_files "$1" "$gone.known" && list_files "$1" >"$new" || return
  if [[ $2 == whole ]]; then
    paths_of "$new" >"$gone.kept" && only_in "$gone.known" "$gone.kept" >"$gone"
  else
    plan_list removed
    ((${#list[@]} == 0)) || printf '%s\0' "${list[@]}" | sort -z - "$gone.known" | uniq -zd >"$gone"
  fi
  if [[ -s $gone ]]; then
    delete_files "$work" <"$gone" || return
    sed -z 's|^|gone/|' "$gone" >"$gone.marks"
  fi
  # Not cp --parents: in coreutils 9.1 it fails on an existing file that follows one in a new folder.
  (set -o pipefail && only_in "$new" "$unit/shipped" | sed -z 's|^[^/]*/|./|' | tar -c --format=posix -C "$1" --null -T - |
    tar -xp -C "$work" --warning=no-timestamp --no-same-owner) || return
  sort -z -s -u -t / -k 2 "$gone".mark[s] "$new" "$unit/shipped" | sed -z '/^gone\//d' >"$new.all" && mv "$new.all" "$unit/shipped" || return
  rm -rf "$1" "$new" "$gone" "$gone".*
}

# What `merge_incoming` would do with edits of shipped files alone, in a quarter of the processes.
replace_edited() {
  plan_list edited
  tar -xzf - -C "$work" --warning=no-timestamp --no-same-owner --no-unquote -- "${list[@]}" <"$run/packs/${plan[edited_pack]}.tgz" &&
    (cd "$work" && exec find "${list[@]/#/./}" -maxdepth 0 -printf '%s:%T@/%p\0') | sed -z 's|/\./|/|' |
    sort -z -s -u -t / -k 2 - "$unit/shipped" >"$unit/shipped.new" && mv "$unit/shipped.new" "$unit/shipped"
}

# spare_own_files FOLDER SHIPPED_PATHS: a checkpoint that was pulled into the project must not replace a newer one.
spare_own_files() {
  local path own=()
  while IFS= read -r -d '' path; do
    [[ ! -f $work/$path && ! -L $work/$path ]] || own+=("$1/$path")
  done < <(find "$1/" ! -type d -printf '%P\0' | only_in - "$2")
  ((${#own[@]})) || return 0
  echo "sortie: kept ${#own[@]} file(s) made on the cluster in place of the project's own, such as ${own[0]#"$1"/}." >&2
  : >"$unit/spared" && on_files 2 rm -f "${own[@]}"
}

# A finished task keeps only what it made or changed, so that a sweep does not multiply the project's files.
trim_copy() {
  [[ -z ${plan[remote]} && -e $unit/shipped ]] || return 0
  (
    cd "$work" || exit
    list_files . | sort -z - "$unit/shipped" | uniq -zd | paths_of | xargs -0r rm -f --
    find . -name __pycache__ -type d -prune -exec rm -rf {} +
    find . -mindepth 1 -type d -empty -delete
  ) 2>/dev/null
  rm -f "$unit/shipped" "$unit/installed"
}
