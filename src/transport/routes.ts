// Opens a channel to the login node by one of the routes that channel.ts lists.
import { spawn } from 'node:child_process';
import { type OpenChannel, processChannel, type Route } from './channel.js';
import { loginEnvironment } from './local.js';
import type { Preconnector } from './preconnect/index.js';
import { BOOT_COMMAND, BOOT_SCRIPT } from './program.js';
import type { Ssh } from './ssh.js';
import { bootWords, NEVER_LOG_IN, newSessionName, openRequest, type StoreAddress } from './ssh-command.js';
import { traceProcess } from './tracing.js';

// These processes are detached, so that Ctrl-C reaches sortie alone, and never the shared connection or its proxy.

export function openLocalChannel(): OpenChannel {
  const name = newSessionName();
  const bash = spawn('bash', ['--norc', '-p', '-c', BOOT_SCRIPT], { detached: true, env: loginEnvironment() });
  traceProcess('bash', bash, { purpose: 'session', session: name });
  return { channel: processChannel(bash), name, route: 'local' };
}

export async function openSshChannel(
  ssh: Ssh,
  { store, preferredRoute, preconnector }: { store: StoreAddress; preferredRoute?: Route; preconnector?: Preconnector },
): Promise<OpenChannel> {
  const name = newSessionName();
  if (preferredRoute === 'peer') {
    const { connectToPeer } = await import('./peers.js');
    const channel = await connectToPeer(ssh.peerSocketPrefix);
    if (channel) return { channel, name, route: 'peer' };
  }

  await ssh.chooseConnection();
  const wasShared = ssh.isShared;
  // Without a shared connection, only a new login can tell whether it still needs a prompt.
  if (!wasShared) ssh.loginNeedsPrompt = false;

  const args = [...ssh.args(['-T']), BOOT_COMMAND];
  const { started, earlyRequests } = preconnector?.take({ socket: ssh.ownSocket, args, store }) ?? {};
  if (started) return { channel: started.channel, name: started.name, route: 'preconnect', wasShared, earlyRequests };

  const route = ssh.loginNeedsPrompt && preferredRoute !== 'login' ? 'shared' : 'login';
  const restriction = route === 'shared' ? NEVER_LOG_IN : [];
  const child = spawn('ssh', [...restriction, ...args, ...bootWords(name, [openRequest(store)])], { detached: true });
  traceProcess('ssh', child, { purpose: 'session', session: name });
  return { channel: processChannel(child), name, route, wasShared, earlyRequests };
}
