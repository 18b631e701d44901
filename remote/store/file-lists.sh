# Lists of files, such as `shipped`. An entry is SIZE:MTIME/PATH, ended by NUL. What precedes the path is its stamp.

# list_files FOLDER
list_files() {
  find "$1/" ! -type d -printf '%s:%T@/%P\0'
}

# list_named_files FOLDER: the same for the paths on stdin, leaving out those that are missing or are folders.
# Any other error fails it.
list_named_files() (
  local complaints
  cd "$1" 2>/dev/null || exit 0
  {
    # shellcheck disable=SC2016 # For the new bash.
    complaints=$(
      exec 2>&1 >&3
      xargs -0r bash -c 'exec find "${@/#/./}" -maxdepth 0 ! -type d -printf "%s:%T@/%p\0"' find | sed -z 's|/\./|/|'
    )
  } 3>&1
  [[ -z $complaints ]] || ! grep -vE ': (No such file or directory|Not a directory)$' <<<"$complaints" >&2
)

# in_both LIST OTHER_LIST: neither may have an entry twice.
in_both() {
  sort -z "$1" "$2" | uniq -zd
}

# only_in LIST OTHER_LIST: the NUL-ended entries of the first file that the second lacks. Either may be `-` for stdin.
only_in() {
  if [[ $2 == - ]]; then
    sed -z p | sort -z "$1" - | uniq -zu
  else
    sort -z "$1" "$2" "$2" | uniq -zu
  fi
}

# Takes the stamps off the entries on stdin.
paths_of() {
  sed -z 's|^[^/]*/||'
}

# entries_of_paths LIST PATHS_FILE: those of the list's entries that have one of the paths.
entries_of_paths() {
  sed -z 's|^|gone/|' "$2" | sort -z -s -u -t / -k 2 - "$1" | only_in "$1" -
}

# restamp LIST: puts the entries on stdin in the list, in place of those with the same path.
# The stamp `gone` removes an entry.
restamp() {
  sort -z -s -u -t / -k 2 - "$1" | sed -z '/^gone\//d' >"$1.new" || return
  mv "$1.new" "$1"
}
