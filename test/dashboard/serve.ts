import { type User, until } from '../support/user.js';

/** The user's `sortie dashboard`, and requests to it that carry its token. */
export async function serve(user: User, args: string[] = []) {
  const command = user.start(['dashboard', '--no-open', ...args]);
  await until(() => command.stdout.includes('\n') || command.child.exitCode !== null, 'the URL');
  if (!command.stdout) throw new Error(command.stderr);
  const url = new URL(command.stdout.trim());
  const token = url.searchParams.get('token');
  const ask = (path: string, method = 'GET') =>
    fetch(`${url.origin}/api/${path}`, { method, headers: { Authorization: `Bearer ${token}` } });
  /** Like the page, it asks again while the cluster has not answered. */
  const api = (path: string, method = 'GET') =>
    until(async () => {
      const response = await ask(path, method);
      return response.status !== 504 && response.json();
    }, path);
  return { command, url, token, ask, api };
}
