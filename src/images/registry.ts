// Asks a registry what a tag means. The login node asks, since it is the one that must reach the registry.

import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import type { Agent } from '../transport/agent.js';
import type { ImageServices } from './context.js';
import { findLogin, type Login } from './logins.js';

const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
];
const CURL_TLS_HANDSHAKE_FAILED = 35;
const PRIVATE_ADDRESS = /^(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|::1$|f[cd][0-9a-f]{2}:)/;

interface Pin {
  /** The reference by digest. Absent where the registry could not be asked: the runtime may still know a way. */
  pinned?: string;
  plainHttp?: boolean;
  login?: Login;
}

/** Finds the digest that a reference means now, and how the registry lets the user in. */
export async function pinReference(
  { agent, note }: Pick<ImageServices, 'agent' | 'note'>,
  reference: string,
  signal?: AbortSignal,
): Promise<Pin> {
  const parts = parseReference(reference);
  if (!parts) return {};
  const { host, repository, version } = parts;
  const byDigest = (digest?: string) =>
    digest?.match(/^sha\d+:[0-9a-f]+$/) ? `docker://${host}/${repository}@${digest}` : undefined;
  const address = `${host === 'docker.io' ? 'registry-1.docker.io' : host}/v2/${repository}/manifests/${version}`;
  let plainHttp = false;
  const askManifest = (...settings: Setting[]) =>
    curl(agent, signal, [
      ['url', `${plainHttp ? 'http' : 'https'}://${address}`],
      ['head'],
      ['header', `Accept: ${MANIFEST_TYPES.join(', ')}`],
      ...(plainHttp ? [['noproxy', '*'] as Setting] : []),
      ...settings,
    ]);

  let answer = await askManifest();
  if (answer.exitCode === CURL_TLS_HANDSHAKE_FAILED) {
    plainHttp = true;
    answer = await askManifest();
    // Only a registry on the site's own network may do without TLS.
    if (!PRIVATE_ADDRESS.test(answer.address)) return { pinned: byDigest(version) };
  }
  const needsLogin = answer.status === 401 || answer.exitCode !== 0;
  const login = needsLogin ? await findLogin(agent, host, repository, signal) : undefined;
  if (answer.status === 401) {
    const challenge = answer.header('www-authenticate') ?? '';
    const basic: Setting[] = login ? [['user', `${login.user}:${login.password}`]] : [];
    const tokenUrl = tokenUrlOf(challenge, repository, plainHttp);
    if (tokenUrl) {
      const { body } = await curl(agent, signal, [['url', tokenUrl], ...basic]);
      const token = /"(?:access_)?token"\s*:\s*"([^"]+)"/.exec(body)?.[1];
      if (token) answer = await askManifest(['header', `Authorization: Bearer ${token}`]);
    } else if (login) {
      answer = await askManifest(...basic);
    }
  }
  if (answer.status === 404) {
    throw new SortieError('image_failed', `${host} has no image ${repository} with the tag or digest ${version}.`, {
      hint: 'Check the name. Nothing was queued.',
    });
  }
  if (answer.status === 401 || answer.status === 403) {
    const how = login ? `with the login of ${login.user}` : 'without a login';
    throw new SortieError('image_failed', `${host} refuses ${reference} ${how}: it is private, or does not exist.`, {
      hint: `Check the name, or log in with \`docker login ${host}\` or \`podman login ${host}\`.`,
    });
  }
  const statedDigest = answer.status === 200 ? answer.header('docker-content-digest') : undefined;
  const pinned = byDigest(version) ?? byDigest(statedDigest);
  if (!pinned) note(`curl on the login node could not ask ${host} what ${version} is, so the image is fetched anew.`);
  return { pinned, plainHttp, login };
}

/** With Docker's defaults filled in. Other schemes, such as library://, are the runtime's business. */
export function parseReference(reference: string): { host: string; repository: string; version: string } | undefined {
  const [, name, tag = 'latest', digest] = /^docker:\/\/([^@]+?)(?::([\w.-]+))?(?:@(.+))?$/.exec(reference) ?? [];
  if (!name) return undefined;
  const [, stated = 'docker.io', path = name] = /^([^/]*[.:][^/]*|localhost)\/(.+)$/.exec(name) ?? [];
  const host = stated.replace(/^(index|registry-1)\.docker\.io$/, 'docker.io');
  return {
    host,
    repository: host === 'docker.io' && !path.includes('/') ? `library/${path}` : path,
    version: digest ?? tag,
  };
}

function tokenUrlOf(challenge: string, repository: string, plainHttp: boolean): string | undefined {
  const field = (name: string) => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
  const realm = field('realm');
  if (!/^bearer /i.test(challenge) || !(plainHttp ? /^https?:\/\// : /^https:\/\//).test(realm)) return undefined;
  const query = new URLSearchParams({ service: field('service'), scope: `repository:${repository}:pull` });
  return `${realm}${realm.includes('?') ? '&' : '?'}${query}`;
}

/** A line of a curl config file. */
type Setting = [name: string, value?: string];

async function curl(agent: Agent, signal: AbortSignal | undefined, settings: Setting[]) {
  const lines = settings.map(([name, value]) => (value === undefined ? name : `${name} = ${JSON.stringify(value)}`));
  const text = await agent.call(operations.askRegistry, { curlConfig: ['globoff', ...lines].join('\n') }, { signal });
  const [address = '', exitCode] = text.slice(text.lastIndexOf('\n') + 1).split(' ');
  // A proxy's answer and redirections come before the one that counts.
  const head = text.split('\r\n\r\n').findLast((block) => block.startsWith('HTTP/')) ?? '';
  return {
    address,
    exitCode: Number(exitCode),
    status: Number(head.split(' ')[1]),
    header: (name: string) => new RegExp(`^${name}: *(.*)`, 'im').exec(head)?.[1],
    body: text.slice(text.lastIndexOf('\r\n\r\n')),
  };
}
