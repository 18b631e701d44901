# A job inherits the user's environment from sbatch, as any job does. The login profile runs once more in each attempt,
# only to add to that: functions such as `module`, and the credentials that the login node does not store. The prolog
# follows in the same shell. What both have changed is saved as a script, which every rank, setup and exec then reads in
# no time.

# capture_shell FILE START_DIR PROLOG
capture_shell() {
  local script reached status mode items_fd modes=(with-profile without-profile)
  # The profile would bring back what the user has unloaded or unset in their shell.
  [[ -z ${CTX_PLAN[here]} ]] || modes=(without-profile)
  script="_sortie_read_profile() ${SCRIPT_BODIES[_sortie_read_profile]}; ${SCRIPT_BODIES[_sortie_profile]}"
  for mode in "${modes[@]}"; do
    {
      reached=$(
        cd "$2" || exit
        open_items items_fd "$1" "$3" "$mode" "$CTX_PROGRAM" "${CTX_SCRATCH_DIR:-$CTX_SESSION_DIR}"
        exec 4>&1 >&5 5>&- 3<&"$items_fd" {items_fd}<&-
        exec_for_user "$BASH" --norc -c "$script" prolog
      )
      status=$?
    } 5>&1
    # A profile can end its shell, as with `set -u`. The job then does without it.
    [[ -z $reached && $status -le 128 ]] || break
  done
  ((status == 0)) || return "$status"
  # The prolog may have called `exit 0`.
  [[ -s $1 ]]
}

# adopt_saved_shell FILE: its variables and limits count as the user's from here on. Its functions could replace this
# program's, and are left out. The callers' locals are gone afterwards.
adopt_saved_shell() {
  restore_user_environment
  # bash refuses to set some variables and limits.
  # shellcheck source=/dev/null
  source <(grep -aE '^(export|unset|ulimit|umask) ' "$1") 2>/dev/null
  note_user_environment
}

# adopt_saved_variables FILE: like adopt_saved_shell, but the callers keep their locals.
adopt_saved_variables() {
  local item
  while IFS= read -r -d '' item; do
    add_user_item "$item"
    is_given_late "${item%%=*}" || export "${item?}"
  done < <(adopt_saved_shell "$1" && exec /usr/bin/env -0) 2>/dev/null
}

# main_withheld FOLDER NAME...: prints these variables of the user's prompt, for a profile that bash alone cannot read.
main_withheld() {
  local file=$1/.prompt.$$ item
  (umask 077 && : >"$file") || exit
  dump_prompt_environment "$file" ''
  while IFS= read -r -d '' item; do
    [[ " ${*:2} " != *" ${item%%=*} "* ]] || printf '%s\0' "$item"
  done <"$file"
  remove_from_scratch "$file" "$file.sh"
}

# The body is a script. It shares its shell with the user's code, so all its names start with _sortie_.
# The profile may have made a function of any command's name.
_sortie_profile() {
  _sortie_folder=$PWD
  _sortie_items=()
  while LC_ALL=C IFS= builtin read -r -d '' -u 3 _sortie_item; do
    _sortie_items+=("$_sortie_item")
  done
  exec 3<&-

  # Puts the words that a builtin prints in _sortie_words. A file on the node's own disk saves a process.
  _sortie_notes=${_sortie_items[4]}/.notes.$$
  _sortie_capture() {
    _sortie_words=()
    {
      { builtin "$@" && builtin echo .; } >|"$_sortie_notes" && builtin mapfile -t _sortie_words <"$_sortie_notes"
    } 2>/dev/null
    if [[ ${_sortie_words[*]: -1} == . ]]; then
      builtin unset -v "_sortie_words[${#_sortie_words[@]} - 1]"
    else
      builtin mapfile -t _sortie_words < <(builtin "$@")
    fi
  }

  _sortie_capture umask
  _sortie_umask=${_sortie_words[0]}
  builtin umask 077
  if ! builtin : >|"${_sortie_items[0]}"; then
    # The profile is not to blame.
    builtin echo prolog >&4
    builtin exit 1
  fi
  builtin umask "$_sortie_umask"

  builtin declare -A _sortie_before
  _sortie_capture compgen -e
  for _sortie_name in "${_sortie_words[@]}"; do
    _sortie_before[$_sortie_name]=x${!_sortie_name}
  done

  if [[ ${_sortie_items[2]} == with-profile ]]; then
    _sortie_read_profile 4>&-
  fi
  builtin set +eufxvC +o posix +o pipefail +o allexport
  builtin trap - EXIT ERR DEBUG RETURN
  builtin unset -v IFS
  builtin umask "$_sortie_umask"
  _sortie_more_path=$PATH:

  # What the job has inherited wins, and so does whatever Slurm has set or left unset. Some variables are read-only.
  _sortie_capture compgen -e
  {
    for _sortie_name in "${_sortie_words[@]}"; do
      case $_sortie_name in
        SLURM_* | *_VISIBLE_DEVICES | GPU_DEVICE_ORDINAL | ZE_AFFINITY_MASK)
          [[ -n ${_sortie_before[$_sortie_name]} ]] || builtin unset -v "$_sortie_name"
          ;;
      esac
    done
    for _sortie_name in "${!_sortie_before[@]}"; do
      builtin export "$_sortie_name=${_sortie_before[$_sortie_name]:1}"
    done
  } 2>/dev/null
  # A node's profile may know folders that the login node's does not.
  while [[ -n $_sortie_more_path ]]; do
    _sortie_name=${_sortie_more_path%%:*}
    [[ -z $_sortie_name || :$PATH: == *":$_sortie_name:"* ]] || PATH=$PATH:$_sortie_name
    _sortie_more_path=${_sortie_more_path#*:}
  done

  _sortie_missing=()
  for _sortie_name in ${_SORTIE_WITHHELD-}; do
    [[ -n ${!_sortie_name+set} ]] || _sortie_missing+=("$_sortie_name")
  done
  builtin unset -v _SORTIE_WITHHELD
  if ((${#_sortie_missing[@]} > 0)); then
    while LC_ALL=C IFS= builtin read -r -d '' _sortie_item; do
      builtin export "${_sortie_item?}"
    done < <("$BASH" -p "${_sortie_items[3]}" withheld "${_sortie_items[4]}" "${_sortie_missing[@]}" 4>&-)
  fi
  # conda sets itself up only in interactive shells.
  if [[ -r ${CONDA_EXE%/bin/conda}/etc/profile.d/conda.sh && -n $CONDA_EXE ]] && ! builtin declare -F conda >/dev/null; then
    # shellcheck source=/dev/null
    builtin source "${CONDA_EXE%/bin/conda}/etc/profile.d/conda.sh" 4>&-
  fi

  builtin echo prolog >&4
  exec 4>&-
  builtin cd "$_sortie_folder" || exit
  builtin set -e
  builtin eval "${_sortie_items[1]}"
  builtin set +eu
  _sortie_capture compgen -e
  builtin unset -f _sortie_read_profile _sortie_capture

  {
    builtin shopt -p extglob
    builtin declare -f
    for _sortie_name in "${_sortie_words[@]}"; do
      case $_sortie_name in
        OLDPWD | PWD | _ | SHELLOPTS | BASHOPTS | _sortie_*) continue ;;
      esac
      if [[ ${_sortie_before[$_sortie_name]} != "x${!_sortie_name}" ]]; then
        builtin printf 'export %s=%q\n' "$_sortie_name" "${!_sortie_name}"
      fi
    done
    for _sortie_name in "${!_sortie_before[@]}"; do
      [[ -n ${!_sortie_name+set} ]] || builtin echo "unset $_sortie_name"
    done
    for _sortie_name in c l n s; do
      builtin printf 'ulimit -S -%s ' "$_sortie_name"
      builtin ulimit -S "-$_sortie_name"
    done
    builtin printf 'umask '
    builtin umask
  } >|"${_sortie_items[0]}"
}
