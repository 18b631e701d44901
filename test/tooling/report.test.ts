import { writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/folder.js';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';

// Without this, the failures below would land in the report of the run that this test is part of.
const env = { ...process.env, SORTIE_TEST_REPORT: undefined, SORTIE_TEST_SUITE: undefined, SORTIE_TEST_BUILT: '1' };

/** Runs .ci/run with a shell script in place of npm. */
function runCi(npm: string) {
  const bin = temporaryFolder();
  writeFileSync(join(bin, 'npm'), `#!/bin/sh\n${npm}\n`, { mode: 0o755 });
  const PATH = `${bin}:${dirname(process.execPath)}:${env.PATH}`;
  return runProcess(join(repository, '.ci/run'), [], { env: { ...env, PATH } });
}

test('CI passes when every suite does', async () => {
  expect(await runCi('exit 0')).toMatchObject({ code: 0, stdout: '\n0 passed, 0 failed\n' });
});

test('CI runs every suite, and ends with each failure and the logs of its cluster', async () => {
  const { code, stdout } = await runCi(`case $* in
    test) exec node_modules/.bin/vitest run --config test/tooling/samples/vitest.config.mjs >&2 ;;
    'run test:engines') exit 3 ;;
    *) echo "ran: $*" ;;
  esac`);
  expect(code).toBe(1);
  expect(stdout).toContain(
    'ran: run test:python\nran: run test:faults\nran: run test:sweeps\nran: run test:results\nran: run test:in-place\nran: run test:slurm24\nran: run test:sites\nran: run test:containers\nran: run chaos\n',
  );

  const [details, list] = stdout.split('== Failed steps and tests\n');
  const samples = 'npm test: test/tooling/samples';
  const names = list.split('\n').filter((line) => line.startsWith('npm '));
  expect(names.sort()).toEqual([
    'npm run test:engines',
    `${samples}/loading.sample.ts > (outside its tests)`,
    `${samples}/tests.sample.ts > a group (outside its tests)`,
    `${samples}/tests.sample.ts > fails`,
    `${samples}/tests.sample.ts > fails after its own cluster has stopped`,
  ]);
  expect(list).toMatch(/> fails\n {4}.*'apples' to be 'pears'/);
  expect(list).toMatch(/\n1 passed, 5 failed\n$/);

  const section = (title: string) => details.split('== FAILED ').find((text) => text.includes(`${title}\n`));
  expect(section('> fails')).toMatch(/'apples' to be 'pears'.*tests\.sample\.ts:\d+.*logged before the failure/s);
  expect(section('> fails')).not.toContain('logged by the cleanup');
  expect(section('> fails')).not.toContain('logged by an earlier cluster');
  expect(section('> fails').match(/an old line/g)).toHaveLength(19);
  expect(section('has stopped')).toMatch(/too late.*slurmd-cpu01\.log\nlogged by the stopped cluster/s);
  expect(section('a group (outside its tests)')).toMatch(/the hook broke.*sshd\.log\nlogged in the hook/s);
  expect(section('loading.sample.ts > (outside its tests)')).toMatch(/the file broke.*logged while loading/s);
  expect(section('npm run test:engines')).toContain('exited 3');
});

test('the closing list has the start of every message in what CI keeps, however long they are', async () => {
  const script = `import { recordFailure, withReport } from './scripts/report.mjs';
    await withReport(() => {
      for (let n = 0; n < 30; n++) recordFailure({ name: 'test ' + n, message: 'cause ' + n + '\\n' + 'x'.repeat(900) });
    });`;
  const { stdout } = await runProcess(process.execPath, ['--input-type=module', '-e', script], {
    env,
    cwd: repository,
  });
  const kept = stdout.slice(-12_000);
  for (let n = 0; n < 30; n++) expect(kept).toContain(`test ${n}\n    cause ${n}\n`);
});
