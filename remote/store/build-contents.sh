# Whether a shared build still has all that it was built with. Sites purge scratch file by file.
# N.build/contents lists the files of try N. Comparing takes a walk, so it is done only after a failure.

# store_record_contents BUILT_DIR [FIND_TEST...]
store_record_contents() {
  local record=$1.build/contents
  # A setup may leave no folder, and that must not look like damage.
  mkdir -p "$1" "$1.build" || return
  print_build_contents "$@" >"$record.$HOSTNAME.$BASHPID" && mv -fT "$record.$HOSTNAME.$BASHPID" "$record"
}

# print_build_contents BUILT_DIR [FIND_TEST...]: sorted, as paths in the folder of all tries.
print_build_contents() {
  local try=${1##*/}
  (
    cd "${1%/*}" || exit
    # Not every build has all three, and a folder that cannot be read is left out each time.
    # Python makes its caches again.
    find "$try" "$try.build"/{work,editable} -name __pycache__ -prune -o \( -type f -o -type l \) "${@:2}" -print 2>/dev/null
  ) | sort
}

# store_keep_contents BUILT_DIR: for a job that starts to use the build.
store_keep_contents() {
  local claim_dir=$1.build
  if [[ -f $claim_dir/contents ]]; then
    # Most purges go by the time of the last read.
    read -r _ <"$claim_dir/contents"
  elif [[ ! -e $claim_dir/builder ]] && mkdir "$claim_dir/recording" 2>/dev/null; then
    # An older sortie made the build and kept no list. One job makes it, without what jobs have added since.
    store_record_contents "$1" ! -newer "${1%/*}/ready"
  fi
  return 0
}

# store_find_damage &TEXT BUILT_DIR: such as `2 files are missing, such as PATH`. Fails if no damage is known.
store_find_damage() {
  local built_dir=$2 record=$2.build/contents path first='' count=0
  if [[ ! -d $built_dir ]]; then
    set_result "$1" "its folder $built_dir is missing"
    return 0
  fi
  if [[ ! -f $record ]]; then
    [[ -e $built_dir.build/builder ]] || return
    set_result "$1" "its list of files, $record, is missing"
    return 0
  fi
  while IFS= read -r path; do
    # The walk also misses what it cannot read.
    path_exists "${built_dir%/*}/$path" && continue
    first=${first:-${built_dir%/*}/$path}
    ((++count))
  done < <(print_build_contents "$built_dir" | comm -23 "$record" -)
  case $count in
    0) return 1 ;;
    1) set_result "$1" "$first is missing" ;;
    *) set_result "$1" "$count files are missing, such as $first" ;;
  esac
}
