import { type ChildProcess, type SpawnOptions, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, lstatSync, mkdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { SortieError } from '../errors.js';
import type { SshConfig } from '../spec/types.js';

/** The system's `ssh`, aimed at one login node through a shared connection. */
export class Ssh {
  readonly #config: SshConfig;
  #socket: string;
  /** The user's own ssh config has a live shared connection, so sortie's settings for one stay out of the way. */
  #borrowed = false;

  constructor(config: SshConfig) {
    this.#config = config;
    const name = createHash('sha256').update(JSON.stringify(config)).digest('hex').slice(0, 16);
    this.#socket = join(socketFolder(), name);
  }

  /** Whether sortie's own shared connection looks alive. Costs no process. */
  get hasSocket(): boolean {
    return existsSync(this.#socket);
  }

  /** Where sortie's own shared connection is or will be, unless the user's is used. */
  get ownSocket(): string | undefined {
    return this.#borrowed ? undefined : this.#socket;
  }

  /** Whether a session would go through a connection that is already open, sortie's or the user's. */
  get isShared(): boolean {
    return this.#borrowed || this.hasSocket;
  }

  /** A new login is known to need the user. All processes share this, so that sshd need not refuse each of them. */
  get needsUser(): boolean {
    return existsSync(`${this.#socket}.asks`);
  }

  set needsUser(needs: boolean) {
    if (needs) writeFileSync(`${this.#socket}.asks`, '');
    else rmSync(`${this.#socket}.asks`, { force: true });
  }

  /** The start of the paths at which processes offer their sessions to each other. */
  get neighbourhood(): string {
    return `${this.#socket}.via.`;
  }

  /** Decides between the user's shared connection and sortie's own. */
  async chooseConnection(): Promise<void> {
    // The system removes the folder at logout, and a follower may outlive that.
    if (!existsSync(dirname(this.#socket))) this.#socket = join(socketFolder(), basename(this.#socket));
    this.#borrowed = !this.hasSocket && (await succeeds(['-O', 'check', ...this.#target()]));
  }

  /** The arguments that reach the login node, ending with its name. `options` come first and so win. */
  args(options: readonly string[] = []): string[] {
    const sharing = [`ControlPath="${this.#socket}"`, 'ControlMaster=auto', 'ControlPersist=4h'];
    const settings = [
      ...(this.#borrowed ? [] : sharing),
      'BatchMode=yes',
      'ConnectTimeout=15',
      'ServerAliveInterval=4',
      'ServerAliveCountMax=3',
      // Whatever the user's config attaches to an interactive login has no place here.
      'RemoteCommand=none',
      'ClearAllForwardings=yes',
      'PermitLocalCommand=no',
    ];
    return [...options, ...settings.flatMap((setting) => ['-o', setting]), ...this.#target()];
  }

  spawn(options: readonly string[], command: readonly string[], how: SpawnOptions): ChildProcess {
    return spawn('ssh', [...this.args(options), ...command], how);
  }

  /** Opens the shared connection, letting ssh ask its questions on the terminal. */
  async login(): Promise<boolean> {
    this.#borrowed = false;
    // A connection that cost a password is given a minute to come back from silence.
    const options = ['-T', '-o', 'BatchMode=no', '-o', 'ServerAliveCountMax=15'];
    const isIn = (await exitCode(this.spawn(options, ['true'], { stdio: ['ignore', 'ignore', 'inherit'] }))) === 0;
    this.needsUser = isIn;
    return isIn;
  }

  async isConnected(): Promise<boolean> {
    await this.chooseConnection();
    return this.#borrowed || (this.hasSocket && succeeds(this.args(['-O', 'check'])));
  }

  /** Closes sortie's own shared connection, never the user's. */
  async logout(): Promise<boolean> {
    this.#borrowed = false;
    return this.hasSocket && succeeds(this.args(['-O', 'exit']));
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
      ...(hostKey ? this.#pin(hostKey) : []),
      '--',
      host,
    ];
  }

  #pin(hostKey: string): string[] {
    const file = `${this.#socket}.key`;
    if (!existsSync(file)) {
      writeFileSync(`${file}.${process.pid}`, `sortie-pinned ${hostKey}\n`);
      renameSync(`${file}.${process.pid}`, file);
    }
    return [
      'HostKeyAlias=sortie-pinned',
      `UserKnownHostsFile="${file}"`,
      'GlobalKnownHostsFile=/dev/null',
      'StrictHostKeyChecking=yes',
      'UpdateHostKeys=no',
      'CheckHostIP=no',
    ].flatMap((setting) => ['-o', setting]);
  }
}

/** A socket's path must stay under 104 bytes, of which ssh takes 17 while it binds. */
function socketFolder(): string {
  const uid = process.getuid?.() ?? 0;
  const preferred = join(process.env.XDG_RUNTIME_DIR ?? '', 'sortie');
  const usable = /^\/[^%"$]{1,66}$/.test(preferred) && existsSync(process.env.XDG_RUNTIME_DIR ?? '');
  const folder = usable ? preferred : `/tmp/sortie-ssh-${uid}`;
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const found = lstatSync(folder);
  if (found.isDirectory() && found.uid === uid && (found.mode & 0o022) === 0) return folder;
  throw new SortieError('connection_failed', `${folder} is not private to you, so it cannot hold SSH sockets.`, {
    hint: 'Remove it, or set XDG_RUNTIME_DIR to a folder of your own.',
  });
}

const succeeds = async (args: string[]): Promise<boolean> =>
  (await exitCode(spawn('ssh', args, { stdio: 'ignore' }))) === 0;

export function exitCode(child: ChildProcess): Promise<number> {
  return new Promise((resolve) => child.on('error', () => resolve(255)).on('exit', (code) => resolve(code ?? 255)));
}
