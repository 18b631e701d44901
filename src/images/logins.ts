// The user's own registry credentials, from where docker, podman and apptainer keep them.

import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';

export interface Login {
  user: string;
  password: string;
}

interface LoginFile {
  auths?: Record<string, { auth?: string; username?: string; password?: string }>;
  credHelpers?: Record<string, string>;
  credsStore?: string;
}

/** Those of this machine come before those of the cluster. */
export async function findLogin(
  agent: Agent,
  host: string,
  repository: string,
  signal?: AbortSignal,
): Promise<Login | undefined> {
  const { env } = process;
  for (const prefix of ['APPTAINER', 'SINGULARITY']) {
    const user = env[`${prefix}_DOCKER_USERNAME`];
    const password = env[`${prefix}_DOCKER_PASSWORD`];
    if (user && password) return { user, password };
  }
  const paths = [
    env.REGISTRY_AUTH_FILE,
    env.XDG_RUNTIME_DIR && join(env.XDG_RUNTIME_DIR, 'containers/auth.json'),
    join(env.XDG_CONFIG_HOME ?? join(homedir(), '.config'), 'containers/auth.json'),
    join(env.DOCKER_CONFIG ?? join(homedir(), '.docker'), 'config.json'),
    join(homedir(), '.apptainer/docker-config.json'),
  ];
  for (const path of paths) {
    const file = parseOrEmpty(() => readFileSync(path ?? '', 'utf8'));
    const login = fromHelper(file, host) ?? fromFile(file, host, repository);
    if (login) return login;
  }
  for (const text of await agent.call(operations.registryLogins, {}, { signal })) {
    const file = parseOrEmpty(() => text);
    const login = fromFile(file, host, repository);
    if (login) return login;
  }
  return undefined;
}

/** What is missing or is not JSON holds no login. */
function parseOrEmpty<T = LoginFile>(read: () => string): Partial<T> {
  try {
    return JSON.parse(read()) ?? {};
  } catch {
    return {};
  }
}

/** An entry may be for a part of a registry, and the most exact one counts. */
function fromFile({ auths }: LoginFile, host: string, repository: string): Login | undefined {
  const scopeOf = (key: string) =>
    key.replace(/^https?:\/\/|\/(v[12]\/?)?$/g, '').replace(/^(index|registry-1)\.docker\.io/, 'docker.io');
  const [mostExact] = Object.entries(auths ?? {})
    .filter(([key]) => `${host}/${repository}/`.startsWith(`${scopeOf(key)}/`))
    .sort(([a], [b]) => scopeOf(b).length - scopeOf(a).length);
  const entry = mostExact?.[1];
  const userAndPassword = Buffer.from(entry?.auth ?? '', 'base64').toString();
  const [, user = entry?.username, password = entry?.password] = /^([^:]*):(.*)$/s.exec(userAndPassword) ?? [];
  return user && password ? { user, password } : undefined;
}

function fromHelper({ credHelpers, credsStore }: LoginFile, host: string): Login | undefined {
  const server = host === 'docker.io' ? 'https://index.docker.io/v1/' : host;
  const helper = credHelpers?.[server] ?? credHelpers?.[host] ?? credsStore;
  if (!helper) return undefined;
  const askHelper = () =>
    spawnSync(`docker-credential-${helper}`, ['get'], { input: server, encoding: 'utf8', timeout: 60_000 }).stdout;
  const { Username: user, Secret: password } = parseOrEmpty<{ Username: string; Secret: string }>(askHelper);
  return user && password ? { user, password } : undefined;
}
