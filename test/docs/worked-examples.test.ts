// Follows the worked examples of docs/architecture.md in a copy of the source.
import { cpSync, existsSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { temporaryFolder } from '../support/folder.js';
import { must } from '../support/package.js';
import { repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const copy = temporaryFolder();

/** A block starts with `--- PATH`. Its hunks have `@@` between them, and no line numbers. */
function applyDiff(block) {
  const [, name, hunks] = /^--- (\S+)\n(.*)$/s.exec(block);
  const path = join(copy, name);
  let text = existsSync(path) ? readFileSync(path, 'utf8') : '';
  for (const hunk of hunks.split('@@\n')) {
    const before = hunk.replace(/^\+.*\n/gm, '').replace(/^./gm, '');
    const after = hunk.replace(/^-.*\n/gm, '').replace(/^./gm, '');
    expect(text, name).toContain(before);
    text = text.replace(before, () => after);
  }
  writeFileSync(path, text);
}

beforeAll(async () => {
  for (const name of ['src', 'remote', 'scripts', 'package.json', 'tsconfig.json']) {
    cpSync(join(repository, name), join(copy, name), { recursive: true });
  }
  symlinkSync(join(repository, 'node_modules'), join(copy, 'node_modules'));
  const page = readFileSync(join(repository, 'docs/architecture.md'), 'utf8');
  for (const [, block] of page.matchAll(/^```diff\n(.*?)^```/gms)) applyDiff(block);
  await must(process.execPath, ['scripts/build.mjs'], { cwd: copy });
});

const userOfCopy = (cluster = {}) => newUser(lab, { cli: join(copy, 'dist/cli.cjs'), cluster });

test('the new job key reaches Slurm, and is validated', async () => {
  const user = await userOfCopy();
  user.write({ 'job.yaml': 'nice: 50\nrun: scontrol show job $SLURM_JOB_ID | grep -o "Nice=[0-9]*"\n' });
  expect((await user.sortie(['run', 'job.yaml'])).stdout).toBe('Nice=50\n');
  expect((await user.sortie(['run', 'job.yaml', '--nice', 'x'])).stderr).toContain('whole number from 0 to 10000');
});

// The example's runtime is imaginary, so this script plays it.
const box = `#!/bin/bash
case $1 in
  import) echo imported >"$3" ;;
  run)
    cd "$3"
    while [[ $1 != --env-file ]]; do shift; done
    mapfile -d '' variables <"$2"
    exec env "\${variables[@]}" IMAGE="$(<"$3")" "\${@:4}"
    ;;
esac
`;

test('the new runtime prepares and runs an image', async () => {
  const folder = (await lab.sh('mktemp -d -p ~')).stdout.trim();
  const install =
    'read -r folder; cd "$folder"; cat >box; chmod +x box; touch manifest.json; tar -cf image.tar manifest.json';
  await lab.sh(install, { input: `${folder}\n${box}` });
  const user = await userOfCopy({ prolog: `PATH=$PATH:${folder}`, container: { runtime: 'box' } });
  const job = { image: `${folder}/image.tar`, env: { GREETING: 'hello' }, run: 'echo $GREETING $IMAGE' };
  user.write({ 'job.yaml': JSON.stringify(job) });
  const { stdout, stderr } = await user.sortie(['run', 'job.yaml']);
  expect(stdout, stderr).toBe('hello imported\n');
});

test('the new command prints the reason', async () => {
  const user = await userOfCopy();
  await user.sortie(['run', '--name', 'train', '--', 'sh', '-c', 'exit 3']);
  expect((await user.sortie(['why', 'train'])).stdout).toContain('exited with code 3');
});
