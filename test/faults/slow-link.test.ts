// Transfers over a link of 14 KB/s, and over one that stands still for longer than either side waits.
import { randomBytes } from 'node:crypto';
import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test, vi } from 'vitest';
import { uploadFile } from '../../src/transfer/upload-file.js';
import { Agent } from '../../src/transport/agent.js';
import { startCluster, type TestCluster, until } from '../support/cluster.js';
import { type LoginNode, startLoginNode } from './login-node.js';

vi.setConfig({ maxConcurrency: 12, testTimeout: 300_000 });

const SLOW = 14_000;
const MB = 1_000_000;
const LONG_MS = 200_000;

let lab: TestCluster;
beforeAll(async () => {
  lab = await startCluster();
});

const sizeOf = (path: string) => statSync(path, { throwIfNoEntry: false })?.size ?? 0;
const filesIn = (folder: string) => (existsSync(folder) ? readdirSync(folder) : []);
const partialPacks = ({ store }: LoginNode) =>
  filesIn(join(store, 'packs')).filter((name) => !/\.(tgz|sh)$/.test(name));

/** A login node with a connection open and the program in place, so that only the transfer uses the link. */
async function connectedLoginNode(data: Buffer) {
  const login = await startLoginNode(lab);
  await login.sortie(['ls']);
  login.write({ data });
  return login;
}

/** Once most of the data has gone, holds the link until the agent has given the client up. Gives the bytes sent after. */
async function sleepDuring(login: LoginNode, upload: () => Promise<unknown>, dataBytes: number): Promise<number> {
  const before = login.link.uploadedBytes();
  login.link.setRate(dataBytes / 10);
  const uploading = upload();
  await until(() => login.link.uploadedBytes() - before > dataBytes * 0.7, 'most of the upload', LONG_MS);
  login.link.freeze();
  const atFreeze = login.link.uploadedBytes();
  await until(() => !login.processes().some(({ command }) => command.startsWith('bash')), 'the agent to end', LONG_MS);
  // A link that was down has lost what was on its way.
  login.link.cut();
  login.link.setRate(0);
  login.link.thaw();
  await uploading;
  return login.link.uploadedBytes() - atFreeze;
}

describe.concurrent('at 14 KB/s', () => {
  test('a first run ships 1 MB in one go, and another command gets its answer meanwhile', async () => {
    const login = await startLoginNode(lab);
    login.write({ data: randomBytes(MB) });
    login.link.setRate(SLOW);
    const run = login.start(['run', '--', 'wc', '-c', 'data']);
    await until(
      () => partialPacks(login).some((name) => sizeOf(join(login.store, 'packs', name)) > 0),
      'a pack',
      LONG_MS,
    );
    expect(await login.sortie(['exec', '--login', '--', 'echo', 'here'])).toMatchObject({
      stdout: 'here\n',
      stderr: '',
    });
    expect(partialPacks(login)).toHaveLength(1);
    const { stdout, stderr } = await run.ended;
    expect(stdout, stderr).toBe(`${MB} data\n`);
    expect(stderr).not.toContain('reconnecting');
    expect(partialPacks(login)).toEqual([]);
  });

  test('cp carries 600 KB each way', async () => {
    const data = randomBytes(600_000);
    const login = await connectedLoginNode(data);
    login.link.setRate(SLOW);
    const up = await login.sortie(['cp', 'data', `:${login.root}/data`]);
    const down = await login.sortie(['cp', `:${login.root}/data`, 'back']);
    expect(up.stderr + down.stderr).toMatch(/^Copied data .*\nCopied back .*\n$/);
    expect(readFileSync(join(login.project, 'back')).equals(data)).toBe(true);
  });

  test.for([
    ['pull of one file', 'seq 200000 >a', 'pull'],
    ['pull of many files', 'seq 200000 | split -b 30000', 'pull'],
    ['logs', 'seq 200000', 'logs'],
  ])('a long %s does not keep another command from its answer', async ([, script, command]) => {
    const login = await connectedLoginNode(Buffer.alloc(0));
    const { id } = await login.json(['run', '--', 'bash', '-c', script]);
    login.link.setRate(SLOW);
    const before = login.link.downloadedBytes();
    const slow = login.start([command, id]);
    await until(() => login.link.downloadedBytes() - before > 150_000, 'the download', LONG_MS);
    const answer = await login.sortie(['exec', '--login', '--', 'echo', 'here']);
    expect(answer).toMatchObject({ stdout: 'here\n', stderr: '' });
    expect(login.link.downloadedBytes() - before).toBeLessThan(MB);
    login.link.setRate(0);
    const { code, stdout, stderr } = await slow.ended;
    expect([code, stderr.includes('reconnecting')]).toEqual([0, false]);
    const folder = join(login.project, id);
    const pulled = filesIn(folder).filter((name) => name !== '.gitignore');
    const text = stdout + pulled.map((name) => readFileSync(join(folder, name), 'utf8')).join('');
    expect(text === Array.from({ length: 200_000 }, (_, at) => `${at + 1}\n`).join('')).toBe(true);
  });

  test('a request of 500 KB arrives', async () => {
    const login = await connectedLoginNode(Buffer.alloc(0));
    const words = Array.from({ length: 5 }, () => randomBytes(50_000).toString('hex'));
    // One argument that large is what a sweep's table of parameters is.
    login.write({ 'rows.csv': `word\n${words.join('\n')}\n`, '.sortieignore': '*\n' });
    login.link.setRate(SLOW);
    const { code, stderr } = await login.sortie(['run', '-d', '--sweep-file', 'rows.csv', '--', 'true']);
    expect(code, stderr).toBe(0);
    expect(stderr).not.toContain('reconnecting');
  });

  test('a fast link that turns that slow in the middle of a large piece is not lost', async () => {
    const login = await connectedLoginNode(Buffer.alloc(0));
    const counting = login.start(['exec', '--login', '--', 'bash', '-c', 'head -c 4000000 | wc -c; wc -c']);
    counting.stdin.write(randomBytes(4 * MB));
    await until(() => counting.stdout);
    login.link.setRate(SLOW);
    counting.stdin.end(randomBytes(MB));
    expect(await counting.ended).toMatchObject({ code: 0, stdout: `${4 * MB}\n${MB}\n` });
  });
});

test.concurrent('the program itself arrives over a link of 3 KB/s', async () => {
  const login = await startLoginNode(lab);
  login.link.setRate(3000);
  expect(await login.sortie(['exec', '--login', '--', 'echo', 'here'])).toMatchObject({ stdout: 'here\n', stderr: '' });
});

describe.concurrent('after the laptop has slept during an upload, only the rest is sent', () => {
  const DATA_BYTES = 3 * MB;
  /** The last 30%, the program, and a little that was under way. */
  const REST_BYTES = DATA_BYTES * 0.65;

  test('by run', async () => {
    const login = await connectedLoginNode(randomBytes(DATA_BYTES));
    const run = async () =>
      expect((await login.sortie(['run', '--', 'wc', '-c', 'data'])).stdout).toBe('3000000 data\n');
    expect(await sleepDuring(login, run, DATA_BYTES)).toBeLessThan(REST_BYTES);
    expect(partialPacks(login)).toEqual([]);
  });

  test('by exec', async () => {
    const login = await connectedLoginNode(Buffer.alloc(0));
    await login.sortie(['up', 'dev', '--memory', '100M']);
    login.write({ data: randomBytes(DATA_BYTES) });
    const exec = async () =>
      expect((await login.sortie(['exec', 'dev', '--', 'wc', '-c', 'data'])).stdout).toBe('3000000 data\n');
    expect(await sleepDuring(login, exec, DATA_BYTES)).toBeLessThan(REST_BYTES);
    expect(partialPacks(login)).toEqual([]);
  });

  test.for([DATA_BYTES, 2 * DATA_BYTES])('by cp of %i bytes', async (size) => {
    const data = randomBytes(size);
    const login = await connectedLoginNode(data);
    const copy = async () => expect((await login.sortie(['cp', 'data', `:${login.root}/to/`])).code).toBe(0);
    expect(await sleepDuring(login, copy, size)).toBeLessThan(size * 0.65);
    expect(filesIn(join(login.root, 'to'))).toEqual(['data']);
    expect(readFileSync(join(login.root, 'to/data')).equals(data)).toBe(true);
  });

  test('of a file for the store, such as an image', async () => {
    const data = randomBytes(DATA_BYTES);
    const login = await connectedLoginNode(data);
    const agent = new Agent({ name: 'lab', ...login.config } as never);
    const upload = () =>
      agent.withReconnect((session) => uploadFile(session, join(login.project, 'data'), 'staging/image', {}));
    expect(await sleepDuring(login, upload, DATA_BYTES)).toBeLessThan(REST_BYTES);
    await agent.close();
    await agent.ssh.logout();
    expect(readFileSync(join(login.store, 'staging/image')).equals(data)).toBe(true);
    expect(partialPacks(login)).toEqual([]);
  });
});

test.concurrent.for([
  ['is carried on by the next command', false],
  ['is not trusted if it differs', true],
])('the upload of a command that was killed %s', async ([, isSpoiled]) => {
  const data = randomBytes(3 * MB);
  const login = await connectedLoginNode(data);
  login.link.setRate(300_000);
  const killed = login.start(['run', '--', 'true']);
  const partial = await until(() =>
    partialPacks(login)
      .map((name) => join(login.store, 'packs', name))
      .find((path) => sizeOf(path) > 2 * MB),
  );
  killed.kill('SIGKILL');
  login.link.cut();
  login.link.setRate(0);
  if (isSpoiled) await login.inside(`printf spoiled | dd of=${partial} bs=1 seek=5000 conv=notrunc status=none`);
  const before = login.link.uploadedBytes();
  expect((await login.sortie(['run', '--', 'cat', 'data'])).stdoutBytes.equals(data)).toBe(true);
  expect(login.link.uploadedBytes() - before > 1.5 * MB).toBe(isSpoiled);
  expect(partialPacks(login)).toEqual([]);
});
