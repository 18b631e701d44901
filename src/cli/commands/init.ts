import { existsSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { SortieError } from '../../core/errors.js';
import { describeProject } from '../../spec/init.js';
import { type Command, flag } from '../command.js';
import { note, printJson } from '../terminal.js';

/** By the kind of project. The other kinds are Python's. */
const EXAMPLE_COMMANDS: Record<string, string> = { none: 'hostname', npm: 'node index.js' };

export default {
  details:
    "To choose the project's environment, sortie looks in the current folder for uv.lock, requirements.txt, " +
    'environment.yml, package-lock.json and pyproject.toml.',
  flags: [flag('--force', 'replace an existing sortie.yaml')],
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
    const project = kind === 'none' ? '' : ` for this ${kind} project`;
    note(`Wrote ${name}${project}. Try: sortie run -- ${EXAMPLE_COMMANDS[kind] ?? 'python train.py'}`);
  },
} satisfies Command<{ force?: boolean }>;
