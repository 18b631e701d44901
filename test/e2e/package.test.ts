import { cpSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { sharedCluster } from '../support/cluster.js';
import { installPackage, must } from '../support/package.js';
import { repository } from '../support/repository.js';
import { newUser } from '../support/user.js';

const lab = await sharedCluster();
const program = `import { connect, type Job, type RunStatus, SortieError } from 'sortie';
const job: Job = { run: ['echo', 'typed'], time: '2m', workdir: false };
const cluster = await connect();
const run = await cluster.submit(job);
const { state }: RunStatus = await run.wait();
for await (const chunk of run.logs()) process.stdout.write(chunk);
console.log(state, await cluster.get('nothing').catch((error) => error instanceof SortieError && error.code));
// @ts-expect-error The types know the keys.
export const wrong: Job = { gpu: 1 };
`;

test.for(['tarball', 'git'])(
  'installed from a %s, the CLI runs the main job and a typed program works',
  { timeout: 300_000 },
  async (from) => {
    const [{ project, command }, user] = await Promise.all([installPackage(from), newUser(lab)]);
    cpSync(join(repository, 'examples/hello'), user.project, { recursive: true });
    const options = { cwd: user.project, env: user.env };
    expect(await must(command, ['run'], options)).toMatch(/^\[1\] /m);
    await must(command, ['pull', 'hello', '--to', 'pulled'], options);
    expect(readdirSync(join(user.project, 'pulled')).filter((name) => !name.startsWith('.'))).not.toEqual([]);

    const notices = readFileSync(join(project, 'node_modules/sortie/dist/THIRD-PARTY-NOTICES.txt'), 'utf8');
    // From the CLI, the library, the dashboard's page, and a dependency of a dependency.
    for (const name of ['commander', 'yaml', 'preact', '@xterm/xterm', 'strip-ansi']) {
      expect(notices).toContain(`\n${name} `);
    }
    expect(notices).toContain(readFileSync(join(repository, 'node_modules/yaml/LICENSE'), 'utf8').trim());

    writeFileSync(join(project, 'main.ts'), program);
    const settings = ['--strict', '--module', 'nodenext', '--target', 'es2022', '--types', 'node'];
    await must(join(repository, 'node_modules/.bin/tsc'), [...settings, 'main.ts'], { cwd: project });
    // The program never closes its client, and still exits.
    expect(await must('node', ['main.js'], { cwd: project, env: user.env })).toBe('typed\ncompleted not_found\n');
  },
);
