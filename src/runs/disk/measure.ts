// Adds up the size records of the cluster as they arrive, so memory does not grow with the number of files.
// Each record ends in NUL:
//   #./FOLDER                  the next records are of this folder of the store
//   BLOCKS                     a file or folder, with its size in blocks of 512 bytes
//   BLOCKS LINKS DEVICE:INODE  a file that has several hard links
//   !                          something cannot be read
//   =./RUN/PATH                the next record is of this file of a run
//   ?TEXT                      a note for the user
import { text } from 'node:stream/consumers';
import { allowManyListeners, LONGEST_TIMEOUT_MS, throwIfAborted } from '../../core/abort.js';
import type { ArgumentsOf, Operation } from '../../protocol/operation.js';
import { runFolder } from '../../protocol/store.js';
import type { DiskSize } from '../../state/types.js';
import type { Agent } from '../../transport/agent.js';
import { type RemoteCommand, startCommand } from '../../transport/command.js';
import type { MeasureOptions } from '../types.js';

const BLOCK_BYTES = 512;
const EXAMPLES_PER_RUN = 10;

export interface MeasureServices {
  agent: Agent;
  note(text: string): void;
}

export interface Method extends Omit<MeasureOptions, 'timeout'> {
  seconds: number;
  /** A file with several hard links takes its space at the first link, and frees it at the last. */
  countAt: 'first link' | 'last link';
}

interface FolderSize extends DiskSize {
  /** Unlike `files`, this counts every hard link. */
  names: number;
  examples: string[];
}

export class Measurement {
  /** By path in the store. */
  readonly folders = new Map<string, FolderSize>();
  readonly total = { bytes: 0, files: 0 };
  readonly notes: string[] = [];
  /** The time ran out, or the cluster reported an error. Folders may then be missing. */
  #isCutShort = false;
  readonly #countAt: Method['countAt'];
  /** By inode: how many of its links have been seen, until that is all of them. */
  readonly #linksSeen = new Map<string, number>();
  #current: FolderSize = emptySize();

  constructor(countAt: Method['countAt']) {
    this.#countAt = countAt;
  }

  add(record: string): void {
    if (record.startsWith('#')) {
      this.#enter(record.slice('#./'.length));
    } else if (record.startsWith('=')) {
      const path = record.slice('=./'.length);
      this.#enter(runFolder(path.slice(0, path.indexOf('/'))));
      if (this.#current.examples.length < EXAMPLES_PER_RUN) this.#current.examples.push(path);
    } else if (record.startsWith('?')) {
      this.notes.push(record.slice(1));
    } else if (record === '!') {
      this.#current.partial = true;
    } else {
      const [blocks, links, inode] = record.split(' ');
      this.#current.names++;
      if (inode && !this.#countsNow(inode, Number(links))) return;
      for (const size of [this.#current, this.total]) {
        size.bytes += Number(blocks) * BLOCK_BYTES;
        size.files++;
      }
    }
  }

  cutShort(which: 'last folder' | 'any folder'): void {
    this.#isCutShort = true;
    for (const size of which === 'any folder' ? this.folders.values() : [this.#current]) size.partial = true;
  }

  sizeOf(folders: readonly string[]): DiskSize {
    const found = folders.flatMap((folder) => this.folders.get(folder) ?? []);
    return sumSizes(found, this.#isCutShort && found.length < folders.length);
  }

  #enter(folder: string): void {
    this.#current = this.folders.get(folder) ?? emptySize();
    this.folders.set(folder, this.#current);
  }

  #countsNow(inode: string, links: number): boolean {
    const seen = (this.#linksSeen.get(inode) ?? 0) + 1;
    if (seen >= links) this.#linksSeen.delete(inode);
    else this.#linksSeen.set(inode, seen);
    return this.#countAt === 'first link' ? seen === 1 : seen >= links;
  }
}

const emptySize = (): FolderSize => ({ bytes: 0, files: 0, names: 0, examples: [] });

export function sumSizes(sizes: readonly DiskSize[], isPartial = false): DiskSize {
  return {
    bytes: sizes.reduce((sum, { bytes }) => sum + bytes, 0),
    files: sizes.reduce((sum, { files }) => sum + files, 0),
    ...((isPartial || sizes.some(({ partial }) => partial)) && { partial: true }),
  };
}

/** Runs an operation that prints size records. When the time is up, it stops that and gives what it has. */
export function measure<O extends Operation>(
  { agent, note }: MeasureServices,
  operation: O,
  args: ArgumentsOf<O>,
  method: Method,
): Promise<Measurement> {
  const { signal, seconds } = method;
  const timeLimit = AbortSignal.timeout(Math.min(seconds * 1000, LONGEST_TIMEOUT_MS));
  allowManyListeners(signal);
  return agent.withReconnect(
    async (session) => {
      const command = startCommand(session, operation, args);
      command.stdin.end();
      let wasStopped = false;
      const stop = () => {
        wasStopped = true;
        command.stop();
      };
      const stoppers = signal ? [signal, timeLimit] : [timeLimit];
      for (const each of stoppers) each.addEventListener('abort', stop);
      if (stoppers.some(({ aborted }) => aborted)) stop();
      try {
        const [measurement, errors] = await Promise.all([
          readRecords(command, method),
          text(command.stderr),
          command.exitCode,
        ]);
        throwIfAborted(signal);
        for (const each of measurement.notes) note(each);
        // A live job, or another `rm`, may delete a file at any moment.
        const complaint = errors.split('\n').find((line) => line && !/No such file|Stale file/.test(line));
        if (complaint) {
          measurement.cutShort('any folder');
          note(`Not everything could be counted: ${complaint}`);
        } else if (wasStopped) {
          // What a folder frees may depend on those after it.
          measurement.cutShort(method.countAt === 'last link' ? 'any folder' : 'last folder');
          note(`The count was stopped after ${seconds} s, so it is too low. Allow more time with --timeout.`);
        }
        return measurement;
      } finally {
        for (const each of stoppers) each.removeEventListener('abort', stop);
      }
    },
    { signal },
  );
}

async function readRecords({ stdout }: RemoteCommand, { countAt, onProgress }: Method): Promise<Measurement> {
  const measurement = new Measurement(countAt);
  let unfinished = '';
  for await (const chunk of stdout.setEncoding('utf8')) {
    const records = `${unfinished}${chunk}`.split('\0');
    unfinished = records.pop() ?? '';
    for (const record of records) measurement.add(record);
    onProgress?.({ ...measurement.total });
  }
  return measurement;
}
