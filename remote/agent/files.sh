# Reading files that other hosts are writing.

op_read() {
  local path=$1 offset=$2 length=$3
  [[ -e $path ]] || return 0
  send_output out read_range "$path" "$offset" "$length"
}

op_read_script() {
  local path=$1 limit=$2 file
  find_user_path file "The script's path" "$path"
  if [[ ! -f $file || ! -r $file ]]; then
    fail invalid_job "$file on the cluster is not a file that you can read." 'Name a batch script.'
  fi
  printf '%s\0' "$file"
  head -c "$limit" <"$file"
}

op_sizes() {
  local path
  revalidate_files "$@"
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

# The same as `logs`, past the file system's cache.
op_fresh_logs() {
  local run=$1 task=$2
  if find_caching_type _ "$CTX_STORE"; then
    refresh_run "$run"
  fi
  op_logs "$run" "$task"
}

# refresh_run RUN: from the top down, since each level's patterns need the one above.
refresh_run() {
  local run_dir=$CTX_STORE/runs/$1
  refresh_files "$run_dir" "$run_dir"/@(tasks|workers)
  refresh_files "$run_dir"/@(tasks|workers)/[0-9]*
  refresh_files "$run_dir"/{,@(tasks|workers)/[0-9]*/}@(events|attempt.*|slurm.*.out)
  refresh_files "$run_dir"/{,@(tasks|workers)/[0-9]*/}attempt.*/@(log*|ledger|results)
}

# refresh_files FILE...: a caching file system must pass a change of the access time to its server, and the answer
# renews the size and the contents. Where that fails, the cache only takes longer.
refresh_files() {
  on_files 3 touch -a -c "$@" 2>/dev/null
  return 0
}

# revalidate_files PATH...: the same for the user's files and whole folders of them, which must not be changed in any
# way. Errors show when the files are then listed or read.
revalidate_files() {
  local type stat_can_bypass=''
  (($# > 0)) || return 0
  find_caching_type type "$1" || return 0
  {
    # The option came with coreutils 8.32.
    stat --cached=never / && stat_can_bypass=1
    # Opening a file is enough for NFS. It also renews a cache that a FUSE program keeps outside the kernel.
    if [[ $type != nfs || -z $stat_can_bypass ]]; then
      find_below "$@" | xargs -0r head -c 0 --
    fi
    if [[ -n $stat_can_bypass ]]; then
      find_below "$@" | xargs -0r stat -L --cached=never -c %s --
    fi
  } >/dev/null 2>&1
  return 0
}

# find_below PATH...: the plain files at and below these paths, each ended by NUL.
find_below() {
  # shellcheck disable=SC2016 # For the new bash.
  printf '%s\0' "$@" | xargs -0 bash -c 'exec find -H "$@" -type f -print0' find
}

# find_caching_type &TYPE PATH: fails for a file system that is known to show other hosts' writes at once.
find_caching_type() {
  local found
  # A path that is missing counts as cached.
  found=$(exec stat -f -c %T -- "$2" 2>/dev/null)
  set_result "$1" "$found"
  [[ $found != @(ext2/ext3|xfs|btrfs|zfs|tmpfs|overlayfs|lustre|gpfs|ceph) ]]
}
