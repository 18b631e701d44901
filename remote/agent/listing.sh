# Listing the user's files, for `pull` and `cp`. A listing is gzipped, and starts with the folder that it is of.
# Besides entries, it has a record `!LINE` for each of find's complaints, and `#live TIME` if the run may still write.
# `#preparing UNIT` names a working copy that is still being filled, so that its lists are not complete.

# For find's -printf: type, mode, size, time, path and the target of a link.
FILE_ENTRY='=%y%m:%s:%T@/%p\0%l\0'
# A run's entries are one record each, so that they can be sorted. They end with the ctime, which no program can set back.
RUN_FILE_ENTRY='=%y%m:%s:%T@/%p//%l/%C@\0'

op_run_files() {
  local run=$1
  set -o pipefail
  print_run_listing "$run" | gzip -1
}

# print_run_listing RUN
print_run_listing() {
  local run=$1 was_live='' remote_folder=''
  if store_is_live "$run"; then
    current_time was_live
  fi
  cd "$CTX_STORE/runs/$run" 2>/dev/null || fail_to_enter "$CTX_STORE/runs/$run" "The folder of $run is gone."
  if [[ -s directory ]]; then
    remote_folder=$(<directory) || exit
    cd "$remote_folder" 2>/dev/null || fail_to_enter "$remote_folder" "$run worked in $remote_folder, which is gone."
  fi
  printf '%s\0' "${remote_folder:-$PWD}" ${was_live:+"#live $was_live"}
  if [[ -n $remote_folder ]]; then
    list_remote_workdir "$run" "$was_live"
  else
    list_working_copies "$was_live"
  fi
}

# fail_to_enter FOLDER MESSAGE_IF_GONE
fail_to_enter() {
  local complaint
  complaint=$(cd "$1" 2>&1)
  [[ $complaint != *'No such file'* ]] || fail not_found "$2"
  fail cluster_error "Cannot enter $1 on the cluster: ${complaint##*: }." 'Check its permissions.'
}

# list_working_copies WAS_LIVE
list_working_copies() {
  local was_live=$1
  if may_see_stale_files "$was_live"; then
    revalidate_files {,tasks/+([0-9])/}@(shipped|products|links|work)
  fi
  [[ -z $was_live ]] || print_preparing_units
  print_unit_lists
  with_complaints find_in_working_copies ! -type d -printf "$RUN_FILE_ENTRY"
  # Code may have been unpacked meanwhile.
  if [[ -n $was_live ]]; then
    print_preparing_units
    print_unit_lists
  fi
}

# These files exist while a setup runs, and while a prepared copy is being made.
print_preparing_units() {
  local mark
  for mark in {,tasks/+([0-9])/}@(before-setup|shipped.own); do
    printf '#preparing %s\0' "${mark%"${mark##*/}"}"
  done
}

# find_in_working_copies EXPRESSION...
find_in_working_copies() {
  local folder closed=()
  # A pattern passes over a folder that it cannot read. find complains of it.
  for folder in @(tasks) tasks/+([0-9]); do
    [[ ! -d $folder || (-r $folder && -x $folder) ]] || closed+=("$folder")
  done
  on_files 2 printf '%s\0' @(work) tasks/+([0-9])/work "${closed[@]}" | find_in "$@"
}

# list_remote_workdir RUN WAS_LIVE: what has changed since the submission, in a folder of the user's.
list_remote_workdir() {
  if may_see_stale_files "$2"; then
    revalidate_files .
  fi
  with_complaints find . -samefile "$CTX_STORE" -prune -o \
    ! -type d -newer "$CTX_STORE/runs/$1/directory" -printf "$RUN_FILE_ENTRY"
}

# may_see_stale_files WAS_LIVE: the end of any run changes live/, and caches last for a minute or two.
may_see_stale_files() {
  [[ -n $1 || -z $(find "$CTX_STORE/live" -maxdepth 0 -mmin +10 2>/dev/null) ]]
}

# The lists of the files that are not results. Without them, more files count as results.
print_unit_lists() {
  printf '%s\0' {,tasks/+([0-9])/}@(shipped|products|links) | xargs -0r grep -szaH -D skip '' --
  return 0
}

# with_complaints COMMAND...: adds the command's errors to its output, so that a listing shows where it has gaps.
with_complaints() {
  local complaints status lines
  { complaints=$("$@" 2>&1 >&3 3>&-); } 3>&1
  status=$?
  if ((status != 0)); then
    lines=${complaints:-The listing was cut short (status $status).}
    printf '%s\n' "$lines" | sed 's/^/!/' | tr '\n' '\0'
  fi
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
  revalidate_files "$top"
  set -o pipefail
  {
    printf '%s\0' "$top"
    [[ -L $top && ! -e $top ]] || with_complaints find -H "$top" -printf "${FILE_ENTRY/\%p/%P}"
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
  print_start_hash "$path" "$length"
}

# print_start_hash PATH LENGTH: a file that cannot be read gives a hash that does not match.
print_start_hash() {
  { [[ ! -f $1 ]] || exec head -c "$2" "$1" 2>/dev/null; } | sha256sum
}
