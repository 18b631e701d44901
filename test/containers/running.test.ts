import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { checkThem, exportThem, namedLikeLocals } from '../support/local-names.js';
import { startProcess } from '../support/process.js';
import { cli } from '../support/repository.js';
import { AWAIT_SIGNAL } from '../support/signals.js';
import { until } from '../support/until.js';
import { startSite } from './site.js';

const site = await startSite();
const [bare, small, full] = ['bare', 'small', 'full'].map((name) => `login:5000/${name}:1`);
const ODD = ` a,b=c "d" 'e' $HOME $(id) \`id\` \\ é\nsecond `;

describe.each(['apptainer', 'podman'])('inside %s', (runtime) => {
  test("variables that are named like sortie's own arrive, from the job and from the prolog", async () => {
    const user = await site.user(runtime);
    const fromJob = await user.run({ image: full, env: namedLikeLocals, run: checkThem });
    expect(fromJob.stdout, fromJob.stderr).toBe('checked\n');

    // The image is prepared by now, so only the job runs this prolog.
    const other = await site.user(runtime, { root: user.root, prolog: `${user.config.prolog}\n${exportThem}` });
    const fromProlog = await other.run({ image: full, run: checkThem });
    expect(fromProlog.stdout, fromProlog.stderr).toBe('checked\n');
  });

  test('a packed task has its values, its log and its result', async () => {
    const user = await site.user(runtime);
    const run = 'echo "$n $(cat /flavour)"; echo "{\\"n\\": $n}" >"$SORTIE_RESULT"; exit $n';
    const { code, stdout } = await user.run({
      name: 'packed',
      image: full,
      sweep: { n: [0, 3] },
      workers: 1,
      slots: 2,
      run,
    });
    expect({ code, tasks: stdout.match(/^\[task \d\] \d /gm).sort() }).toEqual({
      code: 3,
      tasks: ['[task 0] 0 ', '[task 1] 3 '],
    });
    expect(await user.json(['results', 'packed'])).toMatchObject([{ result: { n: 0 } }, { result: { n: 3 } }]);
  });

  test('the project, links, mounts, setup, variables and the exit code hold', async () => {
    const container = { mounts: { '/site': '$HOME/base' }, env: { WHO: '${USER:0:1}-$SLURMD_NODENAME' } };
    const user = await site.user(runtime, { container });
    const data = join(user.home, 'a,b:c d');
    mkdirSync(data);
    writeFileSync(join(data, 'file'), 'data\n');
    user.write({ 'code.txt': 'code\n' });
    const { code, stdout, stderr } = await user.run(
      {
        image: full,
        gpus: 'v100:1',
        links: { linked: data },
        mounts: { '/data': data },
        env: { ODD, EMPTY: '' },
        secrets: ['TOKEN'],
        setup: 'cat /flavour >$SORTIE_ENV/made',
        activate: 'ACTIVE=yes',
        run: `cat code.txt linked/file /data/file $SORTIE_ENV/made; ls /site/Dockerfile >&2
          [[ -d $SORTIE_SCRATCH && $SLURM_JOB_ID && \${EMPTY+set} ]]
          echo "$ODD|$TOKEN|$WHO|$ACTIVE|$FROM_IMAGE|$CUDA_VISIBLE_DEVICES"
          cat /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' '\\n' >arguments || true
          exit 42`,
      },
      { env: { TOKEN: 'hunter2' } },
    );
    expect(stdout, stderr).toBe(`code\ndata\ndata\nfull\n/site/Dockerfile\n${ODD}|hunter2|g-gpu02|yes|image|2\n`);
    expect(code).toBe(42);
    const [{ directory }] = await user.json(['status']);
    const listed = readFileSync(join(directory, 'arguments'), 'utf8');
    expect(listed).toContain('slurmd');
    expect(listed).not.toContain('hunter2');
  });

  test('an image needs no bash, nor any shell for a list of words', async () => {
    const user = await site.user(runtime);
    const [words, text] = await Promise.all([
      user.run({ image: bare, run: ['/bin/busybox', 'printf', '%s|', ODD, '', '--help'] }),
      user.run({ image: small, activate: 'A=1', run: 'sleep 600 & echo $A; false; echo unreached' }),
    ]);
    expect(words.stdout, words.stderr).toBe(`${ODD}||--help|`);
    expect([text.stdout, text.code], text.stderr).toEqual(['1\n', 1]);
  });

  test("without run, the image's entry point runs, and without a workdir in its own folder", async () => {
    const user = await site.user(runtime);
    const [shipped, own] = await Promise.all([
      user.run({ image: small, activate: 'echo first' }),
      user.run({ image: small, workdir: false }),
    ]);
    expect(shipped.stdout, shipped.stderr).toMatch(/^first\nentry word in \/.*\/work\n$/);
    expect(own.stdout, own.stderr).toBe('entry word in /app\n');
  });

  test('each group has its image, its ranks and its port', async () => {
    const user = await site.user(runtime);
    const serve =
      'echo "$(cat /flavour) $RANK/$WORLD_SIZE" >$SORTIE_SCRATCH/index.html; exec httpd -f -p $SORTIE_PORT -h $SORTIE_SCRATCH';
    const { stdout, stderr, code } = await user.run({
      image: small,
      groups: { servers: { nodes: 2, image: full, port: 'auto', run: serve } },
      run: 'for peer in $(echo $SORTIE_GROUP_SERVERS | tr , " "); do echo "$(cat /flavour) hears $(wget -qO- $peer)"; done',
    });
    expect(stdout, stderr).toMatch(/small hears full 0\/2\n.*small hears full 1\/2\n/);
    expect(code).toBe(0);
  });

  test('exec and shell run in the image, on the latest code', async () => {
    const user = await site.user(runtime);
    expect((await user.sortie(['up', 'dev', '--image', small])).code).toBe(0);
    user.write({ edited: 'edit\n' });
    const exec = await user.sortie(['exec', 'dev', '--', 'sh', '-c', 'cat /flavour edited -; echo err >&2; exit 3'], {
      input: 'in\n',
    });
    expect(exec).toMatchObject({ stdout: 'small\nedit\nin\n', stderr: 'err\n', code: 3 });
    const command = `${process.execPath} ${cli} shell dev`;
    const shell = startProcess('script', ['-qec', command, '/dev/null'], { env: user.env, cwd: user.project });
    await until(() => /[#$>] /.test(shell.stdout), 'a prompt');
    shell.stdin.write('test -t 0 && cat /flavour; exit 4\n');
    expect(await shell.ended).toMatchObject({ stdout: expect.stringContaining('small'), code: 4 });
    const waiting = user.start(['exec', 'dev', '--', 'sh', '-c', `trap "exit 5" INT; echo ready; ${AWAIT_SIGNAL}`]);
    await until(() => waiting.stdout);
    waiting.kill('SIGINT');
    expect((await waiting.ended).code).toBe(5);
  });

  test('a signal arrives once, and a cancelled program can still use its image', async () => {
    const user = await site.user(runtime);
    const run = `trap 'echo checkpoint' USR2; trap 'sleep 1; echo saved $(cat /flavour); exit' TERM
      echo started; while :; do sleep 0.1 || true; done 2>/dev/null`;
    const { id } = await user.submit({ image: full, run });
    await user.logged(id, 'started');
    await user.sortie(['cancel', id, '--signal', 'USR2']);
    await user.logged(id, 'checkpoint');
    await user.sortie(['cancel', id]);
    expect((await user.sortie(['wait', id])).code).toBe(130);
    await user.logged(id, 'saved');
    expect(await user.log(id)).toBe('started\ncheckpoint\nsaved full\n');
  });

  test.each(['scancel', 'scancel --signal=KILL --full'])('%s leaves no container', async (command) => {
    const user = await site.user(runtime);
    const { id, slurmIds } = await user.submit({ image: small, run: 'sleep 987 & echo started; sleep 987' });
    await user.logged(id, 'started');
    const [{ nodes }] = await user.json(['status', id]);
    const left = async () =>
      (await site.must('ps -eo args', { node: nodes[0] })).match(
        /^.*(sleep 987|conmon|squashfuse|runtime parent).*$/gm,
      );
    await expect.poll(left, { timeout: 60_000, interval: 300 }).toContain('sleep 987');
    await site.must(`${command} ${slurmIds[0]}`);
    await expect.poll(left, { timeout: 60_000, interval: 300 }).toBeNull();
  });
});

// Where Slurm signals one process after another, Podman's may be the first.
test("a signal that ends Podman's own process first still reaches the program, whose exit code counts", async () => {
  const user = await site.user('podman');
  expect((await user.sortie(['up', 'dev', '--image', small])).code).toBe(0);
  const [{ nodes }] = await user.json(['status', 'dev']);
  const waiting = user.start(['exec', 'dev', '--', 'sh', '-c', `trap "exit 5" INT; echo ready; ${AWAIT_SIGNAL}`]);
  await until(() => waiting.stdout);
  const findPodman = `pgrep -f '^[^ ]*podman .* run .*--workdir ${user.root}/'`;
  await site.must(`kill -INT $(${findPodman}) && while ${findPodman}; do sleep 0.05; done`, { node: nodes[0] });
  waiting.kill('SIGINT');
  expect((await waiting.ended).code).toBe(5);
});

test('Podman does without the runtime folder of a login session, which a node lacks', async () => {
  const user = await site.user('podman', { prolog: 'export XDG_RUNTIME_DIR=/proc/no/such' });
  const { stdout, stderr } = await user.run({ image: small, run: 'cat /flavour' });
  expect(stdout, stderr).toBe('small\n');
});

test('singularity runs a .sif, with exact values also where it lacks --no-eval', async () => {
  const user = await site.user('singularity');
  const older = join(user.home, 'bin/singularity');
  writeFileSync(older, '#!/bin/bash\n[[ $1 == help ]] || PATH=${PATH#*:} exec singularity "$@"\n', { mode: 0o755 });
  const prolog = `${user.config.prolog}; PATH=${user.home}/bin:$PATH`;
  for (const each of [user, await site.user('singularity', { prolog })]) {
    const { stdout, stderr } = await each.run({ image: 'cluster:~/base/small.sif', env: { ODD }, run: 'echo "$ODD"' });
    expect(stdout, stderr).toBe(`${ODD}\n`);
  }
});

test('a missing mount source, variable or runtime is named', async () => {
  const user = await site.user('apptainer');
  const image = 'cluster:~/base/small.sif';
  const without = await site.user('podman');
  const [source, variable, runtime] = await Promise.all([
    user.run({ image, mounts: { '/data': '/no/such' }, run: 'true' }),
    user.run({ image, mounts: { '/data': '$UNSET/x' }, run: 'true' }),
    without.run({ image, run: 'true' }),
  ]);
  expect(source.stdout).toMatch(/the mount \/data comes from \/no\/such, which does not exist on \w+/);
  expect(variable.stdout).toContain('uses $UNSET, which is not set');
  expect(runtime.stdout).toContain('apptainer or singularity was not found');
  expect([source.code, variable.code, runtime.code]).toEqual([1, 1, 1]);
  const absent = await site.user('singularity', { prolog: '' });
  expect((await absent.run({ image: small })).stderr).toContain('singularity was not found on login');
});
