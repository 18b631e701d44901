# Deleting ended runs, and whatever only they used.

# commit_remove check|delete RUN...
commit_remove() {
  local mode=$1 name user other trash=staging/removed.$session.$call
  local -A doomed=()
  shift
  for name; do doomed[$name]=1; done
  for name; do
    [[ ! -e live/$name ]] || fail conflict "$name has not ended." "Cancel it first: sortie cancel $name"
  done
  for user in live/*; do
    user=${user#live/}
    [[ -e runs/$user/linked ]] || continue
    while read -r other; do
      [[ -z $other || -z ${doomed[$other]} ]] || fail conflict "$user has not ended and links to $other." "Wait for $user, or cancel it."
    done <"runs/$user/linked"
  done
  [[ $mode == delete ]] || return 0
  make_store
  if mkdir "$trash" 2>/dev/null; then
    on_files 4 mv -t "$trash" -- "${@/#/runs/}" 2>/dev/null
    remove_tree "$trash"
  fi
  # On a full disk there is no room even for the folder above.
  for name; do [[ ! -e runs/$name ]] || remove_tree "runs/$name" || exit; done
  collect_garbage
}

collect_garbage() {
  local shared old
  # A pack with one link belongs to no run. One that has just arrived is spared; if it goes all the same, its client sends it again.
  find packs -type f \( \( -links 1 \( -name '*.tgz' -o -name '*.sh' \) \) -o -mtime +0 ! -name '*.tgz' ! -name '*.sh' \) -delete 2>/dev/null
  while IFS= read -r -d '' old; do remove_tree "$old"; done < <(find staging -mindepth 1 -maxdepth 1 -mtime +0 -print0)
  read_uses
  for shared in envs/* setups/* images/*; do
    [[ $uses == *$'\n'$shared$'\n'* ]] || free_shared "$shared"
  done
}

# Each run's `uses` lists the environments and images that it needs.
read_uses() {
  uses=$'\n'$(on_files 1 cat runs/*/uses staging/*/*/uses 2>/dev/null)$'\n'
}

# Withdraws the build first and looks again, so that a run submitted meanwhile either keeps it or builds anew.
free_shared() {
  local builds=("$1"/*) ready=
  [[ ! -e $1/ready ]] || { ready=$(<"$1/ready") && rm -f "$1/ready"; }
  read_uses
  if [[ $uses == *$'\n'$1$'\n'* ]]; then
    [[ -z $ready ]] || create_once "$1/ready" "$ready"
  else
    local build
    for build in "${builds[@]}"; do [[ $build == */ready ]] || remove_tree "$build"; done
    rmdir "$1" 2>/dev/null
  fi
  return 0
}
