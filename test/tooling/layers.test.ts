import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/folder.js';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';

function check(path: string, text: string) {
  const cwd = temporaryFolder();
  mkdirSync(dirname(join(cwd, path)), { recursive: true });
  writeFileSync(join(cwd, path), text);
  return runProcess(process.execPath, [join(repository, 'scripts/layers.mjs'), path], { cwd });
}

test.for([
  ['src/runs/a.ts', "import { b } from '../core/b.js';"],
  ['src/runs/a.ts', "import { b } from '../exec/b.js';"],
  ['src/spec/a.ts', "import { b } from './slurm/b.js';"],
  ['src/transport/a.ts', "import text from '../../remote/main.sh';"],
])('%s may say: %s', async ([path, text]) => {
  expect(await check(path, text)).toMatchObject({ code: 0, stdout: '' });
});

test.for([
  ['src/spec/a.ts', "import type { B } from '../slurm/b.js';", 'slurm is a layer above spec'],
  ['src/runs/logs/a.ts', "await import('../../index.js');", 'index is a layer above runs'],
  ['src/core/a.ts', "export * from '../protocol/b.js';", 'protocol is a layer above core'],
  ['src/loose.ts', '', 'is in no layer'],
])('%s may not say: %s', async ([path, text, problem]) => {
  expect(await check(path, text)).toMatchObject({ code: 1, stdout: expect.stringContaining(problem) });
});
