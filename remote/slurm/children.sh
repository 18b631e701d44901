# Which of a run's children Slurm still has. An id alone identifies nothing, but Slurm also keeps the session of the
# sbatch process that submitted a job, and the run has that on record too.

# slurm_live_children &CHILDREN &COMPLAINT (RUN TASK|all)...: those that have not ended, each as RUN/SLURM_ID.
# It costs one squeue call, or none if there are no children. Fails if Slurm does not answer.
slurm_live_children() {
  local targets=("${@:3}") at children child rows listed_id session live=()
  local -A run_of_child=()
  for ((at = 0; at < ${#targets[@]}; at += 2)); do
    if ! store_read_children children "${targets[@]:at:2}"; then
      set_result "$2" "the children of ${targets[at]} cannot be read"
      return 1
    fi
    for child in "${children[@]}"; do
      run_of_child[$child]=${targets[at]}
    done
  done
  if ((${#run_of_child[@]} > 0)) && ! rows=$(slurm 10 squeue --me -h -a -O 'JobArrayID:0 ,AllocSID:0' 2>&1); then
    set_result "$2" "${rows:-squeue gave no answer}"
    return 1
  fi
  while read -r listed_id session; do
    child="${listed_id%%[_+]*} $session"
    [[ -n ${run_of_child["$child"]} ]] || continue
    live+=("${run_of_child["$child"]}/${child% *}")
    # An array has many rows.
    run_of_child["$child"]=
  done <<<"$rows"
  set_array "$1" "${live[@]}"
}
