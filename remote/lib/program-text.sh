# A process that has parsed only its usual functions takes the others from the program's text when it needs them.
# scripts/remote/arrange.ts writes the code that does so.

declare -g STATE_PROGRAM_TEXT

# A process calls this once it turns out to last, since a purge may delete the file while a job runs. A short task does
# without. Where the file is gone already, bash's own descriptor for it may still work.
keep_program_text() {
  local file
  for file in "$CTX_PROGRAM" "/proc/$$/fd/255"; do
    if [[ -z $STATE_PROGRAM_TEXT && -f $file ]]; then
      # A signal may cut it short.
      STATE_PROGRAM_TEXT=$(<"$file") || STATE_PROGRAM_TEXT=
    fi
  done
  [[ -n $STATE_PROGRAM_TEXT ]]
}
