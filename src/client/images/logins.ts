// The user's own registry credentials, from where docker, podman and apptainer keep them.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import type { Site } from '../site.js';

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
export async function findLogin(site: Site, host: string, repository: string, signal?: AbortSignal) {
  const { env } = process;
  for (const prefix of ['APPTAINER', 'SINGULARITY']) {
    const [user, password] = [env[`${prefix}_DOCKER_USERNAME`], env[`${prefix}_DOCKER_PASSWORD`]];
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
    const file = parse(() => readFileSync(path ?? '', 'utf8'));
    const login = fromHelper(file, host) ?? fromFile(file, host, repository);
    if (login) return login;
  }
  const texts = (await site.link.request('op_registry_logins', [], { signal })).split('\0');
  return texts
    .map((text) =>
      fromFile(
        parse(() => text),
        host,
        repository,
      ),
    )
    .find(Boolean);
}

function parse<T = LoginFile>(read: () => string): Partial<T> {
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
  const [, entry] =
    Object.entries(auths ?? {})
      .filter(([key]) => `${host}/${repository}/`.startsWith(`${scopeOf(key)}/`))
      .sort(([a], [b]) => scopeOf(b).length - scopeOf(a).length)[0] ?? [];
  const [, user = entry?.username, password = entry?.password] =
    /^([^:]*):(.*)$/s.exec(Buffer.from(entry?.auth ?? '', 'base64').toString()) ?? [];
  return user && password ? { user, password } : undefined;
}

function fromHelper({ credHelpers, credsStore }: LoginFile, host: string): Login | undefined {
  const server = host === 'docker.io' ? 'https://index.docker.io/v1/' : host;
  const helper = credHelpers?.[server] ?? credHelpers?.[host] ?? credsStore;
  if (!helper) return undefined;
  const { Username: user, Secret: password } = parse<{ Username: string; Secret: string }>(
    () =>
      spawnSync(`docker-credential-${helper}`, ['get'], { input: server, encoding: 'utf8', timeout: 60_000 }).stdout,
  );
  return user && password ? { user, password } : undefined;
}
