# The records of `notify`, in the folder notify/ of a job, a sweep or a pipeline. docs/run-folder.md lists them.

# store_notifies RUN
store_notifies() {
  [[ -e $CTX_STORE/runs/$1/notify-text ]]
}

# store_open_notices RUN: makes the folder, in which the notifier also works. Fails if the run is gone.
store_open_notices() {
  local folder=$CTX_STORE/runs/$1/notify
  [[ ! -s $folder/batch.sh ]] || return 0
  # Another process may be making it too.
  mkdir "$folder" 2>/dev/null
  store_write_batch_script "$folder"
}

# store_has_notifier RUN: one was queued, and has not started.
store_has_notifier() {
  [[ -e $CTX_STORE/runs/$1/notify/queued ]]
}

# store_claim_notifier RUN: of the jobs that end together, only one tries to queue it.
store_claim_notifier() {
  local creation
  create_once creation "$CTX_STORE/runs/$1/notify/queued" ''
  [[ $creation == created ]]
}

# store_note_notifier RUN queued|refused|none
store_note_notifier() {
  local folder=$CTX_STORE/runs/$1/notify
  case $2 in
    queued) : >>"$folder/queued" && rm -f "$folder/refused" ;;
    refused) : >>"$folder/refused" && rm -f "$folder/queued" ;;
    *) rm -f "$folder/queued" ;;
  esac
}

# store_note_end RUN SUBMISSION STATE: an end that a client has seen. It is still told if a retry follows at once.
store_note_end() {
  store_open_notices "$1" && create_once _ "$CTX_STORE/runs/$1/notify/ended.$2" "$3"
}

# store_find_untold_end &SUBMISSION &STATE RUN: one of those. Fails if all have been told.
store_find_untold_end() {
  local file
  for file in "$CTX_STORE/runs/$3"/notify/ended.*; do
    if ! store_is_told "$3" "${file##*.}" && read -r "$2" <"$file"; then
      set_result "$1" "${file##*.}"
      return 0
    fi
  done
  return 1
}

# store_is_told RUN SUBMISSION
store_is_told() {
  [[ -e $CTX_STORE/runs/$1/notify/told.$2 ]]
}

# store_claim_notice RUN SUBMISSION STATE: however many notifiers there are, only one may tell of this end.
store_claim_notice() {
  local creation
  create_once creation "$CTX_STORE/runs/$1/notify/told.$2" "$3"
  [[ $creation == created ]]
}

# store_delete_notice_secrets RUN SUBMISSION: also those of earlier submissions, which an extension has overtaken.
store_delete_notice_secrets() {
  local file
  for file in "$CTX_STORE/runs/$1"/notify-secrets.*; do
    ((${file##*.} > $2)) || rm -f "$file"
  done
}
