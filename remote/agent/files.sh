# Reading files that other hosts are writing.

op_read() {
  local path=$1 offset=$2 length=$3
  [[ -e $path ]] || return 0
  send_output out read_range "$path" "$offset" "$length"
}

op_sizes() {
  local path
  for path; do
    { wc -c <"$path"; } 2>/dev/null || echo -1
  done
}

op_refresh() {
  local run
  for run; do
    refresh_run "$run"
  done
}

# refresh_run RUN: from the top down, since each level's patterns need the one above.
refresh_run() {
  local run_dir=$CTX_STORE/runs/$1
  refresh_files "$run_dir"{,/tasks}
  refresh_files "$run_dir"/tasks/*
  refresh_files "$run_dir"/{,tasks/*/}@(events|attempt.*|slurm.*.out)
  refresh_files "$run_dir"/{,tasks/*/}attempt.*/log*
}

# refresh_files FILE...: a caching file system must pass a change of the access time to its server, and the answer
# renews the size and the contents. Where that fails, the cache only takes longer.
refresh_files() {
  on_files 3 touch -a -c "$@" 2>/dev/null
  return 0
}
