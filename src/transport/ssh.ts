import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { createHash, randomUUID } from 'node:crypto';
import { existsSync, rmSync, writeFileSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { writeAtomically } from '../core/atomic-write.js';
import type { SshConfig } from '../spec/types.js';
import { socketFolder } from './socket-folder.js';
import { traceProcess } from './tracing.js';

const SSH_FAILED = 255;

/** The system's `ssh`, set up to reach one login node through a shared connection (a ControlMaster). */
export class Ssh {
  readonly #config: SshConfig;
  #socket: string;
  /** The user's own ssh config has a live shared connection, so sortie does not set up its own. */
  #usesUsersConnection = false;
  /** Set for a connection of this process's own, which ends soon after its last session. */
  readonly #isSeparate: boolean;

  constructor(config: SshConfig, { separate = false } = {}) {
    this.#config = config;
    this.#isSeparate = separate;
    const name = createHash('sha256')
      .update(JSON.stringify(separate ? randomUUID() : config))
      .digest('hex')
      .slice(0, 16);
    this.#socket = join(socketFolder(), name);
  }

  /** Whether sortie's own shared connection seems to be open. Unlike `isConnected`, this starts no process. */
  get hasSocket(): boolean {
    return existsSync(this.#socket);
  }

  /** Where sortie's own shared connection is or will be, unless the user's is used. */
  get ownSocket(): string | undefined {
    return this.#usesUsersConnection ? undefined : this.#socket;
  }

  /** Whether a session would go through a connection that is already open, sortie's or the user's. */
  get isShared(): boolean {
    return this.#usesUsersConnection || this.hasSocket;
  }

  /** Whether a new login is known to need a prompt. It is kept in a file, so that sshd need not refuse every process. */
  get loginNeedsPrompt(): boolean {
    return existsSync(`${this.#socket}.asks`);
  }

  set loginNeedsPrompt(needs: boolean) {
    if (needs) writeFileSync(`${this.#socket}.asks`, '');
    else rmSync(`${this.#socket}.asks`, { force: true });
  }

  /** The start of the socket paths at which processes offer their sessions to each other. See peers.ts. */
  get peerSocketPrefix(): string {
    return `${this.#socket}.via.`;
  }

  /** Decides between the user's shared connection and sortie's own. */
  async chooseConnection(): Promise<void> {
    // The system removes the folder at logout, and a process that follows a log may outlive that.
    if (!existsSync(dirname(this.#socket))) this.#socket = join(socketFolder(), basename(this.#socket));
    this.#usesUsersConnection =
      !this.#isSeparate && !this.hasSocket && (await control('check', ['-O', 'check', ...this.#target()]));
  }

  /** The arguments that reach the login node, ending with its name. `options` come first, so they override the rest. */
  args(options: readonly string[] = []): string[] {
    const sharing = [
      `ControlPath="${this.#socket}"`,
      'ControlMaster=auto',
      `ControlPersist=${this.#isSeparate ? '5s' : '4h'}`,
    ];
    const settings = [
      ...(this.#usesUsersConnection ? [] : sharing),
      'BatchMode=yes',
      'ConnectTimeout=15',
      'ServerAliveInterval=4',
      'ServerAliveCountMax=3',
      // Whatever the user's config attaches to an interactive login has no place here.
      'RemoteCommand=none',
      'ClearAllForwardings=yes',
      'PermitLocalCommand=no',
      // Before OpenSSH 8.7, the next three are unknown.
      'IgnoreUnknown=*',
      'SessionType=default',
      'StdinNull=no',
      'ForkAfterAuthentication=no',
    ];
    return [...options, ...asOptions(settings), ...this.#target()];
  }

  /** Starts an ssh that uses the user's terminal, for a login's prompts or for a shell. */
  spawn(options: readonly string[], command: readonly string[], how: SpawnOptions): ChildProcess {
    const child = spawn('ssh', [...this.args(options), ...command], how);
    traceProcess('ssh', child, { purpose: 'terminal' });
    return child;
  }

  /** Opens the shared connection, letting ssh ask its questions on the terminal. */
  async login(): Promise<boolean> {
    this.#usesUsersConnection = false;
    // A connection that needed a password is costly to replace, so it may be silent for a minute.
    const options = ['-T', '-o', 'BatchMode=no', '-o', 'ServerAliveCountMax=15'];
    const child = this.spawn(options, ['true'], { stdio: ['ignore', 'ignore', 'inherit'] });
    const isLoggedIn = (await exitCode(child)) === 0;
    this.loginNeedsPrompt = isLoggedIn;
    return isLoggedIn;
  }

  async isConnected(): Promise<boolean> {
    await this.chooseConnection();
    return this.#usesUsersConnection || (this.hasSocket && control('check', this.args(['-O', 'check'])));
  }

  /** Closes sortie's own shared connection, never the user's. */
  async logout(): Promise<boolean> {
    this.#usesUsersConnection = false;
    return this.hasSocket && control('logout', this.args(['-O', 'exit']));
  }

  /** Deletes what this machine keeps for the connection, which may be in /tmp. Call it after `logout`. */
  async removeFiles(): Promise<void> {
    // ssh answers before it has removed its socket.
    for (const suffix of ['', '.asks', '.key']) rmSync(this.#socket + suffix, { force: true });
    // It fails while another cluster's connection is open.
    await rmdir(dirname(this.#socket)).catch(() => {});
  }

  #target(): string[] {
    const { host, user, port, identityFile, hostKey, proxyJump, proxyCommand, configFile } = this.#config;
    const flag = (name: string, value: string | number | undefined) => (value === undefined ? [] : [name, `${value}`]);
    return [
      ...flag('-F', configFile),
      ...flag('-l', user),
      ...flag('-p', port),
      ...flag('-i', identityFile),
      ...flag('-o', proxyJump && `ProxyJump=${proxyJump}`),
      ...flag('-o', proxyCommand && `ProxyCommand=${proxyCommand}`),
      ...(hostKey ? this.#pinHostKey(hostKey) : []),
      '--',
      host,
    ];
  }

  /** Options with which ssh accepts this host key and no other. */
  #pinHostKey(hostKey: string): string[] {
    const file = `${this.#socket}.key`;
    if (!existsSync(file)) writeAtomically(file, `sortie-pinned ${hostKey}\n`, { folderMode: 0o700 });
    return asOptions([
      'HostKeyAlias=sortie-pinned',
      `UserKnownHostsFile="${file}"`,
      'GlobalKnownHostsFile=/dev/null',
      'StrictHostKeyChecking=yes',
      'UpdateHostKeys=no',
      'CheckHostIP=no',
    ]);
  }
}

/** Sends a command such as `-O check` to a shared connection. Resolves to whether that succeeded. */
async function control(purpose: 'check' | 'logout', args: string[]): Promise<boolean> {
  const child = spawn('ssh', args, { stdio: 'ignore' });
  traceProcess('ssh', child, { purpose });
  return (await exitCode(child)) === 0;
}

const asOptions = (settings: string[]) => settings.flatMap((setting) => ['-o', setting]);

/** A process that cannot start, or is killed, counts as ssh's own failure. */
export function exitCode(child: ChildProcess): Promise<number> {
  return new Promise((resolve) => {
    child.on('error', () => resolve(SSH_FAILED));
    child.on('exit', (code) => resolve(code ?? SSH_FAILED));
  });
}
