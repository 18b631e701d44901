# What `cluster check` learns on the login node. It changes nothing, and also runs where Slurm or the root is missing.

op_check_site() {
  local root=$1
  print_finding tools print_missing_tools
  print_finding version slurm 10 sbatch --version
  print_finding controller slurm 20 sinfo -h -o %P
  print_finding accounting slurm 20 sacct -n -X -S now -o jobid
  print_finding root try_root "$root"
  print_finding scratch print_site_scratch
}

# print_finding NAME COMMAND...: prints `NAME<tab>STATUS<tab>OUTPUT`.
print_finding() {
  local text status
  text=$("${@:2}" 2>&1)
  status=$?
  printf '%s\t%s\t%s\n' "$1" "$status" "${text//$'\n'/ }"
}

print_missing_tools() {
  local tool
  for tool in tar gzip find xargs grep sed timeout stat dd; do
    hash "$tool" 2>/dev/null || echo "$tool"
  done
}

# try_root ROOT: writes a file in the root, or in the nearest folder above it that exists.
# Prints `PATH<tab>FREE_KB<tab>FILE_SYSTEM`.
try_root() {
  local root_dir folder probe status free_kb
  if ! expand_absolute_path root_dir "$1"; then
    echo "$1 uses \$$root_dir, which is not set"
    return 1
  fi
  folder=$root_dir
  while [[ ! -e $folder ]]; do
    folder=$(dirname "$folder")
  done
  probe=$(mktemp "$folder/.sortie-check.XXXXXX") || return
  head -c 4096 /dev/zero >"$probe"
  status=$?
  rm -f "$probe"
  ((status == 0)) || return 1
  free_kb=$(($(stat -f -c '%a * %S / 1024' "$folder")))
  printf '%s\t%s\t%s' "$root_dir" "$free_kb" "$(stat -f -c %T "$folder")"
}

# Prints `AS_WRITTEN<tab>PATH` for the first usual scratch folder that the user has. /tmp is each node's own.
print_site_scratch() {
  local place folder
  # shellcheck disable=SC2016,SC2088 # These go into the config as they are.
  for place in '$SCRATCH' '$PSCRATCH' '$SCRATCH_DIR' '$SCRATCHDIR' '~/scratch' '/scratch/$USER' '/scratch/users/$USER' \
    '/network/scratch/${USER:0:1}/$USER' '/lustre/scratch/$USER' '/gpfs/scratch/$USER'; do
    if expand_path folder "$place" && [[ -d $folder && -w $folder && $folder/ != /tmp/* ]]; then
      printf '%s\t%s' "$place" "$folder"
      return 0
    fi
  done
  return 1
}
