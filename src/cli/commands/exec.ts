import type { ExecResult } from '../../api/types.js';
import { type Command, flag } from '../command.js';
import { usageError } from '../errors.js';
import { clusterOfKnownAllocation, findAllocation } from '../find-allocation.js';
import { allowAtMostOne, wholeNumber } from '../flag-values.js';
import { showTransfer } from '../show/progress.js';
import { printJson } from '../terminal.js';

export default {
  arguments: ['[name]'],
  words: '-- word...',
  details:
    "The name is an allocation's, from `sortie up`. The command after -- runs on its first node, attached to your " +
    'stdin, stdout and stderr, and to your terminal if you have one. Ctrl-C interrupts the command. sortie exits ' +
    "with the command's exit code.",
  flags: [
    flag('--all', 'run it on every node'),
    flag('--group <group>', "run it on this group's nodes"),
    flag('--node <index>', 'run it on this node, counted from 0'),
    flag('--no-sync', "do not upload the project's edits first"),
    flag('--login', 'run it on the login node, in your home folder; give no name'),
  ],
  exitsWithJobCode: true,
  async action(context) {
    const { args, words, flags, clusters, signal } = context;
    const { all, group, login, sync } = flags;
    const node = wholeNumber('--node', flags.node);
    allowAtMostOne({ '--all': all, '--group': group, '--node': node, '--login': login });
    allowAtMostOne({ '--login': login, 'a name': args[0] });
    if (!words.length || !(login || args.length)) {
      throw usageError(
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
      const cluster = await clusterOfKnownAllocation(context, name);
      const onTerminal = process.stdin.isTTY && process.stdout.isTTY && process.stderr.isTTY;
      if (onTerminal && !all && !group && !flags.json) {
        const options = { node, words, sync, signal, onProgress: showTransfer };
        const code = await cluster?.shellInKnownAllocation(name, options);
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
        (await cluster?.execInKnownAllocation(name, words, options)) ??
        (await (await findAllocation(context, name)).run.exec(words, options));
    }
    if (flags.json) await printJson(results);
    return results.find(({ exitCode }) => exitCode !== 0)?.exitCode;
  },
} satisfies Command<{ all?: boolean; group?: string; node?: string; sync?: boolean; login?: boolean }>;
