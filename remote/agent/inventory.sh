# What `cluster check` learns on the login node. Nothing is changed, and it runs where Slurm or the root is missing.

# op_check_site ROOT: lines of `NAME<tab>STATUS<tab>TEXT`.
op_check_site() {
  finding tools missing_tools
  finding version slurm 10 sbatch --version
  finding controller slurm 20 sinfo -h -o %P
  finding accounting slurm 20 sacct -n -X -S now -o jobid
  finding root try_root "$1"
  finding scratch find_scratch
}

finding() {
  local text status
  text=$("${@:2}" 2>&1)
  status=$?
  printf '%s\t%s\t%s\n' "$1" $status "${text//$'\n'/ }"
}

missing_tools() {
  local tool
  for tool in tar gzip find xargs grep sed timeout stat dd; do
    hash "$tool" 2>/dev/null || echo "$tool"
  done
}

# Writes a file in the root, or in the nearest folder above it that exists. Prints `PATH<tab>FREE_KB<tab>FILE_SYSTEM`.
try_root() {
  local expanded folder probe status
  if ! expand_path "$1"; then
    echo "$1 uses \$$expanded, which is not set"
    return 1
  fi
  [[ $expanded == /* ]] || expanded=$HOME/$expanded
  folder=$expanded
  while [[ ! -e $folder ]]; do folder=$(dirname "$folder"); done
  probe=$(mktemp "$folder/.sortie-check.XXXXXX") || return
  head -c 4096 /dev/zero >"$probe"
  status=$?
  rm -f "$probe"
  ((status == 0)) || return 1
  printf '%s\t%s\t%s' "$expanded" "$(($(stat -f -c '%a * %S / 1024' "$folder")))" "$(stat -f -c %T "$folder")"
}

# Prints `AS_WRITTEN<tab>PATH`. Folders under /tmp are each node's own.
find_scratch() {
  local place expanded
  # shellcheck disable=SC2016,SC2088 # These go into the config as they are.
  for place in '$SCRATCH' '$PSCRATCH' '$SCRATCH_DIR' '$SCRATCHDIR' '~/scratch' '/scratch/$USER' '/scratch/users/$USER' \
    '/network/scratch/${USER:0:1}/$USER' '/lustre/scratch/$USER' '/gpfs/scratch/$USER'; do
    if expand_path "$place" && [[ -d $expanded && -w $expanded && $expanded/ != /tmp/* ]]; then
      printf '%s\t%s' "$place" "$expanded"
      return 0
    fi
  done
  return 1
}
