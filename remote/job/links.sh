# The job's `links`: symbolic links from its working copy to data, or to the files of other runs.

# make_links strict|lenient: a shared setup is lenient about targets that do not exist.
make_links() {
  local at link_count path target
  plan_count link_count link_path
  for ((at = 0; at < link_count; at++)); do
    plan_item path link_path "$at"
    find_link_target target "$at" "$1" || return
    if [[ -e $CTX_WORK_DIR/$path && ! -L $CTX_WORK_DIR/$path ]]; then
      echo "sortie: the link $path would replace a file of that name."
      return 1
    fi
    store_make_link "$path" "$target" || return
  done
}

# In a shared folder, the first task has made the links. Each task checks that they are right for it too.
check_shared_links() {
  local at link_count path target
  plan_count link_count link_path
  for ((at = 0; at < link_count; at++)); do
    plan_item path link_path "$at"
    find_link_target target "$at" strict || return
    [[ $CTX_WORK_DIR/$path -ef $target ]] || relist "$CTX_WORK_DIR" "$CTX_WORK_DIR/${path%/*}"
    if [[ ! $CTX_WORK_DIR/$path -ef $target ]]; then
      echo "sortie: the link $path does not lead to $target. All tasks share one folder, and another task has made" \
        "or changed it. If each needs a target of its own, use folder: separate."
      return 1
    fi
  done
}

# find_link_target &PATH POSITION strict|lenient: says why, if it fails.
find_link_target() {
  local link_path link_target found
  plan_item link_path link_path "$2"
  plan_item link_target link_target "$2"
  if ! resolve_link_target found "$link_target" "$3"; then
    if [[ $link_target == path:* ]]; then
      echo "sortie: the link $link_path uses \$$found, which is not set on $HOSTNAME."
    else
      echo "sortie: the link $link_path cannot be made: the disk is full, or a purge has taken the list of its tasks."
    fi
    return 1
  fi
  # Another node may have only just made it.
  [[ -e $found ]] || relist "${found%/*}"
  if [[ ! -e $found && $3 == strict ]]; then
    echo "sortie: the link $link_path points at $found, which does not exist."
    return 1
  fi
  set_result "$1" "$found"
}

# resolve_link_target &PATH TARGET strict|lenient: for a path, it fails as expand_path does.
resolve_link_target() {
  local place=${2#*:} partner
  case $2 in
    run:*)
      set_result "$1" "$CTX_STORE/runs/$place"
      [[ ${place#*/} != tasks ]] || store_link_tasks_by_number "$CTX_STORE/runs/${place%%/*}"
      ;;
    task:*)
      store_paired_task partner "${place%%/*}" "$CTX_TASK" || [[ $3 == lenient ]] || return
      set_result "$1" "$CTX_STORE/runs/${place%%/*}/tasks/$partner/${place#*/}"
      ;;
    named:*) store_name_tasks "$1" "${place%%/*}" ;;
    *) expand_absolute_path "$1" "${2#path:}" ;;
  esac
}
