# A batch script's own --input, --output and --error. Its output goes to those files as well as to the run's log.

COPIER_START_SECONDS=300

redirect_script_streams() {
  local input_file output_file='' error_file='' ready_fd
  if [[ -n ${CTX_PLAN[stdin]} ]]; then
    fill_file_pattern input_file "${CTX_PLAN[stdin]}"
    exec <"$input_file" || exit
  fi
  [[ -z ${CTX_PLAN[stdout]} ]] || fill_file_pattern output_file "${CTX_PLAN[stdout]}"
  [[ -z ${CTX_PLAN[stderr]} ]] || fill_file_pattern error_file "${CTX_PLAN[stderr]}"
  [[ $error_file != "$output_file" ]] || error_file=

  # sortie gives sbatch --open-mode=append for a file of its own. The script's srun would inherit that.
  [[ -n ${CTX_PLAN[append]} ]] || drop_user_variables SLURM_OPEN_MODE

  # Each copier says when it is ready. A short script could otherwise end, and take them with it, before they begin.
  open_pipe ready_fd
  if [[ -n $error_file ]]; then
    exec 2> >(copy_to_file "$error_file" "$ready_fd" >&2)
    next_message _ "$ready_fd" "$COPIER_START_SECONDS"
  fi
  if [[ -n $output_file ]]; then
    exec > >(copy_to_file "$output_file" "$ready_fd")
    next_message _ "$ready_fd" "$COPIER_START_SECONDS"
  fi
  exec {ready_fd}>&-
  [[ -n $error_file ]] || exec 2>&1
}

# add_to_script_errors LINES: under sbatch, Slurm's word on a time limit or a cancel ends the script's own file.
add_to_script_errors() {
  local pattern=${CTX_PLAN[stderr]:-${CTX_PLAN[stdout]}} error_file
  [[ -n $pattern ]] || return 0
  fill_file_pattern error_file "$pattern"
  # The script may never have started, and the run's status says the same.
  [[ ! -f $error_file ]] || printf '%s\n' "$1" 2>/dev/null >>"$error_file"
}

# copy_to_file FILE READY_FD
copy_to_file() {
  # The script may still print after a signal.
  trap '' TERM HUP INT QUIT USR1 USR2
  mkdir -p "${1%/*}"
  if ((CTX_ATTEMPT == 1)) && [[ -z ${CTX_PLAN[append]} ]]; then
    : >"$1"
  fi
  post "$2" ready
  SORTIE_OWNER=$CTX_UNIT_NAME/output exec tee -a "$1"
}

# fill_file_pattern &PATH PATTERN: as in sbatch's manual. A backslash anywhere turns the % signs off.
fill_file_pattern() {
  local rest=$2 filled='' width value start_dir pattern='^([^%]*)%([0-9]*)(.)(.*)$'
  while [[ $2 != *\\* && $rest =~ $pattern ]]; do
    width=${BASH_REMATCH[2]}
    case ${BASH_REMATCH[3]} in
      j | J) value=$SLURM_JOB_ID ;;
      A) value=${SLURM_ARRAY_JOB_ID:-$SLURM_JOB_ID} ;;
      # Outside an array, Slurm fills in its own "no value".
      a) value=${CTX_TASK:-4294967294} ;;
      b) value=$((${CTX_TASK:-4294967294} % 10)) ;;
      n | t) value=0 ;;
      s) value='batch' ;;
      x) value=$SLURM_JOB_NAME ;;
      u) value=${SLURM_JOB_USER:-$USER} ;;
      N) value=$SLURMD_NODENAME ;;
      %) value=% ;;
      *) value=%$width${BASH_REMATCH[3]} ;;
    esac
    if [[ -n $width && $value != *[!0-9]* ]]; then
      printf -v value '%0*d' "$((10#$width))" "$value"
    fi
    filled+=${BASH_REMATCH[1]}$value
    rest=${BASH_REMATCH[4]}
  done
  filled+=${rest//\\/}
  find_start_dir start_dir
  [[ $filled == /* ]] || filled=$start_dir/$filled
  set_result "$1" "$filled"
}
