# Ports and addresses of this node.

# The links by which this process has claimed ports.
declare -ga STATE_PORT_CLAIMS

# claim_free_port &PORT: one below the kernel's own range. The claim keeps other runs off it until the program binds it.
claim_free_port() {
  local try candidate claim
  for ((try = 0; try < 200; try++)); do
    candidate=$((20000 + (RANDOM ^ BASHPID * 31) % 12000))
    has_socket "$candidate" '' && continue
    claim=/dev/shm/.sortie-port.$candidate
    # Another run may have claimed it.
    if ln -sT "$CTX_UNIT_NAME" "$claim" 2>/dev/null; then
      STATE_PORT_CLAIMS+=("$claim")
      break
    fi
    # Where no claim can be made at all, a port that looks free has to do.
    [[ -L $claim ]] || break
  done
  set_result "$1" "$candidate"
}

release_ports() {
  on_files 2 rm -f "${STATE_PORT_CLAIMS[@]}"
}

# For a child process, which must not release its parent's ports.
forget_port_claims() {
  STATE_PORT_CLAIMS=()
}

# is_listening PORT: read from the kernel's table, since a trial connection would be the server's first client.
is_listening() {
  has_socket "$1" 0A
}

# has_socket PORT STATE: an empty state matches any.
has_socket() {
  local hex
  printf -v hex %04X "$1"
  grep -qsE "^ *[0-9]+: [0-9A-F]+:$hex [0-9A-F:]+ $2" /proc/net/tcp /proc/net/tcp6
}

# find_address &ADDRESS HOST: the one that other nodes reach this node by.
find_address() {
  local candidate
  # Not every node has all of these commands.
  while read -r candidate _; do
    if [[ $candidate != 127.* && $candidate != ::1 ]]; then
      set_result "$1" "$candidate"
      return
    fi
  done < <(
    getent ahostsv4 "$2" || getent ahosts "$HOSTNAME"
    hostname -I
  ) 2>/dev/null
  set_result "$1" "$2"
}
