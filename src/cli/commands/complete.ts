import { SANDBOX } from '../../api/known-clusters.js';
import { loadConfig } from '../../spec/config.js';
import { PRESETS } from '../../spec/presets.js';
import type { Command, CommandEntry } from '../command.js';
import { putCommandFirst } from '../parse.js';
import { loadCommand } from '../parser.js';
import { recentRuns } from '../recent-runs.js';
import { print } from '../terminal.js';

/** The shell puts a candidate on the command line unquoted, so only these characters are safe. */
const SAFE_WORD = /^[\p{L}\p{N}_.@+-]+$/u;

export default {
  words: '-- word...',
  needsNoCluster: true,
  isUntraced: true,
  async action({ words, commandTable }) {
    // bash splits --on=lab into three words.
    const earlier = words.slice(0, -1).filter((word) => word !== '=');
    const current = words.at(-1) ?? '';
    if (earlier.includes('--')) return;
    const candidates = new Set(await candidatesAfter(commandTable, earlier, current));
    await print([...candidates].filter((word) => word.startsWith(current) && SAFE_WORD.test(word)));
  },
} satisfies Command;

async function candidatesAfter(table: CommandEntry, earlier: string[], current: string): Promise<string[]> {
  if (earlier.at(-1) === '--on') return valuesFor('cluster');
  const words = putCommandFirst(table, earlier);
  const { parser, path, command } = await loadCommand(table, words);
  const rest = words.slice(path.length);
  const help = parser.createHelp();

  /** For a flag that takes a value, that value's name in the help: `cluster` for `--on <cluster>`. */
  const placeholderOf = (word: string | undefined) => {
    const option = word ? parser.options.find(({ long, short }) => word === long || word === short) : undefined;
    return /<(.*)>/.exec(option?.flags ?? '')?.[1];
  };
  const jobFlag = command?.jobFlags?.find(({ flags }) => flags.split(/,? /).includes(earlier.at(-1) ?? ''));
  if (jobFlag?.suggestions?.length) return [...jobFlag.suggestions];
  const placeholder = placeholderOf(earlier.at(-1));
  // As a flag's value, <name> is any name. Only as an argument is it an allocation's.
  if (placeholder === 'name') return [];
  if (placeholder) return valuesFor(placeholder);
  if (current.startsWith('-')) return help.visibleOptions(parser).flatMap(({ long }) => long ?? []);
  if (!command) return rest.length > 0 ? [] : help.visibleCommands(parser).map((each) => each.name());

  const givenArguments = rest.filter((word, at) => !word.startsWith('-') && !placeholderOf(rest[at - 1]));
  const declared = command.arguments ?? [];
  const nextArgument = declared[givenArguments.length] ?? declared.find((each) => each.includes('...')) ?? '';
  return valuesFor(nextArgument.replace(/[<>[\].]/g, ''));
}

/** The candidates for a value, chosen by the name that the value has in the help. */
async function valuesFor(placeholder: string): Promise<string[]> {
  switch (placeholder) {
    case 'cluster':
      return [...Object.keys((await loadConfig().catch(() => undefined))?.clusters ?? {}), SANDBOX];
    case 'ref':
    case 'ref2':
    case 'ref|path':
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
