import { type User, until } from '../support/user.js';

/** The user's `sortie dashboard`, and requests to it that carry its token. */
export async function serve(user: User, args: string[] = []) {
  const command = user.start(['dashboard', '--no-open', ...args]);
  await until(() => command.stdout.includes('\n') || command.child.exitCode !== null, 'the URL');
  if (!command.stdout) throw new Error(command.stderr);
  const url = new URL(command.stdout.trim());
  const token = url.searchParams.get('token');
  const api = async (path: string, method = 'GET') =>
    (await fetch(`${url.origin}/api/${path}`, { method, headers: { Authorization: `Bearer ${token}` } })).json();
  return { command, url, token, api };
}
