# Submitting: the files go into staging/, one rename makes each run, and then sbatch is called.
# After a lost connection the client sends the same request again, which finds what was done and does the rest.
# In this file, `submissions` are pairs of a run and its submission's number. The first is the top run.

SBATCH_PATIENCE_SECONDS=60

# The arguments are steps of three words each.
commit_submit() {
  local staging_dir=$CTX_STORE/staging/$CTX_SESSION.$CTX_CALL
  local submissions=() staged_dir='' key='' ended_holder='' missing=() lacking unbuilt_run='' build_dir holder
  local token='' syncs=()
  require_clear_cluster
  store_create
  on_exit store_discard_staging "$staging_dir"
  while (($# > 0)); do
    case $1 in
      upload) adopt_pack "$2" "$3" ;;
      token) token=$2 ;;
      key) key=$2 ended_holder=$3 ;;
      run)
        submissions+=("$2" "$3")
        staged_dir=$staging_dir/$2
        store_stage_run "$staged_dir" || exit
        ;;
      packs)
        store_link_packs lacking "$staged_dir/packs" "$2"
        missing+=("${lacking[@]}")
        ;;
      attach)
        store_attach_pack lacking "$staged_dir" "$2"
        missing+=("${lacking[@]}")
        ;;
      sync) syncs+=("${staged_dir##*/}" "$2" "$3") ;;
      built) store_is_built "$3" || unbuilt_run=${unbuilt_run:-$2} ;;
      *) stage_file "$staged_dir" "$1" "$2" "$3" ;;
    esac
    shift 3
  done

  if ((${#missing[@]} > 0)); then
    reply_outcome missing "${missing[@]}"
    return
  fi
  if [[ -n $unbuilt_run ]]; then
    sync_workdirs "$staging_dir" "${syncs[@]}"
    store_set_aside_for_build build_dir "$staging_dir/$unbuilt_run" || exit
    reply_outcome build "$unbuilt_run" "$build_dir"
    return
  fi

  claim_retries "$token" "${submissions[@]}"
  publish_submissions "$staging_dir" "${submissions[@]}"
  if [[ -n $key ]]; then
    store_claim_key holder "$key" "${submissions[0]}" "$ended_holder"
    if [[ $holder != "${submissions[0]}" ]]; then
      withdraw_submissions "$staging_dir" "${submissions[@]}"
      reply_outcome existing "$holder"
      return
    fi
  fi
  if ! try_sync_workdirs "$CTX_STORE/runs" "${syncs[@]}" || ! activate_submissions "${submissions[@]}"; then
    withdraw_submissions "$staging_dir" "${submissions[@]}"
    exit 1
  fi
  queue_submissions "$staging_dir" "${submissions[@]}"
}

# stage_file STAGED_RUN STEP FIRST SECOND: the steps that check a path or write a file. A failure ends the operation.
stage_file() {
  local run_dir=$1 path now
  case $2 in
    environment) (umask 077 && printf %b "$4" >"$run_dir/environment.$3") || exit ;;
    link) find_staged_path path "$run_dir" "$3" "$4" ;;
    remote)
      find_staged_path path "$run_dir" workdir "$3" "$4"
      printf '%s\n' "$path" >"$run_dir/directory"
      ;;
    file) printf %s "$4" >"$run_dir/$3" || exit ;;
    secrets) (umask 077 && printf %s "$3" >"$run_dir/secrets") || exit ;;
    secret) (umask 077 && printf %s "$4" >"$run_dir/$3") || exit ;;
    journal) printf %s "$3" >"$run_dir/journal.more" || exit ;;
    round)
      current_time now
      printf '%s %s\n' "$now" "$4" >"$run_dir/round.$3" || exit
      ;;
    *) fail internal "A submission has no step called $2." ;;
  esac
}

# find_staged_path &PATH STAGED_RUN SUBJECT TEXT [MAKE]: find_user_path, with the variables that the run's job will have.
find_staged_path() {
  local run_dir=$2 found
  local dumps=("$run_dir"/environment.*)
  if ((${#dumps[@]} == 0)); then
    find_user_path "$1" "${@:3}"
    return
  fi
  found=$(load_dump "${dumps[0]}" && find_user_path found "${@:3}" && printf %s "$found") || exit
  set_result "$1" "$found"
}

# claim_retries TOKEN (RUN SUBMISSION)...: ends the operation if another retry, or an `rm`, has got to a run first.
claim_retries() {
  local token=$1 outcome claims=()
  shift
  while ((${2:-0} > 1)); do
    store_claim_retry outcome "$1" "$2" "$token"
    if [[ $outcome != claimed ]]; then
      store_delete_files "${claims[@]}"
    fi
    case $outcome in
      claimed) claims+=("$CTX_STORE/runs/$1/claim.$2") ;;
      taken)
        fail conflict "Another retry or extension of $1 came first, so this one was not submitted." \
          "sortie status $1 shows it. To replace it, cancel it and try again."
        ;;
      removed)
        fail conflict "\`sortie rm\` has got to $1 first, so nothing was submitted." \
          'If it deleted only some files, try again. Otherwise submit a new run.'
        ;;
      *) exit 1 ;;
    esac
    shift 2
  done
}

# publish_submissions STAGING_DIR (RUN SUBMISSION)...
publish_submissions() {
  local staging_dir=$1 outcome
  shift
  while (($# > 0)); do
    store_publish_submission outcome "$staging_dir/$1" "$2" || exit
    # The earlier copy of this request may have got as far as sbatch.
    [[ $outcome == published ]] || doubt_earlier_sbatch
    shift 2
  done
}

# activate_submissions (RUN SUBMISSION)...
activate_submissions() {
  local place=top
  while (($# > 0)); do
    store_activate_submission "$1" "$2" "$place" || return
    place=part
    shift 2
  done
}

# withdraw_submissions STAGING_DIR (RUN SUBMISSION)...: takes back the whole request.
withdraw_submissions() {
  local staging_dir=$1 jobs
  shift
  while (($# > 0)); do
    store_claimed_jobs jobs "$CTX_STORE/runs/$1" "$2"
    # A job that stays finds its run gone, and leaves.
    slurm_take_back "${jobs[@]}"
    store_withdraw_submission "$staging_dir" "$1" "$2"
    shift 2
  done
}

# queue_submissions STAGING_DIR (RUN SUBMISSION)...: gives the operation's reply.
queue_submissions() {
  local staging_dir=$1 submissions=("${@:2}") runs=() outcome complaint related_runs
  shift
  while (($# > 0)); do
    queue_submission outcome complaint "$1" "$2"
    case $outcome in
      accepted) ;;
      again)
        reply_outcome again
        return
        ;;
      unwritable)
        withdraw_submissions "$staging_dir" "${submissions[@]}"
        exit 1
        ;;
      refused | unreached | unrecorded)
        withdraw_submissions "$staging_dir" "${submissions[@]}"
        reply_outcome "$outcome" "$1" "$STATE_LAST_CHUNK"
        printf '%s\n' "$complaint"
        return
        ;;
    esac
    runs+=("$1")
    shift 2
  done

  queue_first_notifier "${submissions[0]}"
  release_patiently "${submissions[@]}"
  reply_outcome queued
  store_with_related related_runs "${runs[@]}"
  print_evidence full "${related_runs[@]}"
}

# queue_submission &OUTCOME &COMPLAINT RUN SUBMISSION: loads its plan.
#   accepted    it is queued, or the rest of it will be fed in later
#   again       an earlier copy of this request is taking the run back
#   unwritable  a file that it needs could not be written
# Otherwise the outcome is a failure of enqueue_chunks, and no job can start any more.
queue_submission() {
  local run=$3 submission=$4 run_dir=$CTX_STORE/runs/$3 queueing first_job=''
  # The plan is gone if the run has been taken back.
  if ! load_plan "$run_dir/plan.$submission" 2>/dev/null; then
    set_result "$1" again
    return
  fi
  set_result "$1" accepted
  [[ -z ${CTX_PLAN[attention]} ]] || store_mark_for_attention "$run"
  if [[ -n ${CTX_PLAN[allocation]} ]]; then
    store_queue_in_allocation "${CTX_PLAN[allocation]}" "${CTX_PLAN[turn]}" "$run" "$submission" ||
      set_result "$1" unwritable
    return
  fi

  if [[ -n ${CTX_PLAN[gate]} ]] && ! note_gate "$run" "$submission" closed; then
    set_result "$1" unwritable
    return
  fi
  enqueue_patiently queueing "$2" "$run_dir" "$submission" ${CTX_PLAN[gate]:+--hold}
  # The sweep's own tasks fill the queue. They queue the new ones as they end.
  if [[ $queueing == refused && -n ${CTX_PLAN[beside]} ]] && is_queue_full "${!2}"; then
    queueing=deferred
  fi
  if [[ $queueing == @(refused|unreached|unrecorded) ]] && shut_out_late_job "$run_dir" "$submission"; then
    set_result "$1" "$queueing"
    return
  fi

  # The chunks ask for different things, and those that Slurm has accepted are still held.
  if [[ $queueing == refused && -n ${CTX_PLAN[chunk_keys]} && -n ${CTX_PLAN[gate]} ]] && ! is_queue_full "${!2}"; then
    set_result "$1" refused
    return
  fi

  store_chunk_job first_job "$run_dir" "$submission" 0
  if [[ ! -e $run_dir/plan.$submission ]]; then
    set_result "$1" again
  elif [[ $first_job == none ]] && ! store_is_cancelled "$run_dir" "$submission"; then
    set_result "$1" again
  elif [[ $queueing != queued ]]; then
    store_mark_for_attention "$run"
  fi
}

# queue_first_notifier RUN: the run stands without one.
queue_first_notifier() {
  local outcome complaint
  queue_notifier outcome complaint "$1"
  # If none of the run's jobs gets to make up for it, the next client does.
  [[ $outcome == @(queued|needless) ]] || store_mark_for_attention "$1"
  [[ $outcome == refused ]] || return 0
  complaint=${complaint//sbatch: error: /}
  (send_text note "Slurm refused the small job that was to notify you (${complaint//$'\n'/. }). The run's last job will do that instead, unless it is killed or never starts.")
}

# enqueue_patiently &OUTCOME &COMPLAINT RUN_DIR SUBMISSION [SBATCH_OPTION...]: tries again while the controller is away.
enqueue_patiently() {
  local pause=1 deadline=$((SECONDS + SBATCH_PATIENCE_SECONDS)) cause
  while true; do
    enqueue_chunks "$1" "$2" "$3" "$4" "${CTX_PLAN[never_starts]}" "${@:5}"
    [[ ${!1} == unreached ]] || return 0
    # The session's folder goes when the client does.
    [[ -d $CTX_SESSION_DIR ]] || return 0
    ((SECONDS < deadline)) || return 0
    cause=${!2}
    cause=${cause##*error: }
    (send_text note "Slurm's controller did not answer ($cause). Trying again for up to $((deadline - SECONDS)) s.")
    # A job that is in doubt gets a little longer to show up.
    sleep $((pause + ${STATE_SBATCH_IN_DOUBT:-0}))
    ((pause >= 8)) || ((pause *= 2))
  done
}

# shut_out_late_job RUN_DIR SUBMISSION: a job that Slurm has taken after all will find its chunk closed.
# Fails if a job got there first, or the run is gone.
shut_out_late_job() {
  local run_dir=$1 submission=$2 closing
  store_close_chunk closing "$run_dir" "$submission" 0
  case $closing in
    created) return 0 ;;
    # On a full disk, no job can claim the chunk either.
    unwritable) [[ -e $run_dir/plan.$submission && ! -e $run_dir/queued.$submission.0 ]] ;;
    *) return 1 ;;
  esac
}

# release_patiently (RUN SUBMISSION)...: ends the operation if a job stays held. Others may be running by then, so
# nothing is taken back.
release_patiently() {
  local top=$1 pause=1 deadline=$((SECONDS + SBATCH_PATIENCE_SECONDS)) complaint
  while (($# > 0)); do
    if open_gate complaint "$1" "$2"; then
      shift 2
    elif ((SECONDS < deadline)) && [[ -d $CTX_SESSION_DIR ]]; then
      (send_text note "Slurm did not release the first job ($complaint). Trying again for up to $((deadline - SECONDS)) s.")
      sleep "$pause"
      ((pause >= 8)) || ((pause *= 2))
    else
      leave_held "$@"
      fail slurm_unavailable "$top is queued but held, since Slurm did not release its first job: $complaint" \
        "Any sortie command for this cluster tries again, such as sortie status $top. To give it up: sortie cancel $top"
    fi
  done
}

# leave_held (RUN SUBMISSION)...
leave_held() {
  while (($# > 0)); do
    if [[ -e $CTX_STORE/runs/$1/held.$2 ]]; then
      note_gate "$1" "$2" stuck
      store_mark_for_attention "$1"
    fi
    shift 2
  done
}

stream_build() {
  local folder=$1 submission=$2
  on_exit store_discard_staging "$folder"
  pipe_through exec_for_user "$BASH" -p "$CTX_PROGRAM" build "$folder" "$submission" "$CTX_STORE"
}
