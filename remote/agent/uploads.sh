# Bytes that the client sends without waiting for an answer. The operation that needs them checks that they arrived.

# receive_bytes SIZE PATH anew|append: takes the bytes off stdin, even if they cannot be stored. It then fails.
# A relative path is in the store.
receive_bytes() {
  local size=$1 file=$2 watchdog statuses
  [[ $2 == /* ]] || file=${CTX_STORE:-$CTX_SESSION_DIR}/$2
  end_session_if_stalled "$file" </dev/null >/dev/null 2>&1 {STATE_WIRE_FD}>&- &
  watchdog=$!
  disown "$watchdog"
  head -c "$size" | {
    write_upload "$file" "$2" "$3" || ! cat >/dev/null
  } 2>>"$CTX_SESSION_DIR/write-errors"
  statuses=("${PIPESTATUS[@]}")
  send_signal KILL "-$watchdog"
  ((statuses[0] == 0)) || exit
  return "${statuses[1]}"
}

# end_session_if_stalled FILE: the bytes may take any time, as long as they keep coming.
end_session_if_stalled() {
  local size last_size='' grew_at=$SECONDS
  while sleep 2 && is_alive $$; do
    size=$(stat -c %s -- "$1")
    if [[ $size != "$last_size" ]]; then
      last_size=$size
      grew_at=$SECONDS
    elif ((SECONDS - grew_at >= CLIENT_SILENCE_SECONDS)); then
      send_signal TERM $$
    fi
  done
}

# write_upload FILE PATH_AS_GIVEN anew|append
write_upload() {
  local file=$1
  if [[ $3 == append ]]; then
    # An upload that has been deleted is not wanted any more.
    [[ -e $file ]] && cat >>"$file"
    return
  fi
  if [[ ! -d ${file%/*} ]]; then
    [[ $2 == /* ]] || (store_create)
    mkdir -p "${file%/*}"
  fi
  cat >"$file"
}

# In the background, since the main loop must never wait for the client.
confirm_arrival() {
  (send_text confirmed) </dev/null >/dev/null 2>&1 &
  disown $!
}

# has_size PATH SIZE
has_size() {
  # A missing file has no size.
  [[ $(exec stat -c %s -- "$1" 2>/dev/null) == "$2" ]]
}

# require_whole_upload PATH SIZE: ends the operation, with the cause, unless all of the client's writes arrived.
require_whole_upload() {
  has_size "$1" "$2" || fail_upload "$1"
}

# fail_upload PATH
fail_upload() {
  cat "$CTX_SESSION_DIR/write-errors" >&2
  echo "$1 was not written whole." >&2
  exit 1
}

# adopt_pack UPLOAD SIZE: an upload that was only deleted is no error. Either the store has the pack, or the client
# hears that it is missing.
adopt_pack() {
  if has_size "$CTX_STORE/packs/$1" "$2"; then
    store_publish_pack "$1" || exit
    return
  fi
  # Half a pack must not keep a full disk full.
  store_discard_upload "$1"
  [[ ! -s $CTX_SESSION_DIR/write-errors ]] || fail_upload "packs/$1"
}

op_resume_upload() {
  local file=$1 earlier=$2
  store_resume_upload "$file" "$earlier"
  if [[ -s $CTX_STORE/packs/$file ]]; then
    wc -c <"$CTX_STORE/packs/$file" && sha256sum <"$CTX_STORE/packs/$file"
  fi
}

commit_discard_upload() {
  local file=$1
  store_discard_upload "$file"
}

op_finish_upload() {
  local file=$1 size=$2 path=$3
  on_exit store_discard_upload "$file"
  require_whole_upload "$CTX_STORE/packs/$file" "$size"
  store_finish_upload "$file" "$path"
}

op_lacking() {
  local pack unfinished=("$CTX_STORE"/packs/+([0-9a-f]).+([0-9a-f]))
  ((${#unfinished[@]} == 0)) || echo unfinished
  for pack; do
    [[ -s $CTX_STORE/packs/$pack.tgz ]] || echo "$pack"
  done
}
