# Submitting: files into a hidden folder, one rename to make the run, then sbatch. Sending the same order again,
# after a lost link, finds what was done and finishes it.

SBATCH_PATIENCE_SECONDS=60

# commit_submit (VERB A B)...; answers `queued`, `missing PACK...`, `existing RUN`, `build RUN`, `again`,
# or `refused RUN` or `unreached RUN` followed by Slurm's words.
commit_submit() {
  local order=() rounds=() folder='' missing='' key='' replaces='' builds=() in_doubt='' refusal=''
  make_store
  staging=staging/$session.$call
  trap '[[ ! -d $staging ]] || rm -rf "$staging"' EXIT
  for ((; $# >= 3; )); do
    case $1 in
      upload) adopt_pack "$2" "$3" ;;
      journal) printf %s "$2" >"$folder/journal.more" || exit ;;
      key) key=$2 replaces=$3 ;;
      link) check_link "$2" "$3" ;;
      remote) check_link workdir "$2" && printf '%s\n' "$expanded" >"$folder/directory" ;;
      built) [[ -s $3/ready ]] || builds+=("$2") ;;
      run) stage_run "$2" "$3" ;;
      file) printf %s "$3" >"$folder/$2" || exit ;;
      secrets) (umask 077 && printf %s "$2" >"$folder/secrets") || exit ;;
      round) clock && printf '%s %s\n' "$now" "$3" >"$folder/round.$2" || exit ;;
      packs) link_packs "$folder/packs" "$2" ;;
    esac
    shift 3
  done
  if [[ -n $missing ]]; then echo "missing$missing"; return; fi
  if ((${#builds[@]})); then set_aside_for_build; return; fi
  ! publish_runs || queue_runs
}

# op_lacking PACK...
op_lacking() {
  local pack
  for pack; do [[ -s packs/$pack.tgz ]] || echo "$pack"; done
}

adopt_pack() {
  # Half a pack must not keep a full disk full.
  is_written "packs/$1" "$2" || (check_written "packs/$1" "$2") || { rm -f "packs/$1"; exit 1; }
  mv -f "packs/$1" "packs/${1%%.*}.tgz" || exit
}

# link_packs FOLDER IDS: a hard link keeps a pack alive whatever `rm` does meanwhile. Adds to $missing.
link_packs() {
  local pack files=() answer
  for pack in $2; do
    if [[ -s packs/$pack.tgz ]]; then [[ -e $1/$pack.tgz ]] || files+=("packs/$pack.tgz"); else missing+=" $pack"; fi
  done
  if [[ ! -s packs/$program_id.sh ]]; then cp "$program" "$1/program.$call.$$" && mv -f "$1/program.$call.$$" "packs/$program_id.sh" || exit; fi
  [[ -e $1/$program_id.sh ]] || files+=("packs/$program_id.sh")
  ((${#files[@]} == 0)) || ln -f "${files[@]}" "$1" 2>/dev/null && return
  # Some file systems have no hard links between folders.
  for pack in "${files[@]}"; do
    [[ -e $1/${pack##*/} ]] || answer=$(cp "$pack" "$1" 2>&1) && continue
    [[ $answer == *@(No such file|Stale file|was replaced)* ]] || { echo "$answer" >&2; exit 1; }
    pack=${pack##*/}
    if [[ $pack == *.sh ]]; then cp "$program" "$1/$pack" || exit; else missing+=" ${pack%.tgz}"; fi
  done
}

check_link() {
  expand_path "$2" || fail invalid_job "$1 uses \$$expanded, which is not set on the cluster." 'Write the path out, or set the variable in your profile there.'
  [[ $expanded == /* ]] || expanded=$HOME/$expanded
  [[ -e $expanded ]] || fail invalid_job "$1 points at $expanded, which does not exist on the cluster." 'Correct the path, or copy the data there with sortie cp.'
}

stage_run() {
  order+=("$1") rounds+=("$2") folder=$staging/$1
  (umask 077 && exec mkdir -p "$folder/packs") || exit
  printf '#!/usr/bin/env bash\nexec bash "$@"\n' >"$folder/batch.sh" && printf %s "$PATH" >"$folder/path" || exit
}

# A setup on the login node comes before the run exists. It is built from this copy by stream_build.
set_aside_for_build() {
  mkdir -p "staging/build.$session" && remove_tree "staging/build.$session/${builds[0]}" && mv "$staging/${builds[0]}" "staging/build.$session/" &&
    echo "build ${builds[0]} $store/staging/build.$session/${builds[0]}"
}

publish_runs() {
  local at name existing
  for at in "${!order[@]}"; do
    name=${order[at]} round=${rounds[at]}
    if [[ -e runs/$name/plan.$round ]]; then
      in_doubt=1
    elif ((round == 1)); then
      mv -T "$staging/$name" "runs/$name" || [[ -d runs/$name ]] || exit
    elif ln "$staging/$name/plan.$round" "runs/$name/" 2>/dev/null || cp -n "$staging/$name/plan.$round" "runs/$name/"; then
      rm -f "$staging/$name/plan.$round" "runs/$name"/{summary,secrets}
      # Tasks of earlier rounds still need what those used.
      [[ ! -e runs/$name/uses ]] || cat "runs/$name/uses" >>"$staging/$name/uses"
      cp -al --remove-destination "$staging/$name/." "runs/$name/" 2>/dev/null || cp -a "$staging/$name/." "runs/$name/" || exit
    else
      exit 1
    fi
  done
  if [[ -n $key ]] && ! claim_key; then
    withdraw_runs
    echo "existing $existing"
    return 1
  fi
  for at in "${!order[@]}"; do
    name=runs/${order[at]}
    [[ ! -e $name/journal.more ]] || { cat "$name/journal.more" >>"$name/journal" && rm "$name/journal.more"; }
    : >"live/${order[at]}" || { withdraw_runs; exit 1; }
    ((rounds[at] > 1)) || record index "${order[at]}" new "$([[ $at == 0 ]] && echo top || echo part)"
  done
}

# A key's generations are symbolic links, which only one client can make. The last one counts.
claim_key() {
  local generation=0
  mkdir -p keys || exit
  while :; do
    while [[ -L keys/$key.$((generation + 1)) ]]; do ((++generation)); done
    existing=$(readlink "keys/$key.$generation")
    [[ $existing != "${order[0]}" ]] || return 0
    [[ -z $existing || $existing == "$replaces" || ! -d runs/$existing ]] || return 1
    ((++generation))
    ln -sT "${order[0]}" "keys/$key.$generation" 2>/dev/null || [[ -L keys/$key.$generation ]] || fail cluster_error "Cannot write to $store/keys."
  done
}

queue_runs() {
  local at status held=() job
  for at in "${!order[@]}"; do
    run=$store/runs/${order[at]} round=${rounds[at]}
    load_plan "$run/plan.$round" 2>/dev/null || { echo again; return; }
    [[ -z ${plan[attention]} ]] || : >"attention/${order[at]}"
    never_starts=${plan[never_starts]}
    if [[ -n ${plan[allocation]} ]]; then queue_in_allocation; continue; fi
    # The first jobs of a pipeline are held until Slurm has accepted them all.
    queue_patiently ${plan[gate]:+--hold}
    status=$?
    if ((status == REFUSED || status == UNREACHED)) && fence_round; then
      withdraw_runs
      printf '%s %s\n%s\n' "$( ((status == REFUSED)) && echo refused || echo unreached)" "${order[at]}" "$refusal"
      return
    fi
    # The same order, from before the link was lost, may be taking the run back.
    job=
    read -r job _ 2>/dev/null <"$run/queued.$round.0"
    if [[ ! -e $run/plan.$round ]] || { [[ $job == none ]] && ! is_cancelled; }; then echo again; return; fi
    [[ -z ${plan[gate]} || $job == none ]] || for job in "$run/queued.$round".*; do read -r job _ <"$job" && held+=("$job"); done
    ((status == QUEUED)) || : >"attention/${order[at]}"
  done
  for at in 1 2 3 4 5; do
    ((${#held[@]})) && ! slurm 10 scontrol release "${held[@]}" || break
    sleep "$at"
  done
  echo queued
  with_related "${order[@]}"
  print_evidence full "${runs[@]}"
}

queue_patiently() {
  local status pause=1 deadline=$((SECONDS + SBATCH_PATIENCE_SECONDS))
  while :; do
    queue_chunks "$@"
    status=$?
    ((status == UNREACHED)) || return "$status"
    [[ -d $tmp ]] && ((SECONDS < deadline)) || break
    (say note "Slurm's controller did not answer (${refusal##*error: }). Trying again for up to $((deadline - SECONDS)) s.")
    sleep $((pause + ${in_doubt:-0}))
    ((pause >= 8)) || ((pause *= 2))
  done
  return "$UNREACHED"
}

# A job that arrives after this finds its place taken. Fails if one got there first, or the run is gone.
fence_round() {
  create_once "$run/queued.$round.0" 'none 0 None ;' 2>/dev/null || { (($? == 2)) && [[ -e $run/plan.$round && ! -e $run/queued.$round.0 ]]; }
}

queue_in_allocation() {
  local inbox=runs/${plan[allocation]}/inbox
  mkdir -p "$inbox" && : >>"$run/control" && : >"$inbox/${plan[turn]}.$round.${run##*/}" || { withdraw_runs; exit 1; }
}

# Takes back the whole order: new runs vanish, and retried ones are as they were.
withdraw_runs() {
  local at name file job
  for at in "${!order[@]}"; do
    name=${order[at]} round=${rounds[at]}
    for file in "runs/$name/queued.$round".*; do read -r job _ <"$file" && [[ $job != none ]] && slurm 10 scancel "$job" 2>/dev/null; done
    if ((round == 1)); then
      rm -f "live/$name" "attention/$name"
      mkdir -p "$staging" && mv "runs/$name" "$staging/withdrawn.$name" || remove_tree "runs/$name"
    else
      rm -f "runs/$name"/{plan."$round",round."$round",job."$round".json,secrets} "runs/$name/queued.$round".*
    fi
  done
}

# stream_build FOLDER ROUND: runs a setup on the login node, with its output going to the client.
stream_build() {
  aside=$1
  trap 'remove_tree "$aside"' EXIT
  pipe_through bash "$program" build "$1" "$2" "$store"
}
