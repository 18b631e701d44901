# Apptainer and Singularity. An image is one .sif file on the shared file system.

apptainer_convert() {
  local options=() prefix=${runtime^^}
  [[ -z $plain_http ]] || options+=(--no-https)
  [[ -z $registry_user ]] || export "${prefix}_DOCKER_USERNAME=$registry_user" "${prefix}_DOCKER_PASSWORD=$registry_password"
  # A cache would keep a second copy, which `sortie rm` could not free.
  export "${prefix}_TMPDIR=$workshop" "${prefix}_CACHEDIR=$workshop/cache"
  if [[ $1 == *://* ]]; then "$runtime" pull "${options[@]}" "$2/image" "$1"; else "$runtime" build "$2/image" "$1"; fi
}

# The runtime ignores an image's WORKDIR, but keeps it among the file's JSON objects.
apptainer_inspect() {
  local object pattern='"WorkingDir":"(([^"\\]|\\.)*)"'
  image_workdir=
  for object in $("$runtime" sif list "$image" 2>/dev/null | sed -n 's/^ *\([0-9]\+\) .*JSON.*/\1/p'); do
    [[ $("$runtime" sif dump "$object" "$image") =~ $pattern ]] || continue
    printf -v image_workdir %b "${BASH_REMATCH[1]//\\\"/\"}"
  done
}

apptainer_entry() {
  launch_words=(/.singularity.d/runscript)
}

apptainer_run() {
  local options=(--pwd "$start_in") verb=exec line name value is_literal=1 program_path
  program_path=$(type -P "$runtime")
  ((${#launch_words[@]})) || verb=run
  # Before Singularity 3.10, values are always read as text between double quotes.
  if [[ $runtime == apptainer || $("$runtime" help exec) == *--no-eval* ]]; then options+=(--no-eval); else is_literal=; fi
  if has_gpus; then if [[ -e /dev/kfd ]]; then options+=(--rocm); else options+=(--nv); fi; fi
  [[ -w /dev/fuse || $("$runtime" buildcfg 2>/dev/null) != *SUID_INSTALL=0* ]] || options+=(--unsquash)
  shield_squashfuse
  add_bind_options --bind
  for line in "${variables[@]}"; do
    name=${line%%=*} value=${line#*=}
    [[ $name != HOME ]] || { options+=(--home "$HOME:$value") && continue; }
    [[ -n $is_literal ]] || value=${value//\\/\\\\} value=${value//\$/\\\$} value=${value//\`/\\\`}
    export "${runtime^^}ENV_$name=$value"
  done
  unset PYTHONPATH PYTHONHOME BASH_ENV ENV SORTIE_OWNER
  cd / && exec "$program_path" --silent "$verb" "${options[@]}" "$image" "${launch_words[@]}"
}

# Without setuid, a process of the job serves the image's files, and Slurm's TERM would end it under a program that is
# still saving its work. It keeps ignoring a signal that was ignored when it started.
shield_squashfuse() {
  local name real shields=$scratch/.shields
  for name in squashfuse_ll squashfuse; do
    real=$(type -P $name) && [[ ! -x $shields/$name ]] && mkdir -p "$shields" || continue
    printf '#!%s\ntrap "" TERM INT HUP USR1 USR2\nexec %q "$@"\n' "$BASH" "$real" >"$shields/.$BASHPID" &&
      chmod +x "$shields/.$BASHPID" && mv -f "$shields/.$BASHPID" "$shields/$name"
  done 2>/dev/null
  PATH=$shields:$PATH
}
