# Ports and addresses of the node.

claimed_ports=()

# Sets $claimed to a port below the kernel's own range. The claim keeps other runs off it until the program binds it.
claim_free_port() {
  local try
  for ((try = 0; try < 200; try++)); do
    claimed=$((20000 + (RANDOM ^ BASHPID * 31) % 12000))
    ! has_socket $claimed '' || continue
    if ln -sT "$owner" "/dev/shm/.sortie-port.$claimed" 2>/dev/null; then
      claimed_ports+=("/dev/shm/.sortie-port.$claimed")
      return 0
    fi
    [[ -L /dev/shm/.sortie-port.$claimed ]] || return 0
  done
}

release_ports() {
  on_files 2 rm -f "${claimed_ports[@]}"
}

# Read from the kernel's table: a trial connection would be the server's first client.
is_listening() {
  has_socket "$1" 0A
}

has_socket() {
  local hex
  printf -v hex %04X "$1"
  grep -qsE "^ *[0-9]+: [0-9A-F]+:$hex [0-9A-F:]+ $2" /proc/net/tcp /proc/net/tcp6
}

# Sets $address to the one that other nodes reach this node by.
find_address() {
  local candidate
  while read -r candidate _; do
    [[ $candidate == 127.* || $candidate == ::1 ]] || { address=$candidate && return; }
  done < <(getent ahostsv4 "$host" || getent ahosts "$HOSTNAME"; hostname -I) 2>/dev/null
  address=$host
}
