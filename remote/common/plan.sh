# A plan is lines of `KEY VALUE`, with backslashes and newlines escaped. A key that repeats is a list.

declare -gA plan

load_plan() {
  plan=()
  extend_plan "$1"
}

extend_plan() {
  local line key value count
  while IFS= read -r line; do
    key=${line%% *} value=${line#* }
    [[ $value != *\\* ]] || printf -v value %b "$value"
    count=${plan[$key#]:-0}
    plan[$key]=$value plan[$key#$count]=$value plan[$key#]=$((count + 1))
  done <"$1"
}

# plan_list KEY: sets the array $list.
plan_list() {
  local at count=${plan[$1#]:-0}
  list=()
  for ((at = 0; at < count; at++)); do list+=("${plan[$1#$at]}"); done
}

# latest_round RUN: sets $latest. Each submission of a run, the first and every retry by hand, is a round.
latest_round() {
  latest=1
  while [[ -e $1/plan.$((latest + 1)) ]]; do ((++latest)); done
}
