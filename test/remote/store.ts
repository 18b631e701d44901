// Runs the functions of remote/ in real bash, on a store in a temporary folder.
import { chmodSync, existsSync, mkdirSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import program from '../../remote/main.sh';
import { type PlanLine, planText } from '../../src/protocol/plan.js';
import { cleanUpLater } from '../support/cleanup.js';
import { temporaryFolder } from '../support/folder.js';
import { runProcess } from '../support/process.js';
import { type Answer, squeue } from './slurm-answers.js';
import standIn from './stand-in.sh';

const SLURM_COMMANDS = ['sbatch', 'scancel', 'scontrol', 'squeue'];

export function writeFiles(folder: string, files: Record<string, string | Uint8Array>) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), content);
  }
}

export function newStore() {
  const root = temporaryFolder();
  const path = join(root, 'store');
  const standIns = join(root, 'stand-ins');
  for (const name of ['runs', 'live', 'packs', 'attention', 'staging'])
    mkdirSync(join(path, name), { recursive: true });
  mkdirSync(join(root, 'bin'));
  mkdirSync(join(root, 'private/session'), { recursive: true });
  writeFiles(root, { 'private/program.sh': program, 'stand-in': standIn });
  chmodSync(join(root, 'stand-in'), 0o755);

  const env = { PATH: `${root}/bin:${process.env.PATH}`, HOME: root, STAND_INS: standIns, ROOT: root };
  const inAgent = (script: string) => `source "$ROOT/private/program.sh" define
    export LC_ALL=C
    enter_session session
    enter_call $$
    enter_store "$ROOT/store"
    cd "$CTX_STORE"
    ${script}`;

  function wrap(command: string, files: Record<string, string>) {
    if (!existsSync(join(root, 'bin', command))) symlinkSync(join(root, 'stand-in'), join(root, 'bin', command));
    writeFiles(join(standIns, command), files);
  }

  const readLines = (file: string) => (existsSync(file) ? readFileSync(file, 'utf8').split('\n').slice(0, -1) : []);

  const store = {
    path,
    write: (files: Record<string, string>) => writeFiles(path, files),
    read: (name: string) => readFileSync(join(path, name), 'utf8'),
    has: (name: string) => existsSync(join(path, name)),
    list: (name: string) => readdirSync(join(path, name)).sort(),

    /** A run that is published and not yet queued. */
    addRun(run: string, plan: PlanLine[] = [['chunk', '0 ']], files: Record<string, string> = {}) {
      const planFile = planText([['id', run], ['program', 'program'], ...plan]);
      writeFiles(join(path, 'runs', run), { 'run.json': '{}', path: '/bin', 'plan.1': planFile, ...files });
    },

    /** Runs a script as an operation of the agent would be: in the store, with every function defined. */
    run: (script: string) => runProcess('bash', ['--norc', '-c', inAgent(script)], { env }),

    /** The same for a script that must print no error. Gives its output. */
    async output(script: string) {
      const { stdout, stderr } = await store.run(script);
      expect(stderr).toBe('');
      return stdout.trimEnd();
    },

    /** The command gives these answers in turn, and the last one from then on. */
    replay(command: string, ...answers: Answer[]) {
      for (const [at, { code = 0, stdout = '', stderr = '' }] of answers.entries()) {
        const folder = `answer.${at + 1}`;
        wrap(command, { [`${folder}/code`]: `${code}`, [`${folder}/stdout`]: stdout, [`${folder}/stderr`]: stderr });
      }
    },

    /** The arguments of each call of a command that is replayed or interrupted. */
    calls: (command: string) => readLines(join(standIns, command, 'calls')),

    /**
     * Forces an interleaving. The first time that the command is called with arguments that match the glob, another
     * process runs the rival script to its end first. The test fails if that never happens.
     * Returns a function that gives the rival's output.
     */
    before(command: string, glob: string, rival: string) {
      const output = join(standIns, command, 'rival.out');
      wrap(command, { rival: inAgent(rival), 'rival.pattern': glob });
      cleanUpLater('test', async () => expect(existsSync(output), `the rival before ${command} ran`).toBe(true));
      return () => readLines(output).join('\n');
    },
  };

  // No test may reach a Slurm that is installed on this machine.
  for (const command of SLURM_COMMANDS) store.replay(command, { code: 99, stderr: `unexpected ${command}\n` });
  return store;
}

/** A store with runs that have ended, and these files in them. */
export function storeWithRuns(filesByRun) {
  const store = newStore();
  store.replay('squeue', squeue.jobs());
  for (const [run, files] of Object.entries(filesByRun)) store.addRun(run, undefined, { 'round.1': '', ...files });
  return store;
}
