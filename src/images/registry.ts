// Asks a registry what a tag means, and decides whether the user's login may go to it.

import { SortieError } from '../core/errors.js';
import type { ImageServices } from './context.js';
import { findLogin, type Login } from './logins.js';
import {
  type Answer,
  HANDSHAKE_FAILED,
  isPlainHttp,
  lostTlsError,
  plainHttpError,
  type Requester,
  request,
  type Setting,
  UNTRUSTED_CERTIFICATE,
} from './registry-requests.js';
import { hasSpokenTls } from './tls-history.js';

const MANIFEST_TYPES = [
  'application/vnd.oci.image.index.v1+json',
  'application/vnd.docker.distribution.manifest.list.v2+json',
  'application/vnd.oci.image.manifest.v1+json',
  'application/vnd.docker.distribution.manifest.v2+json',
];
const MANIFEST_SETTINGS: Setting[] = [['head'], ['header', `Accept: ${MANIFEST_TYPES.join(', ')}`]];
const PRIVATE_ADDRESS = /^(127\.|10\.|192\.168\.|172\.(1[6-9]|2\d|3[01])\.|::1$|f[cd][0-9a-f]{2}:)/;
const LOCAL_NAME = /(^|\.)local(host)?$/;

interface Pin {
  /** The reference by digest. Absent where the registry could not be asked: the runtime may still know a way. */
  pinned?: string;
  plainHttp?: boolean;
  login?: Login;
  /** Why the image must not be pulled. The runtime would look for a login by itself. */
  refusal?: SortieError;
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
  if (!URL.canParse(`https://${address}`)) {
    throw new SortieError('image_failed', `${host} is not a host name.`, { hint: 'Check the name of the image.' });
  }

  const requester = { agent, note, signal };
  const { url, first, refusal } = await reachRegistry(requester, address);
  if (refusal) return { pinned: byDigest(version), refusal };
  const plainHttp = isPlainHttp(url);
  // Only a registry on the site's own network may do without TLS.
  if (plainHttp && !PRIVATE_ADDRESS.test(first.address)) return { pinned: byDigest(version) };

  const needsLogin = first.status === 401 || (first.exitCode !== 0 && !plainHttp);
  const login = needsLogin ? await findLogin(agent, host, repository, signal) : undefined;
  if (plainHttp) {
    const whose = login ? `the login of ${login.user}` : 'any login that the container runtime has for it';
    note(`${host} does not speak TLS, so the image and ${whose} travel unencrypted, over plain HTTP.`);
  }
  if (login && UNTRUSTED_CERTIFICATE.includes(first.exitCode)) {
    // The runtime may trust what curl does not, and then gets the login. This request carries none.
    const unverified = await request(requester, url, [...MANIFEST_SETTINGS, ['insecure']]);
    if (unverified.status === 401) checkKeepsTls(url, unverified, tokenUrlOf(unverified, repository));
  }
  const answer = first.status === 401 ? await logIn(requester, { url, repository, login }, first) : first;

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

/** Asks for the manifest without a login: over TLS, or else over plain HTTP if the registry has never spoken TLS. */
async function reachRegistry(
  requester: Requester,
  address: string,
): Promise<{ url: URL; first: Answer; refusal?: SortieError }> {
  const ask = async (url: URL) => ({ url, first: await request(requester, url, MANIFEST_SETTINGS) });
  const secure = await ask(new URL(`https://${address}`));
  const { url, first } = secure;
  // A failure after a redirect is another server's.
  if (first.exitCode === 0 || first.url.href !== url.href) return secure;
  const refused = { ...secure, refusal: lostTlsError(url) };
  const plainUrl = new URL(`http://${address}`);
  if (first.exitCode === HANDSHAKE_FAILED) return hasSpokenTls(url) ? refused : ask(plainUrl);

  // With such a name, Apptainer itself changes to plain HTTP after any failure.
  if (!PRIVATE_ADDRESS.test(url.hostname) && !LOCAL_NAME.test(url.hostname)) return secure;
  const plain = await ask(plainUrl);
  if (!isPlainHttp(plain.first.url) || ![200, 401].includes(plain.first.status)) return secure;
  return hasSpokenTls(url) ? refused : plain;
}

/** Meets the challenge, and asks for the manifest again. */
async function logIn(
  requester: Requester,
  { url, repository, login }: { url: URL; repository: string; login: Login | undefined },
  challenge: Answer,
): Promise<Answer> {
  const basic: Setting[] = login ? [['user', `${login.user}:${login.password}`]] : [];
  const tokenUrl = tokenUrlOf(challenge, repository);
  checkKeepsTls(url, challenge, tokenUrl);
  if (!tokenUrl) return login ? request(requester, url, MANIFEST_SETTINGS, basic) : challenge;

  if (login && isPlainHttp(tokenUrl) && tokenUrl.host !== url.host) {
    const { address } = await request(requester, tokenUrl);
    if (!PRIVATE_ADDRESS.test(address)) {
      throw plainHttpError(`${url.host} gets its tokens from ${tokenUrl.origin}, which answers at no private address`);
    }
    requester.note(`The login also goes to its token server ${tokenUrl.host}, over plain HTTP.`);
  }
  const { body } = await request(requester, tokenUrl, [], basic);
  const token = /"(?:access_)?token"\s*:\s*"([^"]+)"/.exec(body)?.[1];
  if (!token) return challenge;
  return request(requester, url, MANIFEST_SETTINGS, [['header', `Authorization: Bearer ${token}`]]);
}

/** Refuses a challenge that would lead a login to plain HTTP, from a server or to one that has spoken TLS. */
function checkKeepsTls(registry: URL, challenge: Answer, tokenUrl: URL | undefined): void {
  for (const url of [challenge.url, tokenUrl]) {
    if (!url || !isPlainHttp(url)) continue;
    if (!isPlainHttp(registry)) throw plainHttpError(`${registry.host} asks for a login at ${url.origin}`);
    if (hasSpokenTls(url)) throw lostTlsError(url);
  }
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

function tokenUrlOf({ header }: Answer, repository: string): URL | undefined {
  const challenge = header('www-authenticate') ?? '';
  const field = (name: string) => new RegExp(`\\b${name}="([^"]*)"`, 'i').exec(challenge)?.[1] ?? '';
  const realm = field('realm');
  if (!/^bearer /i.test(challenge) || !/^https?:\/\//i.test(realm) || !URL.canParse(realm)) return undefined;
  const url = new URL(realm);
  url.searchParams.append('service', field('service'));
  url.searchParams.append('scope', `repository:${repository}:pull`);
  return url;
}
