# shellcheck shell=bash
# Shows a shipped file at ~/PATH without changing the real home: all else there is a link to the real thing.
real_home=$HOME
export HOME=$SORTIE_RUN_FOLDER/home${SORTIE_TASK:+-$SORTIE_TASK}
mount_in_home() {
  local rest=$1 inner=
  while :; do
    if [ -L "$HOME$inner" ]; then rm "$HOME$inner"; fi
    mkdir -p "$HOME$inner"
    find "$real_home$inner/" -mindepth 1 -maxdepth 1 -exec ln -st "$HOME$inner" {} + 2>/dev/null
    [[ $rest == */* ]] || break
    inner+=/${rest%%/*} rest=${rest#*/}
  done
  ln -sfT "$SORTIE_PROJECT/.mounts/home/$1" "$HOME/$1"
}
