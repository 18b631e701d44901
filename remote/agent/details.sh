# Reading the rest of a run's folder: logs, usage, results.

# op_logs RUN [TASK]: the size of every log.
op_logs() {
  cd "runs/$1" 2>/dev/null || return 0
  if [[ -n ${2-} ]]; then on_files 2 wc -c tasks/"$2"/attempt.*/log*; else on_files 2 wc -c attempt.*/log* tasks/*/attempt.*/log*; fi 2>/dev/null
  return 0
}

# op_tail PATH LINES: the file's size on a line, then its last lines.
op_tail() {
  local size
  size=$(wc -c <"$1") || size=0
  say out "$size"$'\n'
  ((size == 0 || $2 == 0)) || send out tail_before "$1" "$size" "$2"
} 2>/dev/null

# A progress bar can make one line of a whole log, so the search ends at a megabyte, or a kilobyte a line if that is more.
tail_before() {
  local window=65536 start most=$(($3 > 1024 ? $3 * 1024 : 1048576))
  while start=$(($2 > window ? $2 - window : 0)) && ((start > 0 && window < most)) &&
    (($(read_range "$1" $start $(($2 - start)) | wc -l) <= $3)); do
    window=$((window * 8 < most ? window * 8 : most))
  done
  read_range "$1" "$start" $(($2 - start)) | tail -n "$3"
}

# op_lines RUN PATTERN...: `FILE:LINE` for each line of the small files that match.
op_lines() {
  local pattern files=()
  cd "runs/$1" 2>/dev/null || return 0
  # shellcheck disable=SC2206 # The patterns are sortie's own.
  for pattern in "${@:2}"; do files+=($pattern); done
  on_files 4 grep -saH -e '' "${files[@]}"
  return 0
}

# op_results RUN: like op_lines, but a result that is too large to be meant is only named.
op_results() {
  cd "runs/$1" 2>/dev/null || return 0
  local files=(result.jso[n] tasks/*/result.json)
  ((${#files[@]})) || return 0
  find . -maxdepth 3 \( -name work -o -name env -o -name 'setup*' \) -prune -o -name result.json \
    \( -size +1024k -printf '#large %P\n' -o -exec grep -saH -e '' {} + \)
  return 0
}

# op_ends PATH...: enough of each log to show why it failed, each followed by NUL.
op_ends() {
  local path
  for path; do
    tail -c 8192 "$path" 2>/dev/null | tr -d '\0'
    printf '\0'
  done
}

# op_facts (WORD... \;)...: runs Slurm queries, each followed by a line with its exit status.
# @SCRIPT@ is a script to try sbatch with, and =@USER@ names the user.
op_facts() {
  local words=() word answer status=0
  for word; do
    if [[ $word != \; ]]; then word=${word/#@SCRIPT@/$program}; words+=("${word/%=@USER@/=$USER}"); continue; fi
    # A controller that is away is waited for only once.
    if ((status != 124)) && [[ $status == 0 || $answer != *'Unable to contact'* ]]; then
      answer=$(slurm 20 "${words[@]}" 2>&1)
      status=$?
    fi
    printf '%s\n\n#status %s\n' "$answer" "$status"
    words=()
  done
}
