import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { runExamples } from '../support/doc-examples.js';
import { newUser } from '../support/user.js';
import { commitAll, outputOf, treeOf } from './provenance-support.js';

const lab = await sharedCluster();
const LONG_PATH = `${'folder/'.repeat(20)}données "1" \\x.txt`;

test.concurrent('a run shows its command and commit, and what differs from it', async () => {
  const user = await newUser(lab);
  const { project: cwd } = user;
  const numbers = (first: number) => Array.from({ length: 2000 }, (_, at) => first + at).join('\n');
  user.write({ 'train.sh': 'echo committed\n', 'gone.txt': 'a\n', [LONG_PATH]: 'one\r\n', 'many.txt': numbers(0) });
  user.write({ 'tool.sh': 'true\n', 'with space.txt': 'a\n', turns: 'into a link\n' });
  const commit = commitAll(cwd);
  user.write({ 'train.sh': 'echo "uncommitted $SORTIE_GIT_COMMIT"\n' });
  const cluster = await user.connect();
  const first = await cluster.submit({ name: 'first', run: ['sh', 'train.sh', "it's"], env: { LR: 1 } }, { cwd });
  expect(await first.diff(undefined, { cwd })).toEqual({ text: '', files: [], settings: [] });

  const copy = join(user.home, 'copy');
  cpSync(cwd, copy, { recursive: true });
  user.write({ 'train.sh': 'echo later', 'new.txt': 'new\n', empty: '', [LONG_PATH]: 'two\r\n' });
  user.write({ 'many.txt': `${numbers(5000)}\n`, 'with space.txt': 'b\n' });
  for (const name of ['gone.txt', 'turns']) rmSync(join(cwd, name));
  symlinkSync('train.sh', join(cwd, 'turns'));
  chmodSync(join(cwd, 'tool.sh'), 0o755);
  const { stdout: patch, code } = await user.sortie(['diff', 'first']);
  expect(code).toBe(0);
  expect(patch).toContain('-echo "uncommitted $SORTIE_GIT_COMMIT"\n+echo later\n');
  execFileSync('git', ['apply', '--whitespace=nowarn'], { cwd: copy, input: patch });
  expect(treeOf(copy)).toEqual(treeOf(cwd));

  user.write({ 'weights.bin': Buffer.from([0, 1, 255]) });
  const second = await cluster.submit({ run: 'sh train.sh\ntrue', env: { LR: 2 } }, { cwd });
  const diff = await first.diff(second);
  expect(diff.settings).toEqual(['env', 'run']);
  expect(diff.text).toContain('-  LR: "1"\n');
  expect(diff.text).toContain('Binary files /dev/null and b/weights.bin differ');
  expect(diff.files).toContainEqual({ path: 'gone.txt', change: 'removed' });

  expect(await outputOf(first)).toBe(`uncommitted ${commit}\n`);
  const command = `sh train.sh 'it'\\''s'`;
  const listed = (await user.json(['ls'])).filter(({ kind }) => kind !== 'foreign');
  expect(listed.map((run) => run.command).sort()).toEqual([command, 'sh train.sh\ntrue'].sort());
  const { stdout } = await user.sortie(['status', first.id, second.id]);
  expect(stdout).toMatch(/Command +sh train.sh 'it/);
  expect(stdout).toContain('\nCommand\n  sh train.sh\n  true\n');
});

test.concurrent('the examples of docs/provenance.md work', () => runExamples(lab, 'provenance'));
