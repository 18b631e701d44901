# Small things that both the session and the job need.

# fail CODE MESSAGE [HINT]: ends the operation with an error that the client shows as it is.
fail() {
  printf '\n!%s\t%s\t%s\n' "$1" "${2//[$'\t\n']/ }" "${3-}" >&2
  exit 1
}

# Sets $now, without a process.
clock() {
  printf -v now '%(%s)T' -1
}

# Lengths are bytes, and sorting and messages are the same everywhere.
use_plain_locale() {
  user_locale=${LC_ALL-}
  export LC_ALL=C
}

restore_user_locale() {
  if [[ -n $user_locale ]]; then LC_ALL=$user_locale; else unset LC_ALL; fi 2>/dev/null
}

append_to_path() {
  local folder folders
  IFS=: read -ra folders <<<"$1"
  for folder in "${folders[@]}"; do
    [[ :$PATH: == *":$folder:"* ]] || PATH=$PATH:$folder
  done
}

# expand_path TEXT: sets $expanded, filling ~, $NAME, ${NAME}, ${NAME:1:2} and ${NAME:-default}. Nothing is
# evaluated. If a variable is not set, it fails and $expanded is the variable's name.
expand_path() {
  local _rest=$1 _name _value
  # shellcheck disable=SC2016 # A pattern for the dollar sign.
  local _pattern='^([^$]*)\$(([A-Za-z_][A-Za-z0-9_]*)|\{([A-Za-z_][A-Za-z0-9_]*)(:([0-9]+)(:([0-9]+))?|:-([^}]*))?\})?(.*)$'
  expanded=
  if [[ $_rest == \~ || $_rest == \~/* ]]; then expanded=$HOME _rest=${_rest:1}; fi
  while [[ $_rest =~ $_pattern ]]; do
    _name=${BASH_REMATCH[3]}${BASH_REMATCH[4]} _rest=${BASH_REMATCH[10]} _value=\$
    if [[ -n $_name ]]; then
      _value=${!_name:-${BASH_REMATCH[9]}}
      if [[ -z $_value ]]; then
        expanded=$_name
        return 1
      fi
      _value=${_value:10#${BASH_REMATCH[6]:-0}:10#${BASH_REMATCH[8]:-99999}}
    fi
    expanded+=${BASH_REMATCH[1]}$_value
  done
  expanded+=$_rest
}

# create_once PATH TEXT: the file appears whole or not at all, and only for the first who tries. A hard link is
# atomic on NFS too. Gives 1 if the file was there, and 2 if it cannot be written.
create_once() {
  local draft=${1%"${1##*/}"}.draft.$HOSTNAME.$BASHPID status=2 answer
  if printf '%s\n' "$2" >"$draft"; then
    answer=$(LC_ALL=C exec ln -T "$draft" "$1" 2>&1) && status=0
    # Some file systems have no hard links.
    [[ $answer != *'not '@(permitted|supported|implemented)* ]] || { (set -C && printf '%s\n' "$2" >"$1") 2>/dev/null && status=0; }
    ((status == 0)) || [[ $answer != *'File exists'* && ! -e $1 ]] || status=1
  fi
  rm -f "$draft"
  return "$status"
}

# record FILE WORD...: appends one line. The closing mark tells a whole line from one that is being written.
record() {
  local line=${*:2}
  printf '%s ;\n' "${line//$'\n'/ }" >>"$1"
}

# on_files N COMMAND... FILE...: runs the command, which is N words long, on any number of files, or not at all.
on_files() {
  local length=$1
  shift
  if (($# - length > 2000)); then
    printf '%s\0' "${@:length+1}" | xargs -0 "${@:1:length}"
  elif (($# > length)); then
    "$@"
  fi
}

# Deletes without following links, folders that a job made read-only included.
remove_tree() {
  rm -rf -- "$@" 2>/dev/null && return
  find "$@" -type d ! -perm -u=rwx -exec chmod u+rwx {} \; 2>/dev/null
  rm -rf -- "$@"
}

# descendants PID: sets $family to it and all below it.
descendants() {
  local at file children
  family=("$1")
  for ((at = 0; at < ${#family[@]}; at++)); do
    for file in /proc/"${family[at]}"/task/*/children; do
      children=()
      { read -ra children <"$file"; } 2>/dev/null
      family+=("${children[@]}")
    done
  done
}

# Slurm's commands read these as filters, formats and modes. What a site sets on purpose, such as SBATCH_ACCOUNT, stays.
forget_slurm_filters() {
  unset "${!SQUEUE_@}" "${!SINFO_@}" "${!SCANCEL_@}" "${!SACCT_@}" "${!SCONTROL_@}" SLURM_CLUSTERS \
    SBATCH_WAIT SBATCH_ARRAY_INX SBATCH_OUTPUT SBATCH_ERROR SBATCH_EXPORT SBATCH_CLUSTERS
}

# slurm SECONDS COMMAND...: a query with times as numbers and lists uncut.
slurm() {
  SLURM_TIME_FORMAT=%s SLURM_BITSTR_LEN=0 timeout -k 2 "$@" </dev/null
}
