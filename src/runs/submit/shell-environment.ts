// The environment that a job with `here` takes from the caller. Its values are secret: only names go on record.
import { readFileSync } from 'node:fs';
import { attempt } from '../../core/batch.js';
import { digest } from '../../plan/ids.js';
import type { ShellSummary } from '../../plan/records.js';
import { escapeText } from '../../protocol/plan.js';

/** What sortie has told an enclosing job about itself. */
const OF_ENCLOSING_JOB = /^_?SORTIE_(?!CONFIG$|CLUSTER$|DEBUG$)/;
/** These differ between any two terminals or jobs, so their absence is no news. */
const OF_ONE_SESSION =
  /^(_|(SSH|XDG|DBUS|TMUX|TERM|VSCODE|SLURMD?|LC)(_|$)|(OLDPWD|STY|WINDOW|DISPLAY|COLORTERM|KRB5CCNAME)$)/;
const SOFTWARE = {
  LOADEDMODULES: 'other modules',
  CONDA_PREFIX: 'another conda environment',
  VIRTUAL_ENV: 'another virtual environment',
};
const MOST_NAMED = 8;

export interface ShellEnvironment {
  /** `NAME=VALUE` items for the cluster's `printf %b`, each ended by an escaped NUL. */
  items: string;
  summary: ShellSummary;
}

export function readShellEnvironment(): ShellEnvironment {
  const isInJob = process.env.SORTIE_RUN_ID !== undefined;
  const names = Object.keys(process.env).filter((name) => !(isInJob && OF_ENCLOSING_JOB.test(name)));
  const umask = /^Umask:\s*(\d+)/m.exec(readOwn('status').toString())?.[1];
  const items = names.map((name) => escapeItem(`${name}=${process.env[name]}`));
  if (umask) items.push(`_SORTIE_UMASK=${umask}`);
  return {
    items: items.map((item) => `${item}\\0000`).join(''),
    summary: {
      names: names.filter((name) => !OF_ONE_SESSION.test(name)).sort(),
      software: Object.fromEntries(Object.keys(SOFTWARE).map((name) => [name, digest(process.env[name] ?? '')])),
    },
  };
}

/** Node has replaced the bytes that are not UTF-8. The kernel still has them. */
function escapeItem(item: string): string {
  if (!item.includes('\uFFFD')) return escapeText(item);
  const originals = readOwn('environ').toString('latin1').split('\0');
  const bytes = originals.map((each) => Buffer.from(each, 'latin1')).find((each) => each.toString() === item);
  return bytes ? bytes.toString('hex').replace(/../g, '\\x$&') : escapeText(item);
}

function readOwn(file: 'status' | 'environ'): Buffer {
  const content = attempt(() => readFileSync(`/proc/self/${file}`));
  return content instanceof Error ? Buffer.alloc(0) : content;
}

/** For a retry or an extension, which takes the environment anew. Undefined if nothing is known to differ. */
export function noteOnOtherShell(id: string, before: ShellSummary, now: ShellSummary): string | undefined {
  const differences = Object.entries(SOFTWARE)
    .filter(([name]) => before.software[name] !== now.software[name])
    .map(([, words]) => `has ${words}`);
  const lacking = before.names.filter((name) => !now.names.includes(name));
  if (lacking.length > 0) {
    const named = lacking.slice(0, MOST_NAMED).map((name) => name.replace(/^BASH_FUNC_(.*)(%%|\(\))$/, '$1()'));
    const more = lacking.length > MOST_NAMED ? ` and ${lacking.length - MOST_NAMED} more` : '';
    differences.push(`lacks ${named.join(', ')}${more}`);
  }
  if (differences.length === 0) return undefined;
  return `${id} now gets this shell's environment. Compared with its last one, that ${differences.join(', and ')}.`;
}
