# Packs: the archives of uploaded code, and the versions of this program. A run hard-links the packs that it needs, so a
# pack's link count says whether it is in use.

# store_link_packs &MISSING_PACKS FOLDER PACK_IDS: links the packs and this program into a run's packs/ folder.
# The result lists the packs that the store does not have. Any other error ends the process.
store_link_packs() {
  local folder=$2 pack_ids=$3 packs_dir=$CTX_STORE/packs program_file=$CTX_PROGRAM_ID.sh
  local pack files=() absent=() file copied
  for pack in $pack_ids; do
    if [[ ! -s $packs_dir/$pack.tgz ]]; then
      absent+=("$pack")
    elif [[ ! -e $folder/$pack.tgz ]]; then
      files+=("$packs_dir/$pack.tgz")
    fi
  done

  if [[ ! -s $packs_dir/$program_file ]]; then
    cp "$CTX_PROGRAM" "$folder/program.$CTX_CALL.$$" || exit
    mv -f "$folder/program.$CTX_CALL.$$" "$packs_dir/$program_file" || exit
  fi
  [[ -e $folder/$program_file ]] || files+=("$packs_dir/$program_file")

  # A link shares the times of the upload, which may be weeks old, and sites purge by those times.
  # A file that has vanished is dealt with below.
  on_files 2 touch -c "${files[@]}" 2>/dev/null
  # Some file systems have no hard links between folders. Copying reports the errors that matter.
  if ((${#files[@]} > 0)) && ! ln -f "${files[@]}" "$folder" 2>/dev/null; then
    for file in "${files[@]}"; do
      copy_pack copied "$file" "$folder"
      [[ $copied == vanished ]] || continue
      pack=${file##*/}
      if [[ $pack == "$program_file" ]]; then
        cp "$CTX_PROGRAM" "$folder/$program_file" || exit
      else
        absent+=("${pack%.tgz}")
      fi
    done
  fi
  set_array "$1" "${absent[@]}"
}

# store_attach_pack &MISSING_PACKS RUN_DIR PACK_ID: unpacks it once for all tasks, outside their working folders.
store_attach_pack() {
  local run_dir=$2 pack=$3 not_there
  store_link_packs not_there "$run_dir/packs" "$pack"
  set_array "$1" "${not_there[@]}"
  ((${#not_there[@]} == 0)) || return 0
  mkdir -p "$run_dir"/{attached,returned} || exit
  # The files get the present time, since sites purge old ones.
  tar -xzm -C "$run_dir/attached" --no-same-owner <"$run_dir/packs/$pack.tgz" || exit
}

# copy_pack &OUTCOME FILE FOLDER: `present`, or `vanished` if `sortie rm` has just deleted it.
copy_pack() {
  local complaint
  if [[ -e $3/${2##*/} ]] || complaint=$(cp "$2" "$3" 2>&1); then
    set_result "$1" present
  elif [[ $complaint == *@(No such file|Stale file|was replaced)* ]]; then
    set_result "$1" vanished
  else
    echo "$complaint" >&2
    exit 1
  fi
}
