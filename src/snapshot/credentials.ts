const SCANNED_BYTES = 16 * 1024;
const NAMES =
  /(^|\/)(\.env(\.[^/]+)?|[._]netrc|\.pypirc|\.pgpass|\.git-credentials|id_(rsa|dsa|ecdsa|ed25519)|\.aws\/credentials|(credentials|kaggle|client_secret[^/]*)\.json|[^/]+\.(p12|pfx|keytab))$/;
const TEMPLATES = /\.(example|sample|template|dist|defaults)$/;
const TOKENS =
  /PRIVATE KEY( BLOCK)?-----(\r?\n|\\n)|\b(AKIA[0-9A-Z]{16}\b|hf_[A-Za-z0-9]{34}\b|gh[opsu]_[A-Za-z0-9]{36}\b|github_pat_\w{60}|sk-(ant|proj)-[\w-]{40})|:_authToken=[\w-]{20}/;
const WHOLE_TOKENS = new RegExp(`(?:${TOKENS.source})[\\w-]*`, 'g');

export const hasCredentialName = (path: string): boolean => NAMES.test(path) && !TEMPLATES.test(path);

/** Replaces whatever has the form of a well-known token. */
export const withoutTokens = (text: string, replacement: string): string => text.replace(WHOLE_TOKENS, replacement);

/** Judges by the name and by the start of the content. */
export function looksLikeCredential(path: string, start: Buffer): boolean {
  return hasCredentialName(path) || TOKENS.test(start.toString('latin1', 0, SCANNED_BYTES));
}

export function credentialNote(paths: string[]): string {
  const named = paths.slice(0, 5).map((path) => JSON.stringify(path));
  const more = paths.length > named.length ? ` and ${paths.length - named.length} more` : '';
  const verb = paths.length === 1 ? 'looks like a credential and is' : 'look like credentials and are';
  return `${named.join(', ')}${more} ${verb} about to be shipped. List such files in .sortieignore, and pass secrets with --secret NAME.`;
}
