# Listing, reading and writing the user's files. A NAMES argument is absolute paths, each ended by NUL, escaped for
# printf %b, since a name may hold any bytes. Listings come gzipped, and begin with the folder that they are of.

FILE_ENTRY='=%y%m:%s:%T@/%p\0%l\0'

# op_run_files RUN: the files of each working copy, and the lists that tell which of them the run did not make.
op_run_files() {
  local was_live='' base
  [[ ! -e live/$1 ]] || was_live=1
  cd "runs/$1" 2>/dev/null || fail not_found "The folder of $1 is gone."
  if [[ -s directory ]]; then
    base=$(<directory)
    cd "$base" 2>/dev/null || fail not_found "$1 worked in $base, which is gone."
    { printf '%s\0' "$base" && find . -samefile "$store" -prune -o ! -type d -newer "$store/runs/$1/directory" -printf "$FILE_ENTRY"; } | gzip -1
  else
    {
      printf '%s\0' "$PWD"
      unit_lists
      printf '%s\0' wor[k] tasks/*/work | find_in ! -type d -printf "$FILE_ENTRY"
      # Code may have been unpacked meanwhile.
      [[ -z $was_live ]] || unit_lists
    } | gzip -1
  fi
}

unit_lists() {
  printf '%s\0' {,tasks/*/}@(shipped|products|links) | xargs -0r grep -szaH '' --
}

# find_in EXPRESSION...: find, starting at the paths on stdin.
find_in() {
  # shellcheck disable=SC2016
  xargs -0r bash -c 'exec find "${@:$0+1}" "${@:1:$0}"' $# "$@" 2>/dev/null
}

# op_tree PATH [NAME]: what is at the path as a user wrote it, or at NAME within it. Only the path itself is followed.
op_tree() {
  local expanded
  expand_path "$1" || fail usage "$1 uses \$$expanded, which is not set on $HOSTNAME." "Write the path in full."
  [[ $expanded == /* ]] || expanded=$HOME/$expanded
  if [[ -n ${2-} && (-d $expanded || $1 == */) ]]; then expanded=${expanded%/}/$2; fi
  set -o pipefail
  {
    printf '%s\0' "$expanded"
    [[ ! -e $expanded ]] || find -H "$expanded" -ignore_readdir_race -printf "${FILE_ENTRY/\%p/%P}"
  } | gzip -1
}

# op_fetch NAMES LIMIT: the files' bytes, one after another, and then how each looks now.
op_fetch() {
  send out concatenate "$1" "$2"
  send stamps stamps "$1"
}

concatenate() {
  printf %b "$1" | xargs -0 cat 2>/dev/null | head -c "$2"
}

stamps() {
  printf %b "$1" | find_in -maxdepth 0 -printf "$FILE_ENTRY"
  return 0
}

# stream_pieces NAME FROM TO PIECE_BYTES PIECES_AHEAD: then prints the file's entry. The name has no NUL.
stream_pieces() {
  local path at
  printf -v path %b "$1"
  for ((at = $2; at < $3; at += $4)); do
    ((at < $2 + $4 * $5)) || read -r -n 1 -u "$credit" _
    [[ -f $path ]] || break
    send piece read_range "$path" "$at" $(($3 - at < $4 ? $3 - at : $4)) || [[ ! -e $path ]] || return
  done
  find -H "$path" -maxdepth 0 -printf "$FILE_ENTRY" 2>/dev/null
  return 0
}

# op_hashes NAMES
op_hashes() {
  printf %b "$1" | xargs -0r sha256sum 2>/dev/null
  return 0
}

# op_hash_start NAME LENGTH
op_hash_start() {
  local path
  printf -v path %b "$1"
  head -c "$2" "$path" 2>/dev/null | sha256sum
}

# op_make FOLDERS LINKS: both are NAMES; the links are pairs of what each says and where it goes.
op_make() {
  printf %b "$1" | xargs -0r mkdir -p -- && printf %b "$2" | xargs -0r -n 2 ln -sfT --
}

# stream_unpack NAME: a tar archive from the client, into that folder.
stream_unpack() {
  local path
  printf -v path %b "$1"
  cd "$path" && pipe_through tar -x --warning=no-timestamp --no-same-owner --no-same-permissions
}

# op_partial NAME: how much of an upload is there. Its other versions, named alike up to the last dot, are dropped.
op_partial() {
  local path other
  printf -v path %b "$1"
  for other in "${path%.*}".*; do [[ $other == "$path" && ! -L $other ]] || rm -f "$other"; done
  (umask 077 && : >>"$path") && stat -c %s "$path"
}

# stream_write_at NAME OFFSET: a session that was given up for lost can only write the same bytes to the same place.
stream_write_at() {
  local path
  printf -v path %b "$1"
  pipe_through dd of="$path" bs=256k conv=notrunc,nocreat oflag=seek_bytes,nofollow seek="$2" status=none
}

# op_place PARTIAL NAME SIZE MODE MTIME
op_place() {
  local partial path
  printf -v partial %b "$1"
  printf -v path %b "$2"
  [[ -e $partial ]] || { check_written "$path" "$3"; return; }
  check_written "$partial" "$3"
  chmod "$(printf %o $(($4 & ~$(umask))))" "$partial" && touch -d "@$5" "$partial" && mv -fT "$partial" "$path"
}
