import type { ExecResult } from '../../client/api.js';
import { execRemembered } from '../../client/inside/exec.js';
import { shellRemembered } from '../../client/inside/shell.js';
import { type Command, flag } from '../command.js';
import { findAllocation, rememberedSite } from '../held.js';
import { showTransfer } from '../show/progress.js';
import { printJson } from '../terminal.js';
import { atMostOne, usage, wholeNumber } from '../values.js';

export default {
  arguments: ['[name]'],
  words: '-- word...',
  details:
    'It runs on the first node, with stdin, stdout and stderr attached and a terminal if there is one. ' +
    "Ctrl-C interrupts the command, and its exit code is sortie's.",
  flags: [
    flag('--all', 'on every node'),
    flag('--group <group>', "on this group's nodes"),
    flag('--node <index>', 'on this node, counted from 0'),
    flag('--no-sync', "do not ship the project's edits first"),
    flag('--login', 'on the login node, in your home; takes no name'),
  ],
  givesJobCode: true,
  async action(context) {
    const { args, words, flags, clusters, signal } = context;
    const { all, group, login, sync } = flags;
    const node = wholeNumber('--node', flags.node);
    atMostOne({ '--all': all, '--group': group, '--node': node, '--login': login });
    atMostOne({ '--login': login, 'a name': args[0] });
    if (!words.length || !(login || args.length)) {
      throw usage(
        words.length ? 'Where should it run?' : 'There is no command to run.',
        'Write `sortie exec NAME -- COMMAND` or `sortie exec --login -- COMMAND`.',
      );
    }
    const outputs = flags.json ? {} : { stdout: process.stdout, stderr: process.stderr };
    let results: ExecResult[];
    if (login) {
      results = [await (await clusters.open()).exec(words, { stdin: process.stdin, ...outputs, interrupt: signal })];
    } else {
      const name = args[0] as string;
      const site = await rememberedSite(context, name);
      const onTerminal = process.stdin.isTTY && process.stdout.isTTY && process.stderr.isTTY;
      if (onTerminal && !all && !group && !flags.json) {
        const options = { node, words, sync, signal, onProgress: showTransfer };
        const code = site && (await shellRemembered(site, name, options));
        return code ?? (await findAllocation(context, name)).run.shell(options);
      }
      const options = {
        all,
        group,
        node,
        sync,
        stdin: process.stdin,
        ...outputs,
        onProgress: showTransfer,
        interrupt: signal,
      };
      results =
        (site && (await execRemembered(site, name, words, options))) ??
        (await (await findAllocation(context, name)).run.exec(words, options));
    }
    if (flags.json) await printJson(results);
    return results.find(({ exitCode }) => exitCode !== 0)?.exitCode;
  },
} satisfies Command<{ all?: boolean; group?: string; node?: string; sync?: boolean; login?: boolean }>;
