# The record of a run's children: the jobs that its programs submit with sbatch, and those that these jobs submit.
# Slurm does not keep which job submitted which. So the run has an sbatch of its own on the PATH, which children inherit.

# store_write_sbatch_wrapper RUN_DIR
store_write_sbatch_wrapper() {
  local run_dir=$1
  printf '#!/bin/bash -p\n%s\n' "${SCRIPT_BODIES[_sortie_sbatch]}" >"$run_dir/bin/sbatch" || return
  # On a file system without modes, the job does without it.
  chmod 700 "$run_dir/bin/sbatch" 2>/dev/null || true
}

# store_has_children RUN...: any of them.
store_has_children() {
  local run files=()
  for run; do
    files+=("$CTX_STORE/runs/$run"/children.*)
  done
  ((${#files[@]} > 0))
}

# store_read_children &CHILDREN RUN TASK|all: each as `SLURM_ID SESSION`.
store_read_children() {
  local run_dir=$CTX_STORE/runs/$2 file slurm_id session task end recorded=()
  for file in "$run_dir"/children.*; do
    while read -r _ slurm_id session _ _ task end; do
      [[ $end == \; && ($3 == all || $3 == "$task") ]] || continue
      recorded+=("$slurm_id $session")
    done <"$file" || return
  done
  set_array "$1" "${recorded[@]}"
}

# store_forbid_children RUN TASK|all: its sbatch refuses from here on, so a script cannot resubmit itself as it is cancelled.
store_forbid_children() {
  local run_dir=$CTX_STORE/runs/$1
  echo "$2" >>"$run_dir/no-children"
}

# The body is a script. It calls the real sbatch with the same arguments, input and environment, and notes the job's id.
# It stands alone, since a child may call it weeks after the run has ended.
_sortie_sbatch() {
  set +p
  _sortie_run_dir=${0%/bin/sbatch}
  _sortie_rest=$PATH:
  until [[ -f ${_sortie_real-} && -x $_sortie_real && $_sortie_real != */runs/*/bin/sbatch && ! $_sortie_real -ef $0 ]]; do
    if [[ -z $_sortie_rest ]]; then
      echo 'sbatch: command not found' >&2
      exit 127
    fi
    _sortie_real=${_sortie_rest%%:*}
    _sortie_real=${_sortie_real:-.}/sbatch
    _sortie_rest=${_sortie_rest#*:}
  done
  # sortie's own sbatch calls have no job id around them, and make runs of their own.
  [[ -n ${SLURM_JOB_ID-} && -e $_sortie_run_dir/batch.sh ]] || exec "$_sortie_real" "$@"

  if [[ -e $_sortie_run_dir/no-children && $'\n'$(<"$_sortie_run_dir/no-children")$'\n' =~ $'\n'(all|"${SORTIE_TASK-}")$'\n' ]]; then
    echo "sortie: ${_sortie_run_dir##*/} was cancelled with its children, so no more jobs are submitted." >&2
    exit 1
  fi

  # With --quiet, sbatch would not say the id. The options end at the script's name.
  _sortie_words=("$@")
  _sortie_is_quiet=''
  _sortie_previous=''
  for _sortie_at in "${!_sortie_words[@]}"; do
    _sortie_word=${_sortie_words[_sortie_at]}
    if [[ $_sortie_word == -Q || $_sortie_word == --quiet ]]; then
      _sortie_is_quiet=1
      unset '_sortie_words[_sortie_at]'
    elif [[ $_sortie_word != -* && (-f $_sortie_word || $_sortie_previous != -* || $_sortie_previous == *=*) ]]; then
      break
    fi
    _sortie_previous=$_sortie_word
  done

  # Line by line, since `sbatch --wait` says the id long before it returns.
  "$_sortie_real" "${_sortie_words[@]}" | {
    trap '' TERM HUP INT USR1 USR2
    unset TMOUT
    _sortie_pattern='^(Submitted batch job )?([0-9]+)((;| on cluster )(.*))?$'
    while IFS= read -r _sortie_line || [[ -n $_sortie_line ]]; do
      # Another cluster has ids of its own.
      if [[ $_sortie_line =~ $_sortie_pattern && ${BASH_REMATCH[5]:-${SLURM_CLUSTER_NAME-}} == "${SLURM_CLUSTER_NAME-}" ]]; then
        _sortie_id=${BASH_REMATCH[2]}
        read -r _ _ _ _ _ _sortie_session _ </proc/self/stat
        # As latest_listing_serial does. Either file may be missing.
        {
          read -r _sortie_serial _ <"$_sortie_run_dir/../../queue"
          read -r _ _sortie_serial <"$_sortie_run_dir/../../asking.${_sortie_serial:-0}"
        } 2>/dev/null
        # A file for each host, since NFS loses lines that two hosts append at once.
        printf 'child %s %s %(%s)T %s %s ;\n' "$_sortie_id" "$_sortie_session" -1 "${_sortie_serial:-0}" "${SORTIE_TASK:-none}" \
          >>"$_sortie_run_dir/children.$HOSTNAME" || echo "sortie: job $_sortie_id could not be recorded as a child." >&2
      fi
      [[ -n $_sortie_is_quiet && $_sortie_line =~ $_sortie_pattern ]] || printf '%s\n' "$_sortie_line"
    done
  }
  exit "${PIPESTATUS[0]}"
}
