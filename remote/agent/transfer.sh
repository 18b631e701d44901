# Reading and writing the user's files, for `pull` and `cp`.
# Paths come escaped for `printf %b`, since a name may hold any bytes. In a list, each is ended by NUL.

# A file may change or vanish while it is read. The client finds that out from the entries that follow the bytes.
op_fetch() {
  local paths=$1 limit=$2
  send_output out print_contents "$paths" "$limit"
  send_output stamps print_entries "$paths"
}

# print_contents PATHS LIMIT
print_contents() {
  printf %b "$1" | xargs -0 cat 2>/dev/null | head -c "$2"
}

# print_entries PATHS: the client asks again, by itself, for a file that has none.
print_entries() {
  printf %b "$1" | find_in -maxdepth 0 -printf "$FILE_ENTRY" 2>/dev/null
  return 0
}

stream_pieces() {
  local path=$1 from=$2 to=$3 lengths=$4 at length complaint
  printf -v path %b "$path"
  for ((at = from; at < to; at += length)); do
    if [[ -n $lengths ]]; then
      length=${lengths%% *}
      lengths=${lengths:${#length}+1}
    else
      read -r -u "$CTX_TOLD_FD" length || return
    fi
    [[ $length != 0 && -f $path ]] || break
    if ! send_output piece read_range "$path" "$at" "$length" && [[ -e $path ]]; then
      return 1
    fi
  done
  { complaint=$(find -H "$path" -maxdepth 0 -printf "$FILE_ENTRY" 2>&1 >&3); } 3>&1
  # No entry tells the client that the file is gone, which one that cannot be reached is not.
  if [[ -n $complaint && $complaint != *': '@(No such file or directory|Not a directory|Stale file handle) ]]; then
    printf '%s\n' "$complaint" >&2
    return 1
  fi
}

# The hash is taken after the tail is read, so it vouches for the tail too.
op_tails() {
  while (($# > 0)); do
    local path=$1 from=$2 to=$3
    shift 3
    printf -v path %b "$path"
    send_output piece print_tail "$path" "$from" "$to"
    print_start_hash "$path" "$to"
  done
}

# print_tail PATH FROM TO: the client fetches a file whole if its tail is missing, and then hears of any error.
print_tail() {
  [[ ! -f $1 ]] || read_range "$1" "$2" $(($3 - $2)) 2>/dev/null
}

op_make() {
  local folders=$1 links=$2
  {
    printf %b "$folders" | xargs -0r mkdir -p --
    printf %b "$links" | xargs -0r -n 2 ln -sfT --
  } 2>&1
  return 0
}

stream_unpack() {
  local folder=$1 partial=$2 offset=$3 size=$4
  printf -v folder %b "$folder"
  printf -v partial %b "$partial"
  pipe_through collect_and_unpack "$folder" "$partial" "$offset" "$size"
}

# collect_and_unpack FOLDER PARTIAL OFFSET SIZE: the status is 2 if tar could not write some of the files.
collect_and_unpack() {
  local folder=$1 partial=$2 offset=$3 size=$4 status=1
  # Where the archive cannot be kept, tar says which files that concerns.
  if ((offset == 0)) && ! (umask 077 && : >>"$partial") 2>/dev/null; then
    unpack_archive_into "$folder"
    return
  fi
  if write_input_at "$partial" "$offset"; then
    has_size "$partial" "$size" || return
    unpack_archive_into "$folder" <"$partial"
    status=$?
  fi
  rm -f "$partial"
  return "$status"
}

# unpack_archive_into FOLDER
unpack_archive_into() {
  cd "$1" && tar -x --warning=no-timestamp --no-same-owner --no-same-permissions
}

op_partial() {
  local path=$1 other
  printf -v path %b "$path"
  for other in "${path%.*}".*; do
    if [[ $other != "$path" || -L $other ]]; then
      rm -f "$other"
    fi
  done
  (umask 077 && : >>"$path") && stat -c %s "$path"
}

stream_write_at() {
  local path=$1 offset=$2
  printf -v path %b "$path"
  pipe_through write_input_at "$path" "$offset"
}

# write_input_at PATH OFFSET
# A session that was given up for lost may still be writing. It can only write the same bytes to the same place.
write_input_at() {
  dd of="$1" bs=256k conv=notrunc,nocreat oflag=seek_bytes,nofollow seek="$2" status=none
}

op_place() {
  local partial=$1 path=$2 size=$3 mode=$4 modified=$5
  printf -v partial %b "$partial"
  printf -v path %b "$path"
  # An earlier copy of this request has placed it.
  if [[ ! -e $partial ]]; then
    [[ $(exec stat -c %s:%Y -- "$path") == "$size:${modified%.*}" ]] || fail_upload "$path"
    return
  fi
  require_whole_upload "$partial" "$size"
  printf -v mode %o $((mode & ~$(umask)))
  chmod "$mode" "$partial" && touch -d "@$modified" "$partial" && mv -fT "$partial" "$path"
}
