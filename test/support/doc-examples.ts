import { mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import type { TestCluster } from './cluster.js';
import { runProcess } from './process.js';
import { cli, repository } from './repository.js';
import { newUser } from './user.js';

/** Runs a page's examples in order: a block with a title is written as that file, and an `sh` block is run. */
export async function runExamples(lab: TestCluster, page: string): Promise<void> {
  const user = await newUser(lab);
  const [modules, programs] = ['node_modules', 'bin'].map((name) => join(dirname(user.project), name));
  for (const folder of [modules, programs]) mkdirSync(folder);
  symlinkSync(repository, join(modules, 'sortie'));
  symlinkSync(cli, join(programs, 'sortie'));
  const options = { cwd: user.project, env: { ...user.env, PATH: `${programs}:${user.env.PATH}` } };
  const blocks = [
    ...readFileSync(join(repository, `docs/${page}.md`), 'utf8').matchAll(/^```(\w+)(?: title="(.*?)")?\n(.*?)^```/gms),
  ];
  expect(blocks.some(([, language]) => language === 'sh')).toBe(true);
  for (const [, language, title, text] of blocks) {
    if (title) user.write({ [title]: text });
    if (language !== 'sh') continue;
    const { code, stderr } = await runProcess('bash', ['-ec', text], options);
    expect(code, `${text}\n${stderr}`).toBe(0);
  }
}
