# Leaving nothing behind on the login node.

# A session deletes its own folder 2 s after it has ended.
LOGOUT_PATIENCE_SECONDS=4

op_log_out() {
  local folder deadline=$((SECONDS + LOGOUT_PATIENCE_SECONDS))
  for folder in "$CTX_PRIVATE_DIR"/*/; do
    [[ $folder == "$CTX_SESSION_DIR/" ]] || require_ended_session "$folder" "$deadline"
  done
  remove_tree "$CTX_PRIVATE_DIR"
}

# require_ended_session FOLDER DEADLINE: one that was killed has left its folder behind.
require_ended_session() {
  local pid='' deadline=$2
  while [[ -d $1 ]] && ((SECONDS < deadline)); do
    sleep 0.1
  done
  [[ -d $1 ]] || return 0
  # Earlier releases wrote no id, and the folder may vanish at any moment.
  read -r pid 2>/dev/null <"$1/pid"
  if [[ -n $pid ]]; then
    is_alive "$pid" || return 0
  elif [[ -z $(find "$1" -maxdepth 0 -mtime -1 2>/dev/null) ]]; then
    return 0
  fi
  fail conflict "$CTX_PRIVATE_DIR on $HOSTNAME stays, because another sortie process of yours is using it."
}
