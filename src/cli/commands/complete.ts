import { SANDBOX } from '../../known-clusters.js';
import { loadConfig } from '../../spec/config.js';
import { PRESETS } from '../../spec/presets.js';
import type { Command } from '../command.js';
import { commandFirst, parserFor } from '../parse.js';
import { recentRuns } from '../recent-runs.js';
import { print } from '../terminal.js';

export default {
  words: '-- word...',
  needsNoCluster: true,
  async action({ words }) {
    // bash makes three words of --on=lab.
    const earlier = words.slice(0, -1).filter((word) => word !== '=');
    const current = words.at(-1) ?? '';
    const offered = earlier.includes('--') ? [] : await candidates(earlier, current);
    // The shell puts these on the command line as they are.
    await print([...new Set(offered)].filter((word) => word.startsWith(current) && /^[\p{L}\p{N}_.@+-]+$/u.test(word)));
  },
} satisfies Command;

async function candidates(earlier: string[], current: string): Promise<string[]> {
  if (earlier.at(-1) === '--on') return valuesOf('cluster');
  const words = commandFirst(earlier);
  const { parser, path, command, entry } = await parserFor(words);
  const help = parser.createHelp();
  const valueAfter = (word: string | undefined) =>
    /<(.*)>/.exec(
      parser.options.find(({ long, short }) => word && (word === long || word === short))?.flags ?? '',
    )?.[1];
  const value = valueAfter(earlier.at(-1));
  if (value) return value === 'name' ? [] : valuesOf(value);
  if (current.startsWith('-')) return help.visibleOptions(parser).flatMap(({ long }) => long ?? []);
  if (entry.subcommands)
    return words.length > path.length ? [] : help.visibleCommands(parser).map((each) => each.name());

  const given = words.slice(path.length).filter((word, at, all) => !word.startsWith('-') && !valueAfter(all[at - 1]));
  const declared = command?.arguments ?? [];
  const argument = declared[given.length] ?? declared.find((each) => each.includes('...')) ?? '';
  return valuesOf(argument.replace(/[<>[\].]/g, ''));
}

/** By the name that the value has in the help. */
async function valuesOf(placeholder: string): Promise<string[]> {
  switch (placeholder) {
    case 'cluster':
      return [...Object.keys((await loadConfig().catch(() => undefined))?.clusters ?? {}), SANDBOX];
    case 'ref':
    case 'ref[:on]':
      return recentRuns().flatMap(({ id, name }) => [name, id]);
    case 'name':
    case 'allocation':
      return recentRuns().flatMap(({ name, kind }) => (kind === 'allocation' ? [name] : []));
    case 'shell':
      return ['bash', 'zsh', 'fish'];
    case 'format':
      return ['sortie', 'sbatch', 'skypilot', 'oumi'];
    case 'preset':
      return Object.keys(PRESETS);
    default:
      return [];
  }
}
