# File operations that are safe on a shared file system. In the store, only store/ may use those that claim, replace or
# delete.

# create_once &OUTCOME PATH TEXT: the file appears whole or not at all, and only for the first process that tries.
# The outcome is `created`, `exists` or `unwritable`. It uses a hard link, which is atomic on NFS too.
create_once() {
  local path=$2 text=$3 complaint
  local draft=${path%"${path##*/}"}.draft.$HOSTNAME.$BASHPID
  if ! printf '%s\n' "$text" >"$draft"; then
    set_result "$1" unwritable
  elif complaint=$(LC_ALL=C exec ln -T "$draft" "$path" 2>&1); then
    set_result "$1" created
  elif [[ $complaint == *'not '@(permitted|supported|implemented)* ]] && create_without_link "$path" "$text"; then
    set_result "$1" created
  elif [[ $complaint == *'File exists'* || -e $path ]]; then
    set_result "$1" exists
  else
    set_result "$1" unwritable
  fi
  rm -f "$draft"
}

# create_without_link PATH TEXT: for file systems that have no hard links. The caller finds out why it failed.
create_without_link() {
  (set -o noclobber && printf '%s\n' "$2" >"$1") 2>/dev/null
}

# replace_file PATH LINE...: readers see the old lines or the new. Only one process may write the file.
replace_file() {
  printf '%s\n' "${@:2}" >"$1.new" && mv -f "$1.new" "$1"
}

# remove_tree PATH...: deletes folders that a job made read-only too. It follows no link, and enters no mount.
remove_tree() {
  # Only the errors of the second try count.
  if rm -rf --one-file-system -- "$@" 2>/dev/null; then
    return 0
  fi
  find "$@" -xdev -type d ! -perm -u=rwx -exec chmod u+rwx {} \; 2>/dev/null
  rm -rf --one-file-system -- "$@"
}

# relist FOLDER...: NFS remembers that a file was not there. Listing its folder makes it look again.
relist() {
  local folder
  for folder; do
    : "$folder"/*
  done
}

# on_files WORD_COUNT COMMAND... FILE...: runs the command, which is that many words long, on any number of files.
# With no file, it does not run.
on_files() {
  local word_count=$1
  shift
  if (($# - word_count > 2000)); then
    printf '%s\0' "${@:word_count+1}" | xargs -0 "${@:1:word_count}"
  elif (($# > word_count)); then
    "$@"
  fi
}

# find_in EXPRESSION...: find, starting at the NUL-ended paths on stdin.
find_in() {
  # xargs appends the paths, and find wants them first. $0 says where the expression ends.
  # shellcheck disable=SC2016
  xargs -0r bash -c 'exec find "${@:$0+1}" "${@:1:$0}"' $# "$@"
}

# read_range PATH OFFSET LENGTH
read_range() {
  dd if="$1" bs=256k iflag=skip_bytes,count_bytes skip="$2" count="$3" status=none
}
