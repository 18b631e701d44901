# What the client needs to work out the state of runs. Nothing is decided here. Lines are `RUN/FILE:LINE`, or
# start with #. Slurm's listing comes first, so that the files are never older than it.

SUFFIX='[a-z0-9][a-z0-9][a-z0-9][a-z0-9][a-z0-9][a-z0-9]'

# op_inspect brief|full|detail REF...: a REF is `id:ID`, `name:SLUG`, `slurm:NUMBER` or `newest:`. Brief leaves out
# the tasks of a sweep that has a summary; detail adds parameters, the description and the latest usage.
op_inspect() {
  local depth=$1 ref found all=() ask=
  for ref in "${@:2}"; do
    found=()
    case $ref in
      id:*) [[ ! -e runs/${ref#*:}/run.json ]] || found=("${ref#*:}") ;;
      "name:${all[*]: -1}") continue ;;
      name:*) find_newest "^${ref#*:}-$SUFFIX new " "${ref#*:}-$SUFFIX" ;;
      newest:) find_newest '^[^ ]* new top ' '*' ;;
      slurm:*) find_in_index "^[^ ]* ${ref#*:} " ;;
    esac
    # It may be a job from elsewhere.
    ((${#found[@]})) || [[ $ref == id:* ]] || ask=1
    echo "#ref $ref ${found[*]}"
    all+=("${found[@]}")
  done
  print_runs "$depth" "$ask" "${all[@]}"
}

# op_list recent | all | name SLUG | live SLUG | matching TEXT
op_list() {
  local ids=() found
  case $1 in
    recent)
      find_in_index '^[^ ]* ended top ' 20
      ids=(live/* "${found[@]}")
      ;;
    all) ids=(runs/*) ;;
    name) ids=(runs/"$2"-??????) ;;
    live) if [[ -n ${2-} ]]; then ids=(live/"$2"-??????); else ids=(live/*); fi ;;
    matching)
      while IFS= read -r found; do ids+=("${found%/*}"); done < <(on_files 5 grep -slF -e "$2" -- runs/*/run.json)
      ;;
  esac
  ids=("${ids[@]##*/}")
  echo "#ref list ${ids[*]}"
  print_runs brief ask "${ids[@]}"
}

# find_in_index PATTERN [COUNT]: sets $found to the latest runs in the index that still exist.
find_in_index() {
  local id seen=' '
  found=()
  [[ -e index ]] || return 0
  while ((${#found[@]} < ${2:-1})) && read -r id _; do
    [[ $seen == *" $id "* || ! -e runs/$id/run.json ]] || found+=("$id") seen+="$id "
  done < <(tac index 2>/dev/null | grep -e "$1" 2>/dev/null)
}

# The index is only a short cut: two login nodes that append at once can lose a line.
find_newest() {
  local file newest=
  find_in_index "$1"
  ((${#found[@]} == 0)) || return 0
  for file in runs/$2/run.json; do [[ -n $newest && ! $file -nt $newest ]] || newest=$file; done
  newest=${newest#runs/}
  [[ -z $newest ]] || found=("${newest%/*}")
}

# print_runs DEPTH ask|'' ID...: Slurm is asked only for runs whose end is not yet on record.
print_runs() {
  local id ask=$2 runs
  with_related "${@:3}"
  for id in "${runs[@]}"; do [[ ! -e live/$id ]] || ask=1; done
  [[ -z $ask ]] || print_queue
  print_evidence "$1" "${runs[@]}"
}

# Sets $runs to the given runs and those that their state depends on: a pipeline's jobs, needs, an allocation.
with_related() {
  local id other at
  local -A seen=()
  runs=()
  for id; do [[ -n ${seen[$id]} ]] || seen[$id]=1 runs+=("$id"); done
  for ((at = 0; at < ${#runs[@]}; at++)); do
    id=${runs[at]}
    [[ -e runs/$id/related ]] || continue
    while read -r other; do
      [[ -z $other || -n ${seen[$other]} ]] || seen[$other]=1 runs+=("$other")
    done <"runs/$id/related"
  done
}

print_evidence() (
  local id records=() messages=() samples=()
  clock
  echo "#now $now"
  cd runs 2>/dev/null || exit 0
  for id in "${@:2}"; do
    echo "#run $id"
    [[ ! -e ../live/$id ]] || echo "#live $id"
    # Every name is a pattern, so that the folder is listed and NFS looks again.
    records+=("$id"/@(run.json|round.*|queued.*|journal|events|summary|directory))
    [[ $1 == brief && -e $id/summary && ! -e ../live/$id ]] && echo "#summarised $id" && continue
    [[ ! -d $id/tasks ]] || records+=("$id"/tasks/*/events)
    messages+=("$id"/slurm.*.out)
    [[ $1 != detail ]] || records+=("$id"/@(params|job.*.json)) samples+=("$id"/{,tasks/*/}attempt.*/usage.*)
  done
  on_files 4 grep -saH -e '' "${records[@]/#/./}"
  on_files 7 grep -saHE -m 20 -e "$SLURM_NEWS" -- "${messages[@]/#/./}"
  ((${#samples[@]} == 0)) || on_files 3 tail -vn 1 "${samples[@]}" 2>/dev/null | sed -n '/^==> /{N;s/^==> \(.*\) <==\n/.\/\1:/p}'
  exit 0
)

# What Slurm writes to a job's output when it ends the job.
MEMORY_NEWS='oom[-_]kill|xceeded (job |step )?memory limit|Out Of Memory'
SLURM_NEWS='\*\*\* (JOB|STEP) .* (CANCELLED|FAILED)|'$MEMORY_NEWS
