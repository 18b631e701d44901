# Apptainer and Singularity. An image is one .sif file on the shared file system.

# apptainer_convert RUNTIME SOURCE FOLDER TEMPORARY_DIR PLAIN_HTTP USER PASSWORD
apptainer_convert() {
  local runtime=$1 source=$2 folder=$3 temporary_dir=$4 plain_http=$5 user=$6 password=$7
  local prefix=${runtime^^}
  if [[ -n $user ]]; then
    export "${prefix}_DOCKER_USERNAME=$user" "${prefix}_DOCKER_PASSWORD=$password"
  fi
  # The usual cache would keep a second copy, which `sortie rm` could not free.
  export "${prefix}_TMPDIR=$temporary_dir" "${prefix}_CACHEDIR=$temporary_dir/cache"
  if [[ $source == *://* ]]; then
    "$runtime" pull ${plain_http:+--no-https} "$folder/image" "$source"
  else
    "$runtime" build "$folder/image" "$source"
  fi
}

# apptainer_workdir &FOLDER RUNTIME IMAGE
# The runtime ignores an image's WORKDIR, but keeps it among the file's JSON objects.
apptainer_workdir() {
  local runtime=$2 image=$3 object pattern='"WorkingDir":"(([^"\\]|\\.)*)"'
  set_result "$1" ''
  # An image in an older format has no such list.
  for object in $("$runtime" sif list "$image" 2>/dev/null | sed -n 's/^ *\([0-9]\+\) .*JSON.*/\1/p'); do
    if [[ $("$runtime" sif dump "$object" "$image") =~ $pattern ]]; then
      printf -v "$1" %b "${BASH_REMATCH[1]//\\\"/\"}"
    fi
  done
}

# apptainer_entry &WORDS IMAGE
apptainer_entry() {
  set_array "$1" /.singularity.d/runscript
}

# apptainer_run RUNTIME IMAGE START_DIR [WORD...]
apptainer_run() {
  local runtime=$1 image=$2 start_dir=$3 verb=exec evaluates_values='' runtime_path bind_options variable value
  local options=(--pwd "$start_dir")
  shift 3
  (($# > 0)) || verb=run
  runtime_path=$(type -P "$runtime")

  # Before Singularity 3.10, values are always read as text between double quotes.
  if [[ $runtime == apptainer || $("$runtime" help exec) == *--no-eval* ]]; then
    options+=(--no-eval)
  else
    evaluates_values=1
  fi
  if has_gpus && [[ -e /dev/kfd ]]; then
    options+=(--rocm)
  elif has_gpus; then
    options+=(--nv)
  fi
  # With neither FUSE nor setuid, the image must be unpacked. An older runtime has no buildcfg.
  if [[ ! -w /dev/fuse && $("$runtime" buildcfg 2>/dev/null) == *SUID_INSTALL=0* ]]; then
    options+=(--unsquash)
  fi
  shield_squashfuse
  find_bind_options bind_options --bind
  options+=("${bind_options[@]}")

  for variable in "${STATE_VARIABLES[@]}"; do
    value=${variable#*=}
    if [[ $variable == HOME=* ]]; then
      options+=(--home "$HOME:$value")
      continue
    fi
    if [[ -n $evaluates_values ]]; then
      value=${value//\\/\\\\}
      value=${value//\$/\\\$}
      value=${value//\`/\\\`}
    fi
    export "${runtime^^}ENV_${variable%%=*}=$value"
  done
  unset PYTHONPATH PYTHONHOME BASH_ENV ENV SORTIE_OWNER
  cd / && exec_for_user "$runtime_path" --silent "$verb" "${options[@]}" "$image" "$@"
}

# Without setuid, a process of the job serves the image's files. Slurm's TERM would end it under a program that is still
# saving its work. So it is started through a script that ignores signals, which it then keeps doing.
shield_squashfuse() {
  local name real_path shields_dir=$CTX_SCRATCH_DIR/.shields
  local draft=$shields_dir/.$BASHPID
  # The container works without a shield too.
  for name in squashfuse_ll squashfuse; do
    real_path=$(type -P "$name") || continue
    [[ ! -x $shields_dir/$name ]] || continue
    mkdir -p "$shields_dir" || continue
    printf '#!%s\ntrap "" TERM INT HUP USR1 USR2\nexec %q "$@"\n' "$BASH" "$real_path" >"$draft" || continue
    chmod +x "$draft" && mv -f "$draft" "$shields_dir/$name"
  done 2>/dev/null
  PATH=$shields_dir:$PATH
}
