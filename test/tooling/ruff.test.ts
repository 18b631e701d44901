import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { temporaryFolder } from '../support/folder.js';
import { runProcess } from '../support/process.js';
import { repository } from '../support/repository.js';

test.for([
  ['print("fine")\n', 0, 'Problems: 0.'],
  ['import os\n', 1, ':1:8: F401'],
  ['print( "spaced" )\n', 1, 'is not formatted'],
  ['def (\n', 1, 'cannot be formatted'],
])('ruff on %j exits %i', async ([text, code, output]) => {
  const file = join(temporaryFolder(), 'a.py');
  writeFileSync(file, text);
  const result = await runProcess(process.execPath, ['scripts/ruff.mjs', file], { cwd: repository });
  expect(result).toMatchObject({ code, stdout: expect.stringContaining(output) });
});
