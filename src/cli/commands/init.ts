import { existsSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { SortieError } from '../../errors.js';
import { describeProject } from '../../spec/init.js';
import { type Command, flag } from '../command.js';
import { note, printJson } from '../terminal.js';

export default {
  details: 'It looks in the current folder for uv.lock, requirements.txt, environment.yml and package-lock.json.',
  flags: [flag('--force', 'replace the file that is there')],
  needsNoCluster: true,
  async action({ flags }) {
    const existing = ['sortie.yaml', 'sortie.yml'].find((name) => existsSync(name));
    if (existing && !flags.force) {
      throw new SortieError('conflict', `This folder has a ${existing} already.`, {
        hint: 'Edit it, or replace it with --force.',
      });
    }
    const name = existing ?? 'sortie.yaml';
    const { text, kind } = describeProject(process.cwd());
    writeFileSync(name, text);
    if (flags.json) await printJson({ path: resolve(name), kind });
    const example = { none: 'hostname', npm: 'node index.js' }[kind as string] ?? 'python train.py';
    note(`Wrote ${name}${kind === 'none' ? '' : ` for this ${kind} project`}. Try: sortie run -- ${example}`);
  },
} satisfies Command<{ force?: boolean }>;
