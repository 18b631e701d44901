# Making an image on the login node, from a registry, an archive or a .sif file.

# load_prolog PROLOG: it may load the runtime's module. It is written for nodes, so it counts as far as it gets here.
load_prolog() {
  export_user_variables
  [[ -n $1 ]] || return 0
  if capture_shell "$CTX_CALL_FILE.shell" "$HOME" "set +e"$'\n'"$1" >/dev/null 2>&1; then
    adopt_saved_variables "$CTX_CALL_FILE.shell"
  fi
  rm -f "$CTX_CALL_FILE.shell"
}

# build_image KEY REBUILD_ID RUNTIME SOURCE_KIND SOURCE PLAIN_HTTP USER PASSWORD
build_image() {
  local shared_dir=$CTX_STORE/images/$1 rebuild=$2 built_dir
  exec 2>&1
  [[ -z $rebuild ]] || store_request_rebuild "$shared_dir" "$rebuild" || return
  if store_find_ready_build built_dir "$shared_dir" && ! is_whole_image "$built_dir"; then
    store_outdate_build "$built_dir"
  fi
  store_build_once _ "$shared_dir" make_image "${@:3}"
}

# make_image FOLDER RUNTIME SOURCE_KIND SOURCE PLAIN_HTTP USER PASSWORD
make_image() {
  local image_dir=$1 runtime=$2 source_kind=$3 source=$4 temporary_dir
  local temporary_base=${APPTAINER_TMPDIR:-${SINGULARITY_TMPDIR:-${TMPDIR:-/tmp}}}
  store_delete_unfinished_tries "${image_dir%/*}"
  on_exit store_delete_from_build "$image_dir"
  mkdir -p "$image_dir" "$temporary_base" || return
  temporary_dir=$(mktemp -d "$temporary_base/sortie-image.XXXXXX") || return
  on_exit discard_image "$image_dir" "$temporary_dir"

  {
    if [[ $source_kind == sif ]]; then
      check_sif "$source" || return 1
      store_adopt_image_file "$source" "$image_dir" || return 1
    else
      if [[ $source_kind == archive ]]; then
        unpack_archive source "$source" "$temporary_dir" || return 1
      fi
      "${RUNTIME_DRIVERS[$runtime]}_convert" "$runtime" "$source" "$image_dir" "$temporary_dir" "${@:5}" || return 1
    fi
  } </dev/null
  on_exit remove_tree "$temporary_dir"
}

# discard_image FOLDER TEMPORARY_DIR
discard_image() {
  remove_tree "$2"
  store_delete_from_build "$1"
}

# check_sif FILE
check_sif() {
  if ! head -c 64 "$1" | grep -qaE 'SIF_MAGIC|run-singularity|^hsqs'; then
    echo "It is not a SIF file, nor a squashfs file."
    return 1
  fi
}

# unpack_archive &SOURCE FILE TEMPORARY_DIR: gives FORMAT:PATH, with no colon in the path and the file not compressed.
unpack_archive() {
  local archive=$3/archive names
  if [[ $(head -c 2 "$2" | tr -d '\0') == $'\x1f\x8b' ]]; then
    gzip -dc <"$2" >"$archive" || return
  else
    ln -s "$2" "$archive" || return
  fi
  # What is no tar archive has neither name.
  names=$(tar -tf "$archive" 2>/dev/null | sed 's|^\./||')
  case $'\n'$names$'\n' in
    *$'\nmanifest.json\n'*) set_result "$1" "docker-archive:$archive" ;;
    *$'\nindex.json\n'*) set_result "$1" "oci-archive:$archive" ;;
    *)
      echo "It is neither a Docker nor an OCI image archive."
      return 1
      ;;
  esac
}
