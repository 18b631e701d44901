# Leaving nothing behind on the login node.

# A session deletes its own folder 2 s after it has ended.
LOGOUT_PATIENCE_SECONDS=4

op_log_out() {
  local folder deadline=$((SECONDS + LOGOUT_PATIENCE_SECONDS))
  while has_other_sessions && ((SECONDS < deadline)); do
    sleep 0.1
  done
  for folder in "$CTX_PRIVATE_DIR"/*/; do
    ! was_session_killed "$folder" || remove_tree "$folder"
  done
  if has_other_sessions; then
    fail conflict "$CTX_PRIVATE_DIR on $HOSTNAME stays, because another sortie process of yours is using it."
  fi
  # Not the whole tree: another session may begin at any moment, and its folder must stay.
  find "$CTX_PRIVATE_DIR" -maxdepth 1 ! -type d -delete
  remove_tree "$CTX_SESSION_DIR"
  rmdir --ignore-fail-on-non-empty "$CTX_PRIVATE_DIR"
}

has_other_sessions() {
  local folders=("$CTX_PRIVATE_DIR"/*/)
  ((${#folders[@]} > 1))
}

# was_session_killed FOLDER
was_session_killed() {
  local pid=''
  # Earlier releases wrote no id, and the folder may vanish at any moment.
  if ! read -r pid 2>/dev/null <"$1/pid"; then
    [[ -n $(find "$1" -maxdepth 0 -mtime +0 2>/dev/null) ]]
    return
  fi
  ! is_alive "$pid"
}
