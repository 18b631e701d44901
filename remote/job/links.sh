# The job's `links`: symbolic links from its working copy to data, or to the files of other runs.

# make_links strict|lenient: a shared setup is lenient about targets that do not exist.
make_links() {
  local at link_count path link_target target
  plan_count link_count link_path
  for ((at = 0; at < link_count; at++)); do
    plan_item path link_path "$at"
    plan_item link_target link_target "$at"
    if ! resolve_link_target target "$link_target"; then
      echo "sortie: the link $path uses \$$target, which is not set on $HOSTNAME."
      return 1
    fi
    # Another node may have only just made it.
    [[ -e $target ]] || relist "${target%/*}"
    if [[ ! -e $target && $1 == strict ]]; then
      echo "sortie: the link $path points at $target, which does not exist."
      return 1
    fi
    if [[ -e $CTX_WORK_DIR/$path && ! -L $CTX_WORK_DIR/$path ]]; then
      echo "sortie: the link $path would replace a file of that name."
      return 1
    fi
    store_make_link "$path" "$target" || return
  done
}

# resolve_link_target &PATH TARGET: fails as expand_path does.
resolve_link_target() {
  local place=${2#*:}
  case $2 in
    run:*) set_result "$1" "$CTX_STORE/runs/$place" ;;
    task:*) set_result "$1" "$CTX_STORE/runs/${place%%/*}/tasks/$CTX_TASK/${place#*/}" ;;
    *) expand_absolute_path "$1" "${2#path:}" ;;
  esac
}
