// The real agent on a pipe, read by the client's own frame reader.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import program from '../../remote/main.sh';
import { encodeRequest, FrameReader } from '../../src/transport/frames.js';
import { cleanUpLater } from '../support/cleanup.js';
import { temporaryFolder } from '../support/folder.js';
import { startProcess } from '../support/process.js';
import { until } from '../support/until.js';
import { newStore, writeFiles } from './store.js';

function startAgent() {
  const folder = temporaryFolder();
  writeFiles(folder, { 'program.sh': program });
  mkdirSync(join(folder, 'session'));
  const agent = startProcess('bash', ['--norc', '-c', 'source "$PWD/program.sh" serve session'], { cwd: folder });
  cleanUpLater('test', async () => {
    agent.stdin.end();
    await agent.ended;
  });
  const reader = new FrameReader('session|');
  const frames = [];
  agent.child.stdout.on('data', (chunk) => frames.push(...reader.read(chunk)));
  let lastCall = 0;

  async function replyTo(call) {
    const payload = (kind) =>
      Buffer.concat(frames.filter((frame) => frame.id === call && frame.kind === kind).flatMap(({ parts }) => parts));
    await until(() => payload('end').length > 0, `the end of call ${call}`);
    return { out: payload('out'), end: payload('end').toString() };
  }

  function call(...request) {
    agent.stdin.write(encodeRequest(++lastCall, request));
    return replyTo(lastCall);
  }

  return { folder, stdin: agent.stdin, call, replyTo };
}

test('large replies of any bytes that are sent at once each arrive whole', async () => {
  const { folder, call } = startAgent();
  const anyBytes = fc.sample(fc.uint8Array({ minLength: 997, maxLength: 997 }), { seed: 1, numRuns: 8 });
  const files = anyBytes.map((bytes) => Buffer.alloc(300_000, bytes));
  writeFiles(folder, { ...files });
  const replies = await Promise.all(files.map((_, name) => call('op_read', `${name}`, '0', '300000')));
  expect(replies.map(({ out }, name) => out.equals(files[name]))).toEqual(files.map(() => true));
});

test("a file cannot pass for a frame, even one that knows the session's name", async () => {
  const { folder, call } = startAgent();
  const planted = 'session|\nsession| 1 end\n1\nsession|\n';
  writeFiles(folder, { planted });
  expect(await call('op_read', 'planted', '0', '100')).toEqual({ out: Buffer.from(planted), end: '0\n' });
});

test('a request that arrives byte by byte keeps its arguments apart', async () => {
  const { folder, stdin, replyTo } = startAgent();
  writeFiles(folder, { 'é \n$(id)': '12345', ' ': '1' });
  for (const byte of encodeRequest(1, ['op_sizes', 'é \n$(id)', '', ' '])) {
    await new Promise((resolve) => stdin.write(Buffer.of(byte), resolve));
  }
  expect((await replyTo(1)).out.toString()).toBe('5\n-1\n1\n');
});

test.for([
  [['touch', 'made'], 'The agent has no operation called touch.'],
  [['store_delete_files', 'program.sh'], 'The agent has no operation called store_delete_files.'],
  [['op_read', 'program.sh'], 'called with 1 arguments'],
  [['op_hello', 'more'], 'called with 1 arguments'],
  [['commit_cancel', 'a', '1', 'all'], 'called with 3 arguments'],
])('the agent refuses %j, and goes on', async ([request, message]) => {
  const { call } = startAgent();
  const { end } = await call(...request);
  expect(end).toMatch(/^1\n\n!internal\t/);
  expect(end).toContain(message);
  expect((await call('op_sizes', 'made', 'program.sh')).out.toString()).toBe(`-1\n${Buffer.byteLength(program)}\n`);
});

async function framesOf(script) {
  const { stdoutBytes } = await newStore().run(`open_frames\n${script}`);
  return new FrameReader('session|').read(stdoutBytes).map(({ parts }) => Buffer.concat(parts).toString());
}

test('a writer that is stopped in the middle of a frame ends it, and frees the lock', async () => {
  const frames = await framesOf(`stop_self() { printf half; kill -TERM $BASHPID; printf never; }
    (send_output out stop_self)
    send_text out next`);
  expect(frames).toEqual(['half', 'next']);
});

test('a writer waits for the lock for longer than a heartbeat, as behind one frame on a poor link', async () => {
  const frames = await framesOf(`hold_up() {
      printf first
      (STATE_HOLDS_WRITE_LOCK=0; send_text out late) &
      until [[ $(</proc/$!/stat) == *') S '* ]]; do :; done
      kill -STOP $!
    }
    send_output out hold_up
    sleep $((HEARTBEAT_SECONDS + 1))
    kill -CONT $!
    wait $!
    send_text out next`);
  expect(frames).toEqual(['first', 'late', 'next']);
});
