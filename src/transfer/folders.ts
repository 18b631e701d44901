import { mkdirSync } from 'node:fs';
import { posix } from 'node:path';
import { onDisk } from './byte-paths.js';
import { lstatIfAny } from './local.js';

/** The folders below a local one. Each is looked at, and made, only once. */
export class Folders {
  readonly #obstacles = new Map<string, string | undefined>([['.', undefined]]);
  readonly #made = new Set<string>();

  constructor(readonly root: string) {}

  /** The first part of the path that exists and is no real folder. */
  obstacleTo(folder: string): string | undefined {
    if (!this.#obstacles.has(folder)) {
      const isObstacle = () => lstatIfAny(`${this.root}/${folder}`)?.isDirectory() === false;
      const above = this.obstacleTo(posix.dirname(folder));
      this.#obstacles.set(folder, above ?? (isObstacle() ? folder : undefined));
    }
    return this.#obstacles.get(folder);
  }

  make(folder: string): string {
    const path = posix.join(this.root, folder);
    if (!this.#made.has(path)) mkdirSync(onDisk(path), { recursive: true });
    this.#made.add(path);
    return path;
  }
}
