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

# print_entries PATHS
print_entries() {
  printf %b "$1" | find_in -maxdepth 0 -printf "$FILE_ENTRY"
  return 0
}

stream_pieces() {
  local path=$1 from=$2 to=$3 piece_bytes=$4 ahead=$5 at length
  printf -v path %b "$path"
  for ((at = from; at < to; at += piece_bytes)); do
    ((at < from + piece_bytes * ahead)) || await_credit
    [[ -f $path ]] || break
    length=$((to - at < piece_bytes ? to - at : piece_bytes))
    if ! send_output piece read_range "$path" "$at" "$length" && [[ -e $path ]]; then
      return 1
    fi
  done
  # No entry tells the client that the file is gone.
  find -H "$path" -maxdepth 0 -printf "$FILE_ENTRY" 2>/dev/null
  return 0
}

op_make() {
  local folders=$1 links=$2
  printf %b "$folders" | xargs -0r mkdir -p -- || return
  printf %b "$links" | xargs -0r -n 2 ln -sfT --
}

stream_unpack() {
  local folder=$1
  printf -v folder %b "$folder"
  cd "$folder" || return
  pipe_through tar -x --warning=no-timestamp --no-same-owner --no-same-permissions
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

# A session that was given up for lost may still be writing. It can only write the same bytes to the same place.
stream_write_at() {
  local path=$1 offset=$2
  printf -v path %b "$path"
  pipe_through dd of="$path" bs=256k conv=notrunc,nocreat oflag=seek_bytes,nofollow seek="$offset" status=none
}

op_place() {
  local partial=$1 path=$2 size=$3 mode=$4 modified=$5
  printf -v partial %b "$partial"
  printf -v path %b "$path"
  # An earlier copy of this request has placed it.
  if [[ ! -e $partial ]]; then
    require_whole_upload "$path" "$size"
    return
  fi
  require_whole_upload "$partial" "$size"
  printf -v mode %o $((mode & ~$(umask)))
  chmod "$mode" "$partial" && touch -d "@$modified" "$partial" && mv -fT "$partial" "$path"
}
