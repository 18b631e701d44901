// What Node itself would print. Each test loads a script before the CLI, which causes the trouble.
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { connect, connectAll, submit } from '../../src/index.js';
import { newUser } from '../support/user.js';

async function sortieAfter(script: string, args: string[], env = {}) {
  const user = await newUser();
  user.write({ 'before.cjs': script });
  return user.sortie(args, { env: { NODE_OPTIONS: `--require ${join(user.project, 'before.cjs')}`, ...env } });
}

/** Runs the code while the command is at work, which is when it listens for Ctrl-C. */
const duringCommand = (code: string) => `process.on('newListener', (name) => { if (name === 'SIGINT') { ${code} } });`;

test.each([
  ['an uncaught exception', `process.nextTick(() => { throw new Error('broken'); });`],
  ['an unhandled rejection', `Promise.reject(new Error('broken'));`],
])('%s is a plain error', async (_, code) => {
  const script = duringCommand(code);
  const args = ['dashboard', '--no-open', '--on', 'lab'];
  const user = await newUser();
  await user.sortie(['cluster', 'add', 'lab', '--ssh', 'lab.invalid', '--no-check']);
  const env = { SORTIE_CONFIG: user.env.SORTIE_CONFIG };
  const plain = await sortieAfter(script, args, env);
  expect(plain).toMatchObject({ code: 125, stderr: expect.stringContaining('error: broken\nThis is a bug') });
  expect(plain.stderr).not.toMatch(/^ +at |Node\.js/m);
  expect((await sortieAfter(script, args, { ...env, SORTIE_DEBUG: '1' })).stderr).toMatch(/^ +at /m);
});

test('a warning shows only under SORTIE_DEBUG', async () => {
  const script = duringCommand(`process.emitWarning('old', 'DeprecationWarning');`);
  expect(await sortieAfter(script, ['completion', 'bash'])).toMatchObject({ code: 0, stderr: '' });
  expect((await sortieAfter(script, ['completion', 'bash'], { SORTIE_DEBUG: '1' })).stderr).toContain('Deprecation');
});

test('on Windows, the CLI points to WSL', async () => {
  const script = `Object.defineProperty(process, 'platform', { value: 'win32' }); delete process.getuid;`;
  expect(await sortieAfter(script, ['run', '--', 'hostname'])).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/^error: sortie does not support Windows.*\n.*WSL.*\n$/),
  });
});

test('on Windows, the library points to WSL', async ({ onTestFinished }) => {
  const { platform } = process;
  onTestFinished(() => void Object.defineProperty(process, 'platform', { value: platform }));
  Object.defineProperty(process, 'platform', { value: 'win32' });
  for (const call of [() => connect('nowhere'), () => connectAll(), () => submit({ cluster: 'nowhere' })]) {
    await expect(call()).rejects.toMatchObject({ code: 'usage', hint: expect.stringContaining('WSL') });
  }
});
