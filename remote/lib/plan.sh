# A plan is lines of `KEY VALUE`, with backslashes and newlines escaped. A key that repeats is a list.
# src/protocol/plan.ts declares the keys.

# The plan that this process has loaded. [KEY] is a key's last value, [KEY#] its count and [KEY#N] its Nth value.
declare -gA CTX_PLAN

# load_plan FILE
load_plan() {
  CTX_PLAN=()
  extend_plan "$1"
}

# extend_plan FILE
extend_plan() {
  read_plan_lines <"$1"
}

read_plan_lines() {
  local line key value count
  while IFS= read -r line; do
    key=${line%% *}
    value=${line#* }
    if [[ $value == *\\* ]]; then
      printf -v value %b "$value"
    fi
    count=${CTX_PLAN["$key#"]:-0}
    CTX_PLAN["$key"]=$value
    CTX_PLAN["$key#$count"]=$value
    CTX_PLAN["$key#"]=$((count + 1))
  done
}

# plan_count &COUNT KEY
plan_count() {
  set_result "$1" "${CTX_PLAN["$2#"]:-0}"
}

# plan_item &VALUE KEY POSITION
plan_item() {
  set_result "$1" "${CTX_PLAN["$2#$3"]}"
}

# plan_list &VALUES KEY
plan_list() {
  local at items=() count=${CTX_PLAN["$2#"]:-0}
  for ((at = 0; at < count; at++)); do
    items+=("${CTX_PLAN["$2#$at"]}")
  done
  set_array "$1" "${items[@]}"
}

# plan_forget KEY: empties a list.
plan_forget() {
  CTX_PLAN["$1"]=
  CTX_PLAN["$1#"]=0
}

# plan_replace KEYS LINES: the keys, with spaces between them, get the values in these lines, or none.
plan_replace() {
  local key
  for key in $1; do
    plan_forget "$key"
  done
  [[ -z $2 ]] || read_plan_lines <<<"$2"
}
