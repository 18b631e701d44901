# Bytes that the client sends without waiting for an answer. The operation that needs them checks that they arrived.

# receive_bytes SIZE PATH anew|append: takes the bytes off stdin, even if they cannot be stored.
# A relative path is in the store.
receive_bytes() {
  local size=$1 path=$2 mode=$3
  timeout "$CLIENT_SILENCE_SECONDS" head -c "$size" | {
    write_upload "$path" "$mode" || cat >/dev/null
  } 2>>"$CTX_SESSION_DIR/write-errors"
  ((PIPESTATUS[0] == 0)) || exit
}

# write_upload PATH anew|append
write_upload() {
  local file=$1
  [[ $1 == /* ]] || file=${CTX_STORE:-$CTX_SESSION_DIR}/$1
  if [[ $2 == append ]]; then
    cat >>"$file"
    return
  fi
  if [[ ! -d ${file%/*} ]]; then
    [[ $1 == /* ]] || (store_create)
    mkdir -p "${file%/*}"
  fi
  cat >"$file"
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

# adopt_pack UPLOAD SIZE
adopt_pack() {
  if ! has_size "$CTX_STORE/packs/$1" "$2"; then
    # Half a pack must not keep a full disk full.
    store_discard_upload "$1"
    fail_upload "packs/$1"
  fi
  store_publish_pack "$1" || exit
}

op_lacking() {
  local pack
  for pack; do
    [[ -s $CTX_STORE/packs/$pack.tgz ]] || echo "$pack"
  done
}
