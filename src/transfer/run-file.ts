import type { RemoteFile, WantedFile } from './listing.js';
import type { PulledPath } from './patterns.js';

/** What the files of one working copy have in common. */
export interface WorkingCopy extends PulledPath {
  /** Its whole path on the cluster. Like `path`, it ends with a slash. */
  source: string;
  /** Its task's number, or -1. */
  task: number;
  params: Record<string, string> | undefined;
  /** A file that was modified after this time is fresh. */
  freshAfter: number;
}

/** Whether the run made it, its setup made it, it was shipped, or it is one of the job's `links`. */
export type Origin = 'made' | 'products' | 'shipped' | 'links';

/** A part of a string keeps the whole one in memory, and this copy does not. */
const detached = (bytes: string) => Buffer.from(bytes, 'latin1').toString('latin1');

/** A run may have hundreds of thousands, so it stores nothing that can be worked out. A spread would lose that. */
export class RunFile implements WantedFile, PulledPath {
  readonly path: string;
  readonly type: string;
  readonly mode: number;
  readonly size: number;
  readonly stamp: string;
  readonly link: string;
  readonly changedAt: number | undefined;

  constructor(
    entry: RemoteFile,
    path: string,
    readonly copy: WorkingCopy,
    readonly origin: Origin,
  ) {
    this.path = detached(path);
    this.type = entry.type;
    this.mode = entry.mode;
    this.size = entry.size;
    this.stamp = detached(entry.stamp);
    this.link = entry.link;
    this.changedAt = entry.changedAt;
  }

  get source(): string {
    return this.copy.source + this.path.slice(this.copy.path.length);
  }

  get starts(): readonly number[] {
    return this.copy.starts;
  }

  get modified(): number {
    return Number(this.stamp.slice(this.stamp.indexOf(':') + 1));
  }

  get isFresh(): boolean {
    return this.modified > this.copy.freshAfter;
  }
}
