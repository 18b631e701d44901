# The unit's own copy of the project. `installed` names the snapshot in it, and `shipped` lists the shipped files as
# `SIZE:MTIME/PATH`, each ended by NUL: whatever differs from that list was made by the job.

# Brings $work to the plan's snapshot, touching nothing that commands made there.
install_code() {
  local have packs pack all wanted=() extent=whole incoming=$unit/incoming
  [[ -z ${plan[remote]} ]] || return 0
  read_installed
  [[ $have != "${plan[code]}" ]] || return 0
  plan_list pack
  all=("${list[@]}")
  if [[ ! -d $work ]]; then
    unpack "$incoming" "${all[@]}" && list_files "$incoming" >"$unit/shipped" && mv -T "$incoming" "$work" || return
  elif [[ ! -e $unit/shipped ]]; then
    unpack "$incoming" "${all[@]}" && fill_copy_from "$incoming" && remove_tree "$incoming" || return
  elif [[ $have == "${plan[previous]}" ]] && can_replace_edited; then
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

# Sets $have and $packs. A file that was left out counts again as soon as its place is free.
read_installed() {
  local path
  have='' packs=''
  [[ ! -e $unit/installed ]] || read -r have packs <"$unit/installed"
  [[ ! -s $unit/spared || $have == /* ]] || while IFS= read -r -d '' path; do
    is_taken "$path" || have=''
  done <"$unit/spared"
}

is_taken() {
  [[ -e $work/$1 || -L $work/$1 ]]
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
  sed -z 's|^[^/]*/||'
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
  local own=$unit/shipped.own
  if [[ -e $own ]]; then
    # An earlier try was cut off, perhaps in the middle of a file.
    list_files "$work" | paths_of | only_in - "$own" | delete_files "$work"
  else
    list_files "$work" | paths_of >"$own.new" && mv "$own.new" "$own"
  fi || return
  list_files "$1" >"$unit/shipped.new" && cp -an --reflink=auto "$1/." "$work/" 2>"$unit/copy-errors"
  # Newer cp counts a file that it leaves alone as a failure.
  ! grep -v 'not replacing' "$unit/copy-errors" && mv "$unit/shipped.new" "$unit/shipped" && rm -f "$unit/copy-errors" "$own"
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
