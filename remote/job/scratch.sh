# The unit's scratch folder, on this node's own disk.

make_scratch() {
  # Another rank may be making it too. What counts is checked next.
  [[ -d $CTX_SCRATCH_DIR ]] || mkdir -m 700 "$CTX_SCRATCH_DIR" 2>/dev/null
  if [[ ! -O $CTX_SCRATCH_DIR || -L $CTX_SCRATCH_DIR ]]; then
    echo "sortie: cannot make the scratch folder $CTX_SCRATCH_DIR on $HOSTNAME." >&2
    return 1
  fi
}

remove_scratch() {
  [[ ! -e $CTX_SCRATCH_DIR ]] || remove_tree "$CTX_SCRATCH_DIR"
}

# remove_from_scratch FILE...
remove_from_scratch() {
  rm -f -- "$@"
}

# remove_scratch_folder FOLDER
remove_scratch_folder() {
  remove_tree "$1"
}

# empty_scratch_folder FOLDER
empty_scratch_folder() {
  remove_tree "$1"
  mkdir "$1"
}
