# Listing a run's files again and again, for `pull --watch`. src/transfer/listing-changes.ts is the other side.

op_run_file_changes() {
  local run=$1 base=$2 keep=$3 began ended how=changes
  local old=$CTX_SESSION_DIR/listing.$base new=$CTX_SESSION_DIR/listing.$keep
  set -o pipefail
  began=$(exec date +%s%3N)
  print_run_listing "$run" | sort -zu -T "$CTX_SESSION_DIR" >"$new" || return
  ended=$(exec date +%s%3N)
  [[ -f $old ]] || how=whole
  {
    printf '%s %s\0' "$how" $((ended - began))
    if [[ $how == whole ]]; then
      cat "$new"
    else
      sort -zm "$old" "$new" | uniq -zu
    fi
  } | gzip -1 || return
  rm -f "$old"
}

op_forget_listings() {
  local names=$1 name
  for name in $names; do
    rm -f "$CTX_SESSION_DIR/listing.$name"
  done
}
