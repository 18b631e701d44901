import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { userName } from './site.js';

/** Joins ssh to the login node's socket, by a relative name because socket paths are limited to 107 bytes. */
const proxyProgram = `process.chdir(__dirname);
const socket = require('node:net').connect('ssh.sock');
process.stdin.pipe(socket).pipe(process.stdout);
socket.on('close', () => process.stdin.destroy());
socket.on('error', () => console.error('The sandbox is not running. Start it with: sortie sandbox up'));
process.stdout.on('error', () => process.exit());
`;

/** Writes the ssh_config by which `ssh -F FILE sandbox` reaches the login node. */
export function writeSshAccess(directory: string): void {
  mkdirSync(directory, { recursive: true, mode: 0o700 });
  const proxy = join(directory, 'proxy.cjs');
  replace(proxy, proxyProgram);
  const command = [process.execPath, proxy].map((word) => `'${word.replaceAll("'", `'\\''`)}'`).join(' ');
  replace(
    join(directory, 'ssh_config'),
    hostBlock('sandbox', directory, [`ProxyCommand ${command.replaceAll('%', '%%')}`]),
  );
}

/** `route` holds the lines that say how to get there. */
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

function replace(path: string, text: string): void {
  writeFileSync(`${path}.${process.pid}`, text);
  renameSync(`${path}.${process.pid}`, path);
}
