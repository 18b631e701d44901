# The node's folders that a container gets.

# Those that sortie and the job's links need, and then the user's `mounts`.
bind_job_folders() {
  local folder link_paths link_path at mount_count destination source
  for folder in "$HOME" /tmp "$CTX_STORE" "$CTX_WORK_DIR" "${SLURM_TMPDIR-}" "${TMPDIR-}" "$CTX_SCRATCH_DIR"; do
    bind_in_place "$folder"
  done
  plan_list link_paths link_path
  for link_path in "${link_paths[@]}"; do
    bind_in_place "$(readlink "$CTX_WORK_DIR/$link_path")"
  done
  plan_count mount_count mount_path
  for ((at = 0; at < mount_count; at++)); do
    plan_item destination mount_path "$at"
    plan_item source mount_source "$at"
    bind_mount "$source" "$destination" || return
  done
}

# bind_in_place PATH: makes it mean the same inside as outside, also where it leads through a symbolic link.
bind_in_place() {
  local path
  [[ $1 == /?* && -e $1 ]] || return 0
  for path in "$(readlink -f "$1")" "${1%/}"; do
    is_bound "$path" || add_bind "$path" "$path"
  done
}

# bind_mount SOURCE DESTINATION
bind_mount() {
  local inside outside problem
  if ! expand_path inside "$2"; then
    problem="$2 uses \$$inside, which is not set"
  elif ! expand_absolute_path outside "$1"; then
    problem="$inside uses \$$outside, which is not set"
  elif [[ ! -e $outside ]]; then
    problem="$inside comes from $outside, which does not exist"
  else
    add_bind "$outside" "$inside"
    return 0
  fi
  # A setup on the login node does without what only a job has.
  [[ -n ${SLURM_JOB_ID-} ]] || return 0
  echo "sortie: the mount $problem on $HOSTNAME." >&2
  return 1
}
