// The page that tells the receiver of an export what it is.
import type { RunStatus } from '../../state/types.js';

const indented = (text: string) => text.replace(/^/gm, '    ');

/** `versions` has a sentence for each, if the run's tasks did not all have the same code and settings. */
export function readmeOf(status: RunStatus, versions: readonly string[], leftOut: readonly string[]): string {
  const { id, state, cluster, submittedAt, command, git, note, done } = status;
  const list = (items: readonly string[]) => items.map((item) => `- ${item}`).join('\n');
  const changes = git?.dirty ? ', with uncommitted changes' : '';
  const paragraphs = [
    `# ${id}`,
    note,
    `This run was submitted to ${cluster} at ${submittedAt}. Its state ${done ? 'is' : 'at the export was'} ${state}.`,
    git?.commit && `Its code is commit ${git.commit}${changes}.`,
    command && `It ran:\n\n${indented(command)}`,
    `To repeat it, run this in the folder of this file:\n\n${indented('sortie run')}`,
    list([
      '`sortie.yaml` has its settings. Those that name a partition or a path may need changing on another cluster.',
      '`code/` has its code, as it was frozen.',
      '`logs/` has its output.',
      '`results.json` has the parameters, the state and the result of each task.',
      '`results/` has the files that it made, if there are any.',
    ]),
    versions.length > 0 && `## Versions\n\n${list(versions)}`,
    `## Left out\n\n${list([...leftOut, "The cluster's own config, such as the modules that its prolog loads."])}`,
  ];
  return `${paragraphs.filter(Boolean).join('\n\n')}\n`;
}
