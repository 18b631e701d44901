# Making enroot's squashfs file from a registry's image or from an archive.

# keep_for_nodes SOURCE FOLDER PLAIN_HTTP: without enroot here, the image is the archive itself, or the reference.
keep_for_nodes() {
  local source=$1 folder=$2 plain_http=$3
  echo "Only the compute nodes have enroot, so each one imports the image when it first needs it."
  if [[ $source == *://* ]]; then
    printf '%s\n' "$source" "$plain_http" | tee "$folder/image" >"$folder/reference"
  else
    cp "${source#*:}" "$folder/image" && echo "${source%%:*}" >"$folder/archive-format"
  fi
}

# import_on_node IMAGE FOLDER: makes FOLDER/image from what keep_for_nodes has kept.
import_on_node() {
  local image=$1 folder=$2 reference
  mkdir "$folder" || return
  if [[ -e ${image%/*}/archive-format ]]; then
    import_enroot_image "$(<"${image%/*}/archive-format"):$image" "$folder/image" "$folder" ''
  elif [[ -e ${image%/*}/reference ]]; then
    mapfile -t reference <"$image"
    if ! import_enroot_image "${reference[0]}" "$folder/image" "$folder" "${reference[1]}"; then
      echo "The node must reach the registry. For a private one, it needs a login in ~/.config/enroot/.credentials."
      return 1
    fi
  else
    echo "$image is not a squashfs file."
    return 1
  fi
}

# import_enroot_image SOURCE FILE TEMPORARY_DIR PLAIN_HTTP
import_enroot_image() {
  local source=$1 file=$2 temporary_dir=$3 plain_http=$4 uri
  case $source in
    docker://*)
      find_enroot_uri uri "$source"
      env ${plain_http:+ENROOT_ALLOW_HTTP=y} enroot import --output "$file" "$uri" 2>&1 | drop_squashfs_figures
      return "${PIPESTATUS[0]}"
      ;;
    dockerd://* | podman://*) enroot import --output "$file" "$source" ;;
    *://*)
      echo "enroot cannot fetch ${source%%:*}:// images."
      return 1
      ;;
    *) (import_enroot_archive "${source%%:*}" "${source#*:}" "$file" "$temporary_dir") ;;
  esac
}

# mksquashfs ends with thirty lines of them, and an error would be lost among those.
drop_squashfs_figures() {
  grep --line-buffered -vE '^(Number of|Parallel mksq|Creating 4|Exportable|Filesystem size|.* table size|[[:blank:]]|$)'
}

# find_enroot_uri &URI docker://REFERENCE: gives docker://REGISTRY#IMAGE:TAG, the one form that every version reads.
# A digest takes the place of the tag.
find_enroot_uri() {
  local name=${2#docker://} registry=docker.io digest=''
  if [[ $name == */* && ${name%%/*} == @(*[.:]*|localhost) ]]; then
    registry=${name%%/*}
    name=${name#*/}
  fi
  if [[ $name == *@* ]]; then
    digest=${name#*@}
    name=${name%%[:@]*}
  fi
  if [[ $registry == ?(index.|registry-1.)docker.io ]]; then
    registry='registry-1.docker.io'
    [[ $name == */* ]] || name=library/$name
  fi
  set_result "$1" "docker://$registry#$name${digest:+:$digest}"
}

# print_enroot_credentials SOURCE USER PASSWORD: a netrc file.
print_enroot_credentials() {
  local user=$2 password=$3 uri host
  find_enroot_uri uri "$1"
  host=${uri#docker://}
  # curl reads quotes only since 7.84.
  if [[ $password == @([\"#]*|*[[:space:]]*) ]]; then
    password=${password//\\/\\\\}
    password=\"${password//\"/\\\"}\"
  fi
  # enroot would run a password that starts with $ as shell text, unless it has a line of its own.
  # The default is for the registry's token server, which may be another host.
  printf '%s login %s \npassword %s\n' "machine ${host%%[:#]*}" "$user" "$password" default "$user" "$password"
}

# import_enroot_archive FORMAT ARCHIVE FILE TEMPORARY_DIR: changes this process's folder.
# enroot reads no archives. So this unpacks the layers, and enroot's own helpers join them as they do in an import.
import_enroot_archive() {
  local format=$1 archive=$2 file=$3 temporary_dir=$4 parts at stack=''
  mkdir -p "$temporary_dir"/{contents,layers/{0/etc,joined}} || return
  tar -C "$temporary_dir/contents" -xf "$archive" || return
  cd "$temporary_dir/contents" || return
  mapfile -t parts < <(list_archive_parts "$format")
  if ((${#parts[@]} < 2)); then
    echo "The archive lists no layers for $(uname -m)."
    return 1
  fi
  for ((at = 1; at < ${#parts[@]}; at++)); do
    mkdir "../layers/$at" || return
    tar -C "../layers/$at" --warning=no-timestamp --anchored --exclude={,./}'dev/*' --no-same-owner \
      --delay-directory-restore -pxf "./${parts[at]}" || return
    chmod -R u+rwX "../layers/$at" || return
    enroot-aufs2ovlfs "../layers/$at" || return
    stack=:$at$stack
  done
  write_enroot_settings "./${parts[0]}" ../layers/0/etc || return
  cd ../layers && MOUNTPOINT=$PWD/joined enroot-mksquashovlfs "0$stack" "$file" -all-root -no-progress -noD >/dev/null
}

# list_archive_parts FORMAT: the image's config, then its layers from the lowest. enroot itself needs jq.
# shellcheck disable=SC2016 # For jq.
list_archive_parts() {
  local manifest=index.json machine blob='"blobs/" + (.digest | split(":") | join("/"))'
  if [[ $1 == docker-archive ]]; then
    jq -r '.[0] | .Config, .Layers[]' manifest.json
    return
  fi
  machine=$(uname -m | sed 's/x86_64/amd64/; s/aarch64/arm64/')
  # An index may lead to another index.
  while jq -e .manifests "$manifest" >/dev/null; do
    manifest=$(jq -er --arg machine "$machine" \
      "first(.manifests[] | select((.platform.architecture // \$machine) == \$machine)) | $blob" "$manifest") || return
  done
  jq -r ".config, .layers[] | $blob" "$manifest"
}

# write_enroot_settings CONFIG ETC_DIR: the files in which enroot's images keep what Docker's config says.
write_enroot_settings() {
  local config=$1 etc_dir=$2 workdir entry
  workdir=$(jq -r '.config.WorkingDir // ""' "$config") || return
  entry=$(jq -r '(.config.Entrypoint // []) + (.config.Cmd // []) | @sh' "$config") || return
  jq -r '.config.Env // [] | .[]' "$config" >"$etc_dir/environment" || return
  : >"$etc_dir/fstab"
  if [[ -n $entry ]]; then
    printf 'cd "%s" && unset OLDPWD || exit 1\nexec %s\n' "${workdir:-/}" "$entry" >"$etc_dir/rc"
  else
    printf 'cd "%s" && unset OLDPWD || exit 1\n%s\n' "${workdir:-/}" \
      'echo "sortie: the image has no entry point, so the job needs a run." >&2; exit 1' >"$etc_dir/rc"
  fi
}
