import type { Command } from '../command.js';
import { usageError } from '../errors.js';
import { write } from '../terminal.js';

// Each script asks `sortie complete`, and falls back to file names when that offers nothing.
const SCRIPTS: Record<string, string> = {
  bash: `_sortie() {
  local word
  COMPREPLY=()
  while IFS= read -r word; do
    COMPREPLY+=("$word")
  done < <(sortie complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _sortie sortie
`,
  zsh: `#compdef sortie
_sortie() {
  local -a found
  found=(\${(f)"$(sortie complete -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (( $#found )); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _sortie ]]; then _sortie "$@"; else compdef _sortie sortie; fi
`,
  fish: `function __sortie_complete
  set -l words (commandline -opc)
  set -e words[1]
  set -l current (commandline -ct)
  set -l found (sortie complete -- $words "$current" 2>/dev/null)
  if set -q found[1]
    printf '%s\\n' $found
  else
    __fish_complete_path "$current"
  end
end
complete -c sortie -f -a '(__sortie_complete)'
`,
};

export default {
  arguments: ['<shell>'],
  details: `The script completes commands, flags, clusters and the runs that this machine has seen. It never uses the network.

  bash, in ~/.bashrc:     eval "$(sortie completion bash)"
  zsh, after compinit:    eval "$(sortie completion zsh)"
  fish, in config.fish:   sortie completion fish | source`,
  needsNoCluster: true,
  isUntraced: true,
  async action({ args: [shell = ''] }) {
    if (Object.hasOwn(SCRIPTS, shell)) return write(SCRIPTS[shell] ?? '');
    throw usageError(`There is no completion for ${JSON.stringify(shell)}.`, 'Name bash, zsh or fish.');
  },
} satisfies Command;
