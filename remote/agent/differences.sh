# Sending only what has changed in a text that the client asks for again and again, as the dashboard does.
# src/transport/differences.ts is the other side.

# The request is an operation and its arguments. Its reply is kept in the session's folder, for the next call.
op_difference() {
  local base=$1 keep=$2 discard=$3 name unwanted=()
  (dispatch_operation "${@:4}") >"$CTX_SESSION_DIR/reply.$keep" || exit
  print_difference "$CTX_SESSION_DIR/reply.$base" "$CTX_SESSION_DIR/reply.$keep" || exit
  for name in $base $discard; do
    unwanted+=("$CTX_SESSION_DIR/reply.$name")
  done
  on_files 2 rm -f "${unwanted[@]}"
}

# print_difference OLD_FILE NEW_FILE: a line `edits` and those of `diff -n`, or a line `whole` and the new text.
print_difference() {
  # A cluster need not have diff.
  if [[ -f $1 ]] && hash diff 2>/dev/null; then
    echo edits
    diff -an -- "$1" "$2"
    (($? < 2))
  else
    echo whole
    cat -- "$2"
  fi
}
