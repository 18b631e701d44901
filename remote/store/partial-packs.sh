# Uploads that have not finished. Each is packs/ID.RANDOM, where the id names the content.

# For find: an upload, as opposed to a finished pack or a version of this program.
UPLOAD_PATTERN='.*/[0-9a-f]+\.[0-9a-f]+'

# store_resume_upload UPLOAD EARLIER_UPLOADS: starts it as a copy of the longest upload of the same content, if there is
# one. It is a copy because another client, or a session that was given up for lost, may still be adding to that one.
store_resume_upload() {
  local packs_dir=$CTX_STORE/packs content=${1%%.*} others longest earlier
  others=("$packs_dir/$content".+([0-9a-f]))
  # Whatever goes wrong here only means that more is sent again.
  {
    if ((${#others[@]} > 0)); then
      longest=$(stat -c '%s %n' "${others[@]}" | sort -rn | sed '1!d; s/^[0-9]* //')
      cp --reflink=auto "$longest" "$packs_dir/$1" || store_discard_upload "$1"
    fi
    for earlier in $2; do
      store_discard_upload "$earlier"
    done
    find "$packs_dir" -maxdepth 1 -type f -regex "$UPLOAD_PATTERN" ! -name "$1" \
      \( -name "$content.*" -mmin +1 -o -mtime +0 \) -delete
  } 2>/dev/null
  return 0
}

# store_discard_upload UPLOAD
store_discard_upload() {
  rm -f "$CTX_STORE/packs/$1"
}

# store_finish_upload UPLOAD PATH: gives it its place in the store.
store_finish_upload() {
  mv -fT "$CTX_STORE/packs/$1" "$CTX_STORE/$2"
}

# store_publish_pack UPLOAD: other uploads of the pack are then of no use, whether they were cut off or still go on.
store_publish_pack() {
  local pack=packs/${1%%.*}
  # Another client may have published the pack just now, and deleted this upload. If there is still no pack afterwards,
  # store_link_packs reports it as missing.
  if ! store_finish_upload "$1" "$pack.tgz" 2>/dev/null && [[ -e $CTX_STORE/packs/$1 ]]; then
    store_finish_upload "$1" "$pack.tgz" || return
  fi
  on_files 2 rm -f "$CTX_STORE/$pack".+([0-9a-f])
}
