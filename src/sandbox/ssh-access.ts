import { join } from 'node:path';
import { writeAtomically } from '../core/atomic-write.js';
import { userName } from './cluster-options.js';

/** Connects ssh to the login node's socket. It uses a relative name, because socket paths are limited to 107 bytes. */
const proxyProgram = `process.chdir(__dirname);
const socket = require('node:net').connect('ssh.sock');
process.stdin.pipe(socket).pipe(process.stdout);
socket.on('close', () => process.stdin.destroy());
socket.on('error', () => console.error('The sandbox is not running. Start it with: sortie sandbox up'));
process.stdout.on('error', () => process.exit());
`;

/** Writes the ssh_config by which `ssh -F FILE sandbox` reaches the login node. */
export function writeSshAccess(directory: string): void {
  const proxy = join(directory, 'proxy.cjs');
  writeAtomically(proxy, proxyProgram, { folderMode: 0o700 });
  const command = [process.execPath, proxy].map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
  writeAtomically(
    join(directory, 'ssh_config'),
    hostBlock('sandbox', directory, [`ProxyCommand ${command.replaceAll('%', '%%')}`]),
  );
}

/** A `Host` block of ssh_config. `route` is the lines that say how to reach the host, such as a ProxyCommand. */
export function hostBlock(alias: string, directory: string, route: string[]): string {
  const file = (name: string) => `"${join(directory, name).replace(/["\\]/g, '\\$&').replaceAll('%', '%%')}"`;
  const lines = [
    ...route,
    `User ${userName}`,
    `IdentityFile ${file('id')}`,
    'IdentitiesOnly yes',
    `UserKnownHostsFile ${file('known_hosts')}`,
  ];
  return `Host ${alias}\n${lines.map((line) => `  ${line}\n`).join('')}`;
}
