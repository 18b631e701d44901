// The cluster's images, as remote/agent/images.sh keeps them.
import { randomBytes } from 'node:crypto';
import { createReadStream } from 'node:fs';
import { stat } from 'node:fs/promises';
import { throwIfAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import { digest } from '../../plan/ids.js';
import { assignments } from '../../plan/roles.js';
import { startCommand } from '../../transport/command.js';
import type { Session } from '../../transport/session.js';
import type { TransferOptions } from '../api.js';
import type { Site } from '../site.js';
import type { Login } from './logins.js';
import { lastLines } from './output.js';
import type { PlacedImage } from './place.js';

export interface Target {
  site: Site;
  runtime: string;
  /** As `uname -m` says it. */
  machine: string;
  options: TransferOptions;
}

interface Source {
  kind: 'registry' | 'archive' | 'sif';
  path: string;
  /** The path is on this machine. */
  upload?: boolean;
  plainHttp?: boolean;
  login?: Login;
}

export class Shelf {
  /** Keeps `rm` off the image between now and the submission. A run ends it by listing it among its uses. */
  readonly #lease = `image.${randomBytes(8).toString('hex')}`;
  #leasedIn: Session | undefined;

  constructor(readonly target: Target) {}

  async find(content: string): Promise<PlacedImage | undefined> {
    const { site, runtime, options } = this.target;
    const key = this.#keyOf(content);
    const path = (await site.link.request('op_hold_image', [this.#lease, key], options)).trim();
    const session = await site.link.session();
    if (session !== this.#leasedIn) session.post('op_end_lease', [this.#lease]);
    this.#leasedIn = session;
    return path ? { path, identity: key, uses: [`images/${key}`, `staging/${this.#lease}`], runtime } : undefined;
  }

  async make(content: string, name: string, source: Source): Promise<PlacedImage> {
    const { site, options } = this.target;
    site.note(`Preparing the image ${name} on ${site.spec.name}. Later runs reuse it.`);
    return site.link.persist(async (session) => {
      // After a lost link, the lease must be taken again, and the image may have been finished meanwhile.
      const made = await this.find(content);
      if (made) return made;
      const { code, output } = await this.#convert(session, this.#keyOf(content), source);
      const image = code === 0 && (await this.find(content));
      if (image) return image;
      throw new SortieError(
        'image_failed',
        `The image ${name} could not be prepared on ${site.spec.name}:\n${output}`,
        {
          hint:
            source.kind === 'registry'
              ? 'Nothing was queued. Check the name, and that the login node reaches the registry.'
              : 'Nothing was queued. An archive is what `docker save` or `podman save` writes.',
        },
      );
    }, options);
  }

  #keyOf(content: string): string {
    return digest(content, this.target.runtime === 'podman' ? 'podman' : 'sif', this.target.machine);
  }

  async #convert(session: Session, key: string, { kind, path, upload, plainHttp, login }: Source) {
    const { site, runtime, options } = this.target;
    const place = upload ? `staging/${this.#lease}/${randomBytes(4).toString('hex')}` : path;
    const size = upload ? String(await this.#upload(session, path, place)) : '';
    const command = startCommand(session, 'stream_image', [
      ...[key, runtime, site.spec.prolog, kind, place, size],
      ...[plainHttp ? '1' : '', login?.user ?? '', login?.password ?? ''],
      ...assignments(site.spec.container.env as Record<string, string>),
    ]);
    options.signal?.addEventListener('abort', command.stop);
    command.stdin.end();
    command.stderr.resume();
    try {
      const [code, output] = await Promise.all([command.exitCode, lastLines([command.stdout], site.note)]);
      throwIfAborted(options.signal);
      return { code, output };
    } finally {
      options.signal?.removeEventListener('abort', command.stop);
    }
  }

  async #upload(session: Session, file: string, place: string): Promise<number> {
    const { signal, onProgress } = this.target.options;
    const totalBytes = (await stat(file)).size;
    let bytes = 0;
    await session.write(place, Buffer.alloc(0), true);
    for await (const piece of createReadStream(file, { highWaterMark: 512 * 1024 })) {
      throwIfAborted(signal);
      await session.write(place, piece, false);
      bytes += piece.length;
      onProgress?.({ action: 'upload', bytes, totalBytes });
    }
    return bytes;
  }
}
