# Listing the user's files, for `pull` and `cp`. A listing is gzipped, and starts with the folder that it is of.

# For find's -printf: type, mode, size, time, path and the target of a link.
FILE_ENTRY='=%y%m:%s:%T@/%p\0%l\0'

op_run_files() {
  local run=$1 was_live=''
  if store_is_live "$run"; then
    was_live=1
  fi
  cd "$CTX_STORE/runs/$run" 2>/dev/null || fail not_found "The folder of $run is gone."
  if [[ -s directory ]]; then
    list_remote_workdir "$run"
    return
  fi
  {
    printf '%s\0' "$PWD"
    print_unit_lists
    printf '%s\0' @(work) tasks/*/work | find_in ! -type d -printf "$FILE_ENTRY"
    # Code may have been unpacked meanwhile.
    [[ -z $was_live ]] || print_unit_lists
  } | gzip -1
}

# list_remote_workdir RUN: the run worked in a folder of the user's. This is what has changed there since.
list_remote_workdir() {
  local marker=$CTX_STORE/runs/$1/directory folder
  folder=$(<"$marker")
  cd "$folder" 2>/dev/null || fail not_found "$1 worked in $folder, which is gone."
  {
    printf '%s\0' "$folder"
    find . -samefile "$CTX_STORE" -prune -o ! -type d -newer "$marker" -printf "$FILE_ENTRY"
  } | gzip -1
}

# The lists of the files that are not results.
print_unit_lists() {
  printf '%s\0' {,tasks/*/}@(shipped|products|links) | xargs -0r grep -szaH '' --
}

# find_in EXPRESSION...: find, starting at the NUL-ended paths on stdin. A running job may delete files meanwhile.
find_in() {
  # xargs appends the paths, and find wants them first. $0 says where the expression ends.
  # shellcheck disable=SC2016
  xargs -0r bash -c 'exec find "${@:$0+1}" "${@:1:$0}"' $# "$@" 2>/dev/null
}

# A symbolic link is followed only if it is the path itself.
op_tree() {
  local path=$1 name=$2 top
  if ! expand_absolute_path top "$path"; then
    fail usage "$path uses \$$top, which is not set on $HOSTNAME." "Write the path in full."
  fi
  if [[ -n $name && (-d $top || $path == */) ]]; then
    top=${top%/}/$name
  fi
  set -o pipefail
  {
    printf '%s\0' "$top"
    [[ ! -e $top ]] || find -H "$top" -ignore_readdir_race -printf "${FILE_ENTRY/\%p/%P}"
  } | gzip -1
}

op_hashes() {
  local paths=$1
  # The client sees which files are left out.
  printf %b "$paths" | xargs -0r sha256sum 2>/dev/null
  return 0
}

op_hash_start() {
  local path=$1 length=$2
  printf -v path %b "$path"
  # A file that cannot be read gives a hash that does not match.
  head -c "$length" "$path" 2>/dev/null | sha256sum
}
