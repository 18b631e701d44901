// HTTP requests to a registry or its token server. The login node makes them, since it must reach the registry anyway.
import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import type { ImageServices } from './context.js';
import { hasSpokenTls, rememberTls, tlsMarkOf } from './tls-history.js';

const MOST_REDIRECTS = 10;

/** curl's exit codes. Before 7.62, a certificate for another name was 51. */
export const HANDSHAKE_FAILED = 35;
export const UNTRUSTED_CERTIFICATE = [51, 60];

/** A line of a curl config file. */
export type Setting = [name: string, value?: string];

export interface Answer {
  /** Where the redirects have led. */
  url: URL;
  /** The IP address of the server that was asked first. */
  address: string;
  /** curl's. */
  exitCode: number;
  /** 0 if there was no answer. */
  status: number;
  header(name: string): string | undefined;
  body: string;
}

export interface Requester extends Pick<ImageServices, 'agent' | 'note'> {
  signal?: AbortSignal;
}

export const isPlainHttp = (url: URL): boolean => url.protocol === 'http:';

/**
 * `credentials` go only to the server that is asked first. An old curl would pass them on, so it follows no redirect.
 * The container runtimes pass them on too, and would take the same way. So a redirect that loses TLS is refused.
 */
export async function request(
  requester: Requester,
  first: URL,
  settings: Setting[] = [],
  credentials: Setting[] = [],
): Promise<Answer> {
  let answer = await requestOnce(requester, first, [...settings, ...credentials]);
  const { address } = answer;
  for (let redirects = 0; redirects < MOST_REDIRECTS; redirects++) {
    const next = redirectOf(answer);
    if (!next) break;
    const losesTls = isPlainHttp(next) && (!isPlainHttp(answer.url) || hasSpokenTls(next));
    if (losesTls && credentials.length > 0) throw plainHttpError(`${answer.url.host} redirects to ${next.origin}`);
    answer = await requestOnce(
      requester,
      next,
      next.origin === first.origin ? [...settings, ...credentials] : settings,
    );
  }
  return { ...answer, address };
}

/** `what` names the step that leads to plain HTTP. */
export const plainHttpError = (what: string): SortieError =>
  new SortieError('image_failed', `${what}. Your login would travel without TLS, so it was not sent there.`, {
    hint: "Nothing was queued. Ask the registry's administrators to use https there.",
  });

export const lostTlsError = (url: URL): SortieError =>
  new SortieError('image_failed', `${url.host} has spoken TLS before and does not now, so no login is sent to it.`, {
    hint: `Nothing was queued. Try again later. If it has changed to plain HTTP on purpose, delete ${tlsMarkOf(url)}`,
  });

function redirectOf({ status, header, url }: Answer): URL | undefined {
  const location = header('location');
  if (status < 300 || status >= 400 || !location || !URL.canParse(location, url.href)) return undefined;
  const next = new URL(location, url);
  return /^https?:$/.test(next.protocol) ? next : undefined;
}

async function requestOnce({ agent, note, signal }: Requester, url: URL, settings: Setting[]): Promise<Answer> {
  // A proxy would hide the server's address, and could read what is sent.
  const route: Setting[] = isPlainHttp(url) ? [['noproxy', '*']] : [];
  const all: Setting[] = [['globoff'], ['url', url.href], ...route, ...settings];
  const lines = all.map(([name, value]) => (value === undefined ? name : `${name} = ${JSON.stringify(value)}`));
  const text = await agent.call(operations.askRegistry, { curlConfig: lines.join('\n') }, { signal });
  const [address = '', code] = text.slice(text.lastIndexOf('\n') + 1).split(' ');
  const exitCode = Number(code);
  if (!isPlainHttp(url) && [0, ...UNTRUSTED_CERTIFICATE].includes(exitCode)) rememberTls(url, note);
  // A proxy's answer comes before the one that counts.
  const head = text.split('\r\n\r\n').findLast((block) => block.startsWith('HTTP/')) ?? '';
  return {
    url,
    address,
    exitCode,
    status: exitCode === 0 ? Number(head.split(' ')[1]) : 0,
    header: (name) => new RegExp(`^${name}: *(.*)`, 'im').exec(head)?.[1],
    body: text.slice(text.lastIndexOf('\r\n\r\n')),
  };
}
