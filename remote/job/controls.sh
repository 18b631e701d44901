# The unit's `control` file, where `sortie cancel` leaves lines for the supervisor: SUBMISSION stop, or
# SUBMISSION signal NAME.

# A line may show some seconds after the signal that announces it.
CONTROL_PATIENCE_SECONDS=5

# How many lines have been handled, and until when the file is polled.
declare -g STATE_CONTROLS_READ STATE_CONTROLS_UNTIL

reset_controls() {
  STATE_CONTROLS_READ=0
  STATE_CONTROLS_UNTIL=0
  # A run inside an allocation is no Slurm job, so nothing announces its lines.
  [[ -z ${CTX_PLAN[allocation]} ]] || STATE_CONTROLS_UNTIL=999999999
}

# They were meant for an earlier attempt.
skip_old_controls() {
  [[ ! -e $CTX_UNIT_DIR/control ]] || STATE_CONTROLS_READ=$(wc -l <"$CTX_UNIT_DIR/control")
}

expect_controls() {
  STATE_CONTROLS_UNTIL=$((SECONDS + CONTROL_PATIENCE_SECONDS))
}

is_expecting_controls() {
  ((SECONDS < STATE_CONTROLS_UNTIL))
}

read_expected_controls() {
  local lines=() line unit_dir=$CTX_UNIT_DIR
  # The workers inside an allocation all stop with their run.
  [[ -z $CTX_WORKER ]] || unit_dir=$CTX_RUN_DIR
  ((SECONDS <= STATE_CONTROLS_UNTIL)) || return 0
  [[ -e $unit_dir/control ]] || relist "$unit_dir"
  [[ -e $unit_dir/control ]] || return 0
  mapfile -t -s "$STATE_CONTROLS_READ" lines <"$unit_dir/control"
  for line in "${lines[@]}"; do
    # The rest of it is still being written.
    [[ $line == *\; ]] || break
    ((++STATE_CONTROLS_READ))
    line=${line% ;}
    trace "$line"
    case $line in
      "$CTX_SUBMISSION stop") conclude 130 cancelled ;;
      "$CTX_SUBMISSION signal "*) tell_roles signal "${line##* }" any ;;
    esac
  done
}
