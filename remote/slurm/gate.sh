# The first jobs of a pipeline are held until Slurm has accepted all the others. The file held.SUBMISSION says that such
# a hold is sortie's, so a hold that the user makes later is never released.

# open_gate &COMPLAINT RUN SUBMISSION
open_gate() {
  local run_dir=$CTX_STORE/runs/$2 jobs
  [[ -e $run_dir/held.$3 ]] || return 0
  store_claimed_jobs jobs "$run_dir" "$3"
  slurm_release "$1" "${jobs[@]}" || return
  store_delete_files "$run_dir/held.$3"
}

# note_gate RUN SUBMISSION closed|stuck: `stuck` tells clients that the submitter has given up.
note_gate() {
  local run_dir=$CTX_STORE/runs/$1
  append_record "$run_dir/held.$2" "$3"
}
