# Reading files on the cluster.

# op_read PATH OFFSET LENGTH: less comes back at the end of the file, and nothing if it is not there.
op_read() {
  [[ -e $1 ]] || return 0
  send out dd if="$1" bs=256k iflag=skip_bytes,count_bytes skip="$2" count="$3" status=none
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
