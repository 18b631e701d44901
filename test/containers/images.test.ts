import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { parse } from 'yaml';
import { repository } from '../support/repository.js';
import { until } from '../support/until.js';
import { PASSWORD, startSite } from './site.js';

const site = await startSite();
const run = ['cat', '/flavour'];
const PREPARING = 'Preparing the image';

describe.each(['apptainer', 'podman'])('with %s', (runtime) => {
  test('an image is made once, a moved tag changes no queued run, and rm frees what is unused', async () => {
    const user = await site.user(runtime);
    const image = `docker://login:5000/moving:${runtime}`;
    await site.push('small', `moving:${runtime}`);
    const held = await user.submit({ image, run, sbatch: { hold: true } });
    const sweep = await user.run({ image: 'login:5000/small:1', run, sweep: { n: [1, 2, 3, 4] } });
    expect(sweep.stdout.match(/small/g), sweep.stdout + sweep.stderr).toHaveLength(4);
    expect(sweep.stderr).not.toContain(PREPARING);
    await site.push('full', `moving:${runtime}`);
    const moved = await user.json(['run', user.file({ image, run })]);
    expect(await user.log(moved.id)).toBe('full\n');
    expect(await user.images()).toHaveLength(2);
    await until(async () => {
      // find fails if a lease ends while it looks, and is then asked again.
      const { code, stdout } = await site.lab.sh(`find ${user.root}/lab/staging -name uses`);
      return code === 0 && stdout === '';
    }, 'the leases to end');
    await user.sortie(['rm', moved.id, '--yes']);
    expect(await user.images()).toHaveLength(1);
    await site.must(`scontrol release ${held.slurmIds[0]}`);
    await user.sortie(['wait', held.id]);
    expect(await user.log(held.id)).toBe('small\n');
  });

  test("a private registry takes the laptop's login, which is kept nowhere", async () => {
    const user = await site.user(runtime);
    const job = { image: 'login:5001/small:1', run };
    expect((await user.run(job)).stderr).toMatch(/refuses .* without a login.*docker login login:5001/s);
    const auth = Buffer.from(`ada:${PASSWORD}`).toString('base64');
    user.write({ [join(user.home, '.docker/config.json')]: JSON.stringify({ auths: { 'login:5001': { auth } } }) });
    const { stdout, stderr } = await user.run(job);
    expect(stdout, stderr).toBe('small\n');
    const found = await site.lab.sh(`grep -rlsF -f - ${user.root} /tmp ${user.env.XDG_CACHE_HOME}`, {
      input: `${PASSWORD}\n${auth}\n`,
    });
    expect(found.stdout).toBe('');
    expect(stderr).not.toContain(PASSWORD);
  });

  test('archives work from either side', async () => {
    const user = await site.user(runtime);
    user.take('small-docker.tar.gz');
    for (const image of ['small-docker.tar.gz', 'cluster:~/base/small-oci.tar']) {
      const { stdout, stderr } = await user.run({ image, run, workdir: false });
      expect(stdout, stderr).toBe('small\n');
    }
  });

  test('a Dockerfile is built and sent again only when what it copies changes', async () => {
    const user = await site.user(runtime);
    const Dockerfile = `FROM localhost/small AS chosen\nARG WORD\nCOPY needs.txt /\nRUN echo "$WORD" >/word\nFROM chosen\nRUN false\n`;
    user.write({ Dockerfile, 'needs.txt': `${runtime}\n`, code: 'one\n' });
    const job = {
      image: { dockerfile: 'Dockerfile', target: 'chosen', args: { WORD: 'a b' } },
      run: 'cat /word /needs.txt code',
    };
    const first = await user.run(job);
    expect(first.stdout, first.stderr).toBe(`a b\n${runtime}\none\n`);
    user.write({ code: 'two\n' });
    expect((await user.run(job)).stdout).toBe(`a b\n${runtime}\ntwo\n`);
    expect(readFileSync(join(user.home, 'builder.log'), 'utf8').match(/bud|build|push/g)).toHaveLength(2);
    user.write({ 'needs.txt': 'more\n' });
    expect((await user.run(job)).stdout).toBe('a b\nmore\ntwo\n');
    const broken = await user.json(['run', user.file({ image: { dockerfile: 'Dockerfile' } })]);
    expect(broken.error).toMatchObject({ code: 'image_failed', message: expect.stringContaining('RUN false') });
  });
});

test('a registry that hands out tokens pins a tag too, with a credential helper or a digest', async () => {
  const user = await site.user('apptainer');
  const helper = `#!/bin/sh\n[ "$1 $(cat)" = 'get login:5002' ] && echo '${JSON.stringify({ Username: 'ada', Secret: PASSWORD })}'\n`;
  writeFileSync(join(user.home, 'bin/docker-credential-vault'), helper, { mode: 0o755 });
  expect((await user.run({ image: 'login:5002/small:1', run })).stderr).toContain('without a login');
  user.write({ [join(user.home, '.docker/config.json')]: '{"credsStore": "vault"}' });
  const byTag = await user.run({ image: 'login:5002/small:1', run });
  expect(byTag.stdout, byTag.stderr).toBe('small\n');
  const digest = await site.must('cat registry/docker/registry/v2/repositories/small/_manifests/tags/1/current/link');
  const byDigest = await user.run({ image: `docker://login:5002/small@${digest}`, run });
  expect(byDigest.stdout, byDigest.stderr).toBe('small\n');
  expect(await user.images()).toHaveLength(1);
});

test('a .sif on the laptop is sent once, and a setup on the login node runs in it', async () => {
  const user = await site.user('apptainer');
  user.take('small.sif');
  const setup = { run: 'echo $(hostname) $(cat /flavour) >$SORTIE_ENV/made', on: 'login' };
  const job = { image: 'small.sif', workdir: false, setup, run: 'cat $SORTIE_ENV/made' };
  const [first, second] = [await user.run(job), await user.run(job)];
  expect([first.stdout, second.stdout], first.stderr).toEqual(['login small\n', 'login small\n']);
  expect([first, second].map(({ stderr }) => stderr.includes(PREPARING))).toEqual([true, false]);
});

test('clients that start together share one conversion, and an interrupted one leaves nothing', async () => {
  const marks = join(site.lab.home, 'conversions');
  const { config } = await site.user('apptainer');
  const user = await site.user('apptainer', { prolog: `${config.prolog}; PATH=${marks}:$PATH` });
  const slow = `#!/bin/bash\nif [[ $1 == pull ]]; then echo half >"$3"; echo pull >>${marks}/log; until [[ -e ${marks}/go ]]; do sleep 0.1; done; rm "$3"; fi
    PATH=\${PATH#*:} exec apptainer "$@"`;
  await site.must(`mkdir ${marks}; cd ${marks}; touch log; cat >apptainer; chmod +x apptainer`, { input: slow });
  const job = { image: 'login:5000/small:1', run };
  const interrupted = user.start(['run', user.file(job)]);
  await until(() => readFileSync(join(marks, 'log'), 'utf8'));
  interrupted.kill('SIGINT');
  await interrupted.ended;
  const leftovers = `find ${user.root}/lab/images ${user.root}/lab/staging /tmp -name image -o -name 'sortie-image.*' -o -name uses`;
  await expect.poll(async () => (await site.lab.sh(leftovers)).stdout, { timeout: 60_000, interval: 300 }).toBe('');
  const together = [1, 2, 3].map(() => user.start(['run', user.file(job)]));
  await until(() => together.every(({ stderr }) => stderr.includes(PREPARING)));
  await site.must(`touch ${marks}/go`);
  for (const { ended } of together) expect((await ended).stdout).toBe('small\n');
  expect(readFileSync(join(marks, 'log'), 'utf8')).toBe('pull\npull\n');
});

test('a wrong image is refused before anything is queued, and a dry run makes nothing', async () => {
  const user = await site.user('apptainer');
  user.write({ 'text.tar': 'text', 'text.sif': 'text' });
  expect((await user.sortie(['run', '--dry-run', user.file({ image: 'login:5000/small:1' })])).code).toBe(0);
  expect((await site.lab.sh(`ls ${user.root}`)).code).not.toBe(0);
  const wrong = {
    'login:5000/small:2': 'has no image small with the tag or digest 2',
    'login:5999/small:1': 'connection refused',
    'text.tar': 'neither a Docker nor an OCI image archive',
    'text.sif': 'not a SIF file',
    '/no/such.sif': '/no/such.sif, which does not exist',
  };
  for (const [image, message] of Object.entries(wrong)) {
    expect((await user.json(['run', user.file({ image })])).error.message).toContain(message);
  }
  expect(await site.must(`ls ${user.root}/lab/runs`)).toBe('');
});

test('the jobs in the docs are accepted', async () => {
  const user = await site.user('apptainer');
  user.write({ Dockerfile: 'FROM scratch\n' });
  const jobs = [...readFileSync(join(repository, 'docs/containers.md'), 'utf8').matchAll(/```yaml\n(image:.*?)```/gs)];
  expect(jobs).toHaveLength(2);
  for (const [, yaml] of jobs) expect((await user.sortie(['run', '--dry-run', user.file(parse(yaml))])).code).toBe(0);
});

describe.each(['apptainer', 'podman'])('%s', (runtime) => {
  test('pulls nothing over HTTP from a registry that has spoken TLS, also with a login made on the cluster', async () => {
    const user = await site.user(runtime);
    const port = runtime === 'podman' ? 5011 : 5012;
    const serve = async (tls: string) => {
      const config = `version: 0.1\nstorage: {filesystem: {rootdirectory: ${site.lab.home}/registry}}
auth: {htpasswd: {realm: lab, path: ${site.lab.home}/htpasswd}}\nhttp: {addr: ":${port}", ${tls}}\n`;
      const script = `cat >${port}.yaml; docker-registry serve ${port}.yaml </dev/null >${port}.log 2>&1 & echo $!
        curl -so /dev/null --retry 60 --retry-connrefused --retry-delay 1 login:${port}`;
      return site.must(script, { input: config });
    };
    const auths = { [`login:${port}`]: { auth: btoa(`ada:${PASSWORD}`) } };
    await site.must('mkdir -p .docker; cat >.docker/config.json', { input: JSON.stringify({ auths }) });
    const job = { image: `login:${port}/small:1`, run };

    const withTls = await serve(`tls: {certificate: ${site.lab.home}/token.crt, key: ${site.lab.home}/token.key}`);
    expect((await user.run(job)).stderr).toMatch(/certificate/);
    await site.must(`kill ${withTls}; while curl -so /dev/null login:${port}; do sleep 0.1; done`);
    await serve('');
    expect(await user.run(job)).toMatchObject({ code: 125, stderr: expect.stringContaining('has spoken TLS before') });
    expect(await site.must(`cat ${port}.log`)).not.toContain('/v2/');

    const newcomer = await (await site.user(runtime)).run(job);
    expect(newcomer).toMatchObject({ stdout: 'small\n', stderr: expect.stringMatching(/login of ada .*plain HTTP/) });
  });

  test('says that a purge took the image, and --rebuild makes it again beside the old one', async () => {
    const user = await site.user(runtime);
    const job = { image: 'login:5000/small:1', run };
    const lost = await user.submit({ ...job, sbatch: { hold: true } });
    const folder = `${user.root}/lab/images/${(await user.images())[0]}`;
    await site.must(`rm ${folder}/1/image; scontrol release ${lost.slurmIds[0]}`);
    expect(await user.json(['wait', lost.id])).toMatchObject([
      { reason: expect.stringContaining('image is damaged'), hints: [expect.stringContaining('--rebuild')] },
    ]);
    const again = await user.json(['retry', '-d', lost.id, '--rebuild']);

    const pipeline = user.file({ image: job.image, jobs: { a: { run }, b: { run } } });
    expect((await user.json(['run', '--rebuild', pipeline])).state).toBe('completed');
    expect(await site.must(`cd ${folder}; echo */image`)).toBe('2/image 3/image');
    await site.must(`scontrol release ${again.slurmIds[0]}`);
    expect((await user.sortie(['wait', again.id])).code).toBe(0);
  });
});
