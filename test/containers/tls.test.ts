// Where a login may go. The login node is this machine, and the test's own servers note all that they are sent.
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer as createHttpServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { pinReference } from '../../src/images/registry.js';
import { newStore } from '../remote/store.js';
import { temporaryFolder } from '../support/folder.js';
import { runProcess } from '../support/process.js';

const DIGEST = `sha256:${'a'.repeat(64)}`;
type Handler = (request: IncomingMessage, response: ServerResponse) => void;

const challenging =
  (challenge: string): Handler =>
  ({ headers }, response) => {
    if (headers.authorization) response.writeHead(200, { 'docker-content-digest': DIGEST }).end();
    else response.writeHead(401, { 'www-authenticate': challenge }).end();
  };
const basic = challenging('Basic realm="lab"');
const tokensFrom = (origin: string) => challenging(`Bearer realm="${origin}/token",service="lab"`);
const tokens: Handler = (_, response) => response.end('{"token":"t0ken"}');
const redirectTo =
  (origin: string): Handler =>
  ({ url }, response) =>
    response.writeHead(307, { location: origin + url }).end();

async function site({ isTrusted = true } = {}) {
  const folder = temporaryFolder();
  const [key, cert] = [join(folder, 'key'), join(folder, 'cert')];
  const subject = ['-subj', '/CN=lab', '-addext', 'subjectAltName=IP:127.0.0.1'];
  await runProcess('openssl', [
    'req',
    '-x509',
    '-newkey',
    'rsa:2048',
    '-nodes',
    ...subject,
    '-keyout',
    key,
    '-out',
    cert,
  ]);
  vi.stubEnv('XDG_STATE_HOME', join(folder, 'state'));
  vi.stubEnv('APPTAINER_DOCKER_USERNAME', 'ada');
  vi.stubEnv('APPTAINER_DOCKER_PASSWORD', 'secret');
  onTestFinished(() => void vi.unstubAllEnvs());
  const store = newStore();
  const notes: string[] = [];
  /** The ports at which a login or token has arrived over plain HTTP. */
  const exposedAt = new Set<string>();

  /** The agent's own operation, without a session around it. */
  const call = async (_: unknown, { curlConfig }: { curlConfig: string }) => {
    store.write({ config: curlConfig });
    return (await store.run(`${isTrusted ? `export CURL_CA_BUNDLE=${cert}; ` : ''}op_ask_registry "$(<config)"`))
      .stdout;
  };

  /** A server that can stop speaking TLS, at the same port. */
  async function serve(scheme: 'http' | 'https', handler: Handler) {
    const plain = createHttpServer((request, response) => {
      if (request.headers.authorization) exposedAt.add(server.host);
      server.handler(request, response);
    });
    const secure = createHttpsServer({ key: readFileSync(key), cert: readFileSync(cert) }, (...args) =>
      server.handler(...args),
    );
    const listener = createServer((socket) => (server.scheme === 'https' ? secure : plain).emit('connection', socket));
    await once(listener.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void listener.close());
    const host = `127.0.0.1:${(listener.address() as AddressInfo).port}`;
    const server = { scheme, handler, host, origin: `${scheme}://${host}` };
    return server;
  }

  async function pin({ host }: { host: string }) {
    const services = { agent: { call } as never, note: (text: string) => void notes.push(text) };
    const pinned = await pinReference(services, `docker://${host}/app:1`);
    if (pinned.refusal) throw pinned.refusal;
    return pinned;
  }
  return { serve, pin, notes, exposedAt, state: join(folder, 'state') };
}

test('a registry that has never spoken TLS gets the login, with a note', async () => {
  const { serve, pin, notes } = await site();
  const registry = await serve('http', basic);
  expect(await pin(registry)).toMatchObject({ plainHttp: true, pinned: expect.stringContaining(DIGEST) });
  expect(notes).toEqual([expect.stringMatching(/login of ada .*plain HTTP/)]);
});

test.each([true, false])(
  'one that has spoken TLS (trusted: %s) gets none until its mark is deleted',
  async (isTrusted) => {
    const { serve, pin, notes, exposedAt } = await site({ isTrusted });
    const registry = await serve('https', basic);
    expect(await pin(registry)).toMatchObject({ plainHttp: false, login: { user: 'ada' } });
    expect(notes.join()).not.toContain('HTTP');
    registry.scheme = 'http';
    const error = await pin(registry).catch((thrown) => thrown);
    expect(error).toMatchObject({ code: 'image_failed', message: expect.stringContaining('has spoken TLS before') });
    expect([...exposedAt]).toEqual([]);
    rmSync(/delete (.*)$/.exec(error.hint)[1]);
    expect((await pin(registry)).plainHttp).toBe(true);
  },
);

test('a history that cannot be read allows no plain HTTP', async () => {
  const { serve, pin, notes, exposedAt, state } = await site();
  mkdirSync(join(state, 'sortie'), { recursive: true });
  writeFileSync(join(state, 'sortie/tls-registries'), '');
  const registry = await serve('https', basic);
  await pin(registry);
  expect(notes).toEqual([expect.stringContaining('Could not record')]);
  registry.scheme = 'http';
  await expect(pin(registry)).rejects.toThrow(/no login is sent/);
  expect([...exposedAt]).toEqual([]);
});

test.each([true, false])('a TLS registry (trusted: %s) cannot have a token server without it', async (isTrusted) => {
  const { serve, pin, exposedAt } = await site({ isTrusted });
  const registry = await serve('https', tokensFrom((await serve('http', tokens)).origin));
  await expect(pin(registry)).rejects.toThrow(/asks for a login at http:/);
  expect([...exposedAt]).toEqual([]);
});

test('a token server is remembered too', async () => {
  const { serve, pin, notes, exposedAt } = await site();
  const tokenServer = await serve('https', tokens);
  expect((await pin(await serve('https', tokensFrom(tokenServer.origin)))).pinned).toContain(DIGEST);
  tokenServer.scheme = 'http';
  await expect(pin(await serve('http', tokensFrom(`http://${tokenServer.host}`)))).rejects.toThrow(/spoken TLS/);
  expect([...exposedAt]).toEqual([]);

  const neverTls = await serve('http', tokens);
  expect((await pin(await serve('http', tokensFrom(neverTls.origin)))).pinned).toContain(DIGEST);
  expect(notes.at(-1)).toContain(neverTls.host);
});

test('a redirect to plain HTTP is refused, from the registry or from its token server', async () => {
  const { serve, pin, exposedAt } = await site();
  const plain = await serve('http', basic);
  const afterLogin: Handler = (request, response) =>
    (request.headers.authorization ? redirectTo(plain.origin) : basic)(request, response);
  const tokenServer = await serve('https', redirectTo(plain.origin));
  for (const handler of [redirectTo(plain.origin), afterLogin, tokensFrom(tokenServer.origin)]) {
    await expect(pin(await serve('https', handler))).rejects.toThrow(/would travel without TLS/);
  }
  expect([...exposedAt]).toEqual([]);
});

test('a public image may lie behind a redirect', async () => {
  const { serve, pin } = await site();
  const mirror = await serve('https', (_, response) =>
    response.writeHead(200, { 'docker-content-digest': DIGEST }).end(),
  );
  expect((await pin(await serve('https', redirectTo(mirror.origin)))).pinned).toContain(DIGEST);
});
