# shellcheck shell=bash
# The program of `cluster check --job`. It prints a line `found NAME VALUE` for each thing that it learns on its node.
# It reads PROBE_URL, which it asks for, and PROBE_RUNTIMES, the container runtimes to look for.

found() {
  printf 'found %s %s\n' "$1" "${2//$'\n'/ }"
}

report_cgroup() {
  local controllers path version='' folder limit
  while IFS=: read -r _ controllers path; do
    # Every process is in some cgroup. Only one that Slurm made for the job counts.
    [[ $path == */job_[0-9]* || $path == *slurmstepd.scope/*/step_* ]] || continue
    if [[ -z $controllers ]]; then version=${version:-2}; else version=1; fi
    folder=/sys/fs/cgroup/$controllers$path
    while [[ $folder == /sys/fs/cgroup/* ]]; do
      # Each version has one of the two files. No limit is "max", or a number of 19 digits.
      limit=$(cat "$folder"/memory.{max,limit_in_bytes} 2>/dev/null)
      if [[ $limit =~ ^[0-9]{1,18}$ ]]; then found memory_limit "$limit"; fi
      folder=${folder%/*}
    done
  done </proc/self/cgroup
  found cgroup "$version"
}

report_gpus() {
  local listed
  found gpus_asked "${SORTIE_GPUS_PER_NODE:-0}"
  found gpus_given "${CUDA_VISIBLE_DEVICES:-${ROCR_VISIBLE_DEVICES:-${ZE_AFFINITY_MASK-}}}"
  type -P nvidia-smi >/dev/null || return 0
  if listed=$(timeout 20 nvidia-smi -L 2>&1); then
    found gpu_models "$(sed -n 's/^GPU [0-9]*: \(.*\) (UUID.*/\1,/p' <<<"$listed")"
  else
    found gpu_error "${listed:-it timed out}"
  fi
}

report_runtimes() {
  local runtime present=()
  for runtime in $PROBE_RUNTIMES; do
    if type -P "$runtime" >/dev/null; then
      present+=("$runtime")
    elif [[ $runtime == enroot && $(srun --help 2>&1) == *--container-image* ]]; then
      # Slurm offers it through Pyxis.
      present+=("$runtime")
    fi
  done
  found runtimes "${present[*]-}"
}

report_internet() {
  local complaint request port=80
  if type -P curl >/dev/null; then
    request=(curl --silent --show-error --fail --output /dev/null --max-time 8)
  elif type -P wget >/dev/null; then
    request=(wget --no-verbose --tries 1 --output-document /dev/null --timeout 8)
  elif [[ -z ${https_proxy-}${http_proxy-} && $PROBE_URL =~ ^(https?)://([^/:@]+)(:([0-9]+))?(/|$) ]]; then
    # bash can at least open a connection. It gets the URL too, and ignores it.
    if [[ $PROBE_URL == https:* ]]; then port=443; fi
    # shellcheck disable=SC2016 # The inner bash expands them.
    request=(bash -c ': <>"/dev/tcp/$0/$1"' "${BASH_REMATCH[2]}" "${BASH_REMATCH[4]:-$port}")
  else
    found internet untested
    return
  fi
  if complaint=$(timeout 10 "${request[@]}" -- "$PROBE_URL" 2>&1); then
    found internet yes
  else
    found internet no
    found internet_error "${complaint:-it timed out}"
  fi
}

found host "$HOSTNAME"
found bash "${BASH_VERSINFO[0]}.${BASH_VERSINFO[1]}.${BASH_VERSINFO[2]}"
found file_system "$(stat -f -c %T .)"
report_cgroup
report_gpus
report_runtimes
report_internet
