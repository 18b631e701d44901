# Where a sweep's tasks differ in their resources, each chunk has its own values for some keys of the plan.

# plan_enter_chunk CHUNK: puts that chunk's values into the loaded plan.
plan_enter_chunk() {
  local lines
  [[ -n ${CTX_PLAN[chunk_keys]} ]] || return 0
  plan_item lines chunk_plan "$1"
  plan_replace "${CTX_PLAN[chunk_keys]}" "${lines%$'\n'}"
}

# plan_enter_task TASK: the same, for the chunk that has this task.
plan_enter_task() {
  local chunk chunk_count chunk_line indices index range
  plan_count chunk_count chunk
  for ((chunk = 0; chunk < chunk_count; chunk++)); do
    plan_item chunk_line chunk "$chunk"
    index=$(($1 - ${chunk_line%% *}))
    indices=${chunk_line#* }
    ((index <= ${indices##*[,-]})) || continue
    for range in ${indices//,/ }; do
      ((index >= ${range%-*})) || break
      ((index <= ${range#*-})) || continue
      plan_enter_chunk "$chunk"
      return
    done
  done
}
