# What an administrator sees of a user's batch script. Slurm is given sortie's launcher, which would tell them nothing.

# store_name_launcher &FILE RUN_DIR NAME TEXT: a copy of the launcher that has the script's name, for squeue and sacct,
# and its text as comments, for `scontrol write batch_script`. The folder's name starts as the launcher's does, since
# that identifies the run's jobs. Leaves the variable as it is if the copy cannot be written.
store_name_launcher() {
  local run_dir=$2 named=$2/batch.sh.d/$3 code text
  code=$(<"$run_dir/batch.sh") || return
  text=$(sed 's/^/# | /; s/\r$//' <<<"$4") || return
  [[ -d ${named%/*} ]] || mkdir -p "${named%/*}" || return
  # Several jobs of a sweep may queue its next chunk at once.
  local draft=$run_dir/batch.sh.d/.$HOSTNAME.$BASHPID
  printf '%s\n' "$code" '# sortie runs this script:' "$text" >"$draft" || return
  mv -f "$draft" "$named" || return
  set_result "$1" "$named"
}
