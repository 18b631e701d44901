# Reading files on the cluster.

# op_read PATH OFFSET LENGTH: less comes back at the end of the file, and nothing if it is not there.
op_read() {
  [[ -e $1 ]] || return 0
  send out read_range "$1" "$2" "$3"
}

# op_refresh RUN...: makes this host look again at the records and logs that nodes write.
op_refresh() {
  local id
  for id; do
    refresh runs/"$id"{,/tasks}
    refresh runs/"$id"/tasks/*
    refresh runs/"$id"/{,tasks/*/}@(events|attempt.*|slurm.*.out)
    refresh runs/"$id"/{,tasks/*/}attempt.*/log*
  done
}

# A caching file system must pass a change of the access time to its server, whose answer renews size and contents.
refresh() {
  on_files 3 touch -a -c "$@" 2>/dev/null
  return 0
}

# op_hello: an answer, for a client that only needs the greeting.
op_hello() {
  :
}

# op_sizes PATH...: a line each; -1 for a file that is not there.
op_sizes() {
  local path
  for path; do { wc -c <"$path"; } 2>/dev/null || echo -1; done
}

# read_range PATH OFFSET LENGTH
read_range() {
  dd if="$1" bs=256k iflag=skip_bytes,count_bytes skip="$2" count="$3" status=none
}
