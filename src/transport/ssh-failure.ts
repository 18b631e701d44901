// ssh exits with 255 whatever went wrong, so the cause is read from its messages.

const PATTERNS = {
  /** The shared connection has as many sessions as sshd allows. */
  sessionLimit: /Session open refused/,
  /** A login needs a password, a second factor or the user's trust in a host key. */
  needsPrompt: /Permission denied( \(|, please)|Host key verification failed|Too many authentication failures/,
  hostKeyChanged: /IDENTIFICATION HAS CHANGED|has changed and you have requested strict/,
  /** sshd is turning away a burst of logins, or the connection broke while the session opened. */
  transient: /_exchange_identification|Connection (closed|reset) by|closed by remote host|Broken pipe|^$/,
  unknownHost: /Could not resolve hostname/,
  unreachable: /Connection (refused|timed out)|Operation timed out|No route to host|Network is unreachable/,
  /** A search that finds no ssh ends in EACCES if a folder on the PATH is unreadable. */
  notInstalled: /spawn ssh (ENOENT|EACCES)/,
};

type SshFailure = keyof typeof PATTERNS;

/** Several can apply: ssh tries a login of its own after the shared connection has refused a session. */
export function sshFailuresIn(stderr: string): SshFailure[] {
  const all = Object.keys(PATTERNS) as SshFailure[];
  return all.filter((failure) => PATTERNS[failure].test(stderr));
}
