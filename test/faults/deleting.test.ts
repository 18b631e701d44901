// sortie deletes, and runs, only what it has made.
import {
  chmodSync,
  chownSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { writeFiles } from '../remote/store.js';
import { startCluster, until } from '../support/cluster.js';
import { slurmStateOf } from './controller.js';
import { type LoginNode, startLoginNode } from './login-node.js';

const lab = await startCluster();
const finished = async (login: LoginNode, ...words: string[]) => {
  const run = await login.json(['run', ...(words.length > 0 ? words : ['--', 'true'])]);
  await until(() => !existsSync(join(login.store, 'live', run.id)));
  return run;
};
const errorOf = (code: string, words: string) => ({ error: { code, message: expect.stringContaining(words) } });

describe.concurrent('the store', () => {
  const usersFiles = {
    'envs/torch/lib.so': '',
    'images/cat.png': '',
    'packs/old.tgz': '',
    'setups/a/1': '',
    'staging/draft/notes': '',
    'runs/exp-resnet/loss.csv': '',
  };
  const backdate = (login: LoginNode) => lab.sh(`find ${login.store} -exec touch -d '1 week ago' {} +`);

  test("is not made in a folder of the user's that has the cluster's name", async () => {
    const login = await startLoginNode(lab);
    writeFiles(login.store, usersFiles);
    chmodSync(login.store, 0o775);
    await backdate(login);
    const before = readdirSync(login.store, { recursive: true });
    const { id, state } = await login.json(['run', '--', 'true']);
    expect(state).toBe('completed');
    expect(await login.json(['rm', id])).toMatchObject([{ id }]);
    expect([readdirSync(login.store, { recursive: true }), statSync(login.store).mode & 0o777]).toEqual([
      before,
      0o775,
    ]);
  });

  test("of the first release, with the user's files in it, opens and keeps them", async () => {
    const login = await startLoginNode(lab);
    const { id } = await finished(login);
    rmSync(join(login.store, '.sortie-store'), { recursive: true });
    writeFiles(login.store, usersFiles);
    await backdate(login);
    expect(await login.json(['rm', '--older-than', '0s', '--yes'])).toMatchObject([{ id }]);
    expect(Object.keys(usersFiles).filter((path) => !existsSync(join(login.store, path)))).toEqual([]);
  });

  test('is refused if it belongs to another user, or others can write to it', async () => {
    const login = await startLoginNode(lab);
    // Root can give a folder away. For anyone else, the system's folders are another user's.
    const foreign = process.getuid() === 0 ? login.folder : '/usr';
    if (process.getuid() === 0) chownSync(mkdirSync(join(foreign, 'share'), { recursive: true }), 12345, 12345);
    symlinkSync(join(foreign, 'share'), login.store);
    const owner = (await lab.sh(`stat -L -c %u ${login.store}`)).stdout.trim();
    expect(await login.json(['run', '--', 'true'])).toMatchObject(errorOf('cluster_error', `(user id ${owner})`));

    rmSync(login.store);
    await finished(login);
    chmodSync(login.store, 0o770);
    expect(await login.json(['run', '--', 'true'])).toMatchObject(errorOf('cluster_error', 'Other users can write'));
    expect(login.calls('sbatch')).toHaveLength(1);
  });
});

describe.concurrent('rm', () => {
  test.for(['uses', '.'])("deletes nothing shared while a live run's %s cannot be read", async (name) => {
    const login = await startLoginNode(lab);
    const job = {
      setup: { run: 'touch $SORTIE_ENV/tool', inputs: ['list'] },
      run: `${login.until('end')}; ls $SORTIE_ENV/tool`,
    };
    login.write({ list: '', 'job.yaml': JSON.stringify(job) });
    const ended = await finished(login);
    const live = await login.json(['run', '-d', 'job.yaml']);
    await until(async () => (await lab.sh(`ls ${login.store}/envs/*/ready`)).code === 0);
    const path = join(login.store, 'runs', live.id, name);
    // Searching the folder stays allowed, so that its job goes on.
    chmodSync(path, 0o300);
    const { code, stderr } = await login.sortie(['rm', ended.id]);
    chmodSync(path, 0o700);
    expect([code, stderr]).toEqual([0, expect.stringContaining('No shared code, environment or image was deleted')]);
    login.open('end');
    expect((await login.sortie(['wait', live.id])).code).toBe(0);
  });

  test('refuses a run while a job that it has submitted works in its folder', async () => {
    const login = await startLoginNode(lab);
    login.write({
      'job.sh': `#!/bin/bash\nif [ -e checkpoint ]; then ${login.until('end')}; else sbatch --parsable $0 >checkpoint; fi\n`,
    });
    // The run stays on the live list for as long as its child lives.
    const { id, directory, slurmIds } = await login.json(['run', 'job.sh']);
    await until(async () => (await slurmStateOf(lab, slurmIds[0])) === 'COMPLETED');
    const child = readFileSync(join(directory, 'checkpoint'), 'utf8').trim();
    expect(await login.json(['rm', id])).toMatchObject(errorOf('conflict', `Job ${child} works in the folder`));
    expect(await login.sortie(['rm', '--older-than', '0s', '--yes'])).toMatchObject({
      code: 0,
      stderr: expect.stringContaining(`Keeping ${id}`),
    });
    login.open('end');
    await until(async () => (await slurmStateOf(lab, child)) === 'COMPLETED');
    expect(await login.json(['rm', id])).toMatchObject([{ id }]);
  });

  test('refuses a run whose folder is the workdir of a live run, and any run if Slurm does not answer', async () => {
    const login = await startLoginNode(lab);
    const { id, directory } = await finished(login);
    const user = await login.json(['run', '-d', '--sbatch', 'hold', '--workdir', `remote:${directory}`, '--', 'true']);
    expect(await login.json(['rm', id])).toMatchObject(errorOf('conflict', user.id));
    await login.json(['cancel', user.id]);
    login.wrap('squeue', 'echo "slurm_load_jobs error: Socket timed out" >&2; exit 1');
    expect(await login.json(['rm', id])).toMatchObject(errorOf('slurm_unavailable', 'Nothing was deleted'));
    login.wrap('squeue');
    expect((await login.sortie(['retry', id])).code).toBe(0);
  });

  test.for([
    ['rm', 'mv', '*/removed.*', 'retry'],
    ['retry', 'mv', '*/round.2', 'rm'],
  ])('and retry at once: %s wins while its %s is slow', async ([winner, command, pattern, loser]) => {
    const login = await startLoginNode(lab);
    const { id } = await finished(login);
    login.wrap(command, `if [[ $* == ${pattern} ]]; then echo >>$FIXTURE/slow yes; ${login.until('go')}; fi`);
    const first = login.sortie([winner, id]);
    await until(() => login.lines('slow').length > 0);
    expect(await login.json([loser, id])).toMatchObject({ error: { code: 'conflict' } });
    login.open('go');
    expect((await first).code).toBe(0);
    expect(existsSync(join(login.store, 'runs', id))).toBe(winner === 'retry');
  });

  test("by age does not go by a node's clock", async () => {
    const login = await startLoginNode(lab);
    const { id } = await finished(login);
    const folder = join(login.store, 'runs', id);
    const anHourEarlier = (file: string) =>
      writeFiles(folder, {
        [file]: readFileSync(join(folder, file), 'utf8').replace(/\b1\d{9}\b/g, (time) => `${+time - 3600}`),
      });
    // A long run was submitted an hour ago, and has just ended by a clock that is an hour behind.
    anHourEarlier('round.1');
    anHourEarlier('events');
    expect(await login.json(['rm', '--older-than', '30m', '--yes'])).toEqual([]);
    await lab.sh(`find ${folder} -exec touch -d '1 hour ago' {} +`);
    expect(await login.json(['rm', '--older-than', '30m', '--yes'])).toMatchObject([{ id }]);
  });

  test("frees a full disk although only Slurm knows of one run's end", async () => {
    const login = await startLoginNode(lab);
    login.write({ big: crypto.getRandomValues(new Uint8Array(60_000)) });
    const earlier = await finished(login);
    const unseen = await login.json(['run', '-d', '--sbatch', 'hold', '--', 'true']);
    await lab.sh(`scancel ${unseen.slurmIds[0]}`);
    await login.inside(
      'rm -f "$ROOT/lab/queue"; cp -a "$ROOT" /tmp/copy; mount -t tmpfs -o size=2m tmpfs "$ROOT"; cp -a /tmp/copy/. "$ROOT"',
    );
    await login.inside('cat /dev/zero >"$ROOT/filler"');
    const removed = await login.json(['rm', '--older-than', '0s', '--yes']);
    expect(removed.map(({ id }) => id).sort()).toEqual([earlier.id, unseen.id].sort());
    expect(await login.json(['run', '-d', '--sbatch', 'hold', '--', 'true'])).toMatchObject({ state: 'pending' });
  });

  test('and the other commands cope with whatever a job leaves in its folder', async () => {
    const login = await startLoginNode(lab);
    mkdirSync(join(login.folder, 'data'));
    writeFiles(login.folder, { 'data/kept': '' });
    const mess = `mkfifo "$SORTIE_RESULT" pipe ../summary; ln -s ${login.folder}/data ../tasks; mkdir -p a/b; chmod 0 a/b a`;
    const { id, directory } = await finished(login, '--', 'bash', '-c', mess);
    expect(await login.json(['results', id])).toMatchObject([{ state: 'completed' }]);
    expect(await login.json(['rm', id])).toMatchObject([{ id }]);
    expect([existsSync(dirname(directory)), existsSync(join(login.folder, 'data/kept'))]).toEqual([false, true]);
  });
});
