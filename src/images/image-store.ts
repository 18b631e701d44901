// The images in the cluster's store, each named by its content.
import { randomBytes } from 'node:crypto';
import { throwIfAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import { digest } from '../plan/ids.js';
import { assignments } from '../plan/roles.js';
import { operations } from '../protocol/operations.js';
import { runtimes } from '../protocol/runtimes.js';
import { storePath } from '../protocol/store.js';
import { uploadFile } from '../transfer/upload-file.js';
import { startCommand } from '../transport/command.js';
import type { Session } from '../transport/session.js';
import type { ImageContext, PlacedImage } from './context.js';
import type { Login } from './logins.js';
import { lastLines } from './output.js';

interface ImageSource {
  kind: 'registry' | 'archive' | 'sif';
  path: string;
  /** The path is on this machine. */
  upload?: boolean;
  plainHttp?: boolean;
  login?: Login;
}

export class ImageStore {
  readonly #context: ImageContext;
  /** Keeps `rm` off the image between now and the submission. A run ends the lease by listing it among its uses. */
  readonly #lease = `image.${randomBytes(8).toString('hex')}`;
  #leasedIn: Session | undefined;

  readonly #rebuildId: string | undefined;

  /** With `rebuildId`, no image that was made before that request is found. */
  constructor(context: ImageContext, rebuildId?: string) {
    this.#context = context;
    this.#rebuildId = rebuildId;
  }

  /** `content` is any text that changes when the image does, such as its hash. */
  async find(content: string): Promise<PlacedImage | undefined> {
    const image = await this.#hold(content);
    return this.#rebuildId ? undefined : image;
  }

  /** Takes the lease, and gives the image if it is ready. */
  async #hold(content: string): Promise<PlacedImage | undefined> {
    const { agent, options } = this.#context;
    const key = this.#keyOf(content);
    const path = (await agent.call(operations.holdImage, { lease: this.#lease, key }, options)).trim();
    const session = await agent.session();
    if (session !== this.#leasedIn) session.post(operations.endLease, { lease: this.#lease });
    this.#leasedIn = session;
    if (!path) return undefined;
    return { path, identity: key, uses: [storePath('images', key), storePath('staging', this.#lease)] };
  }

  /** `name` is what the user calls the image. */
  async findOrMake(content: string, name: string, source: ImageSource): Promise<PlacedImage> {
    return (await this.find(content)) ?? this.make(content, name, source);
  }

  async make(content: string, name: string, source: ImageSource): Promise<PlacedImage> {
    const { agent, cluster, note, options } = this.#context;
    note(`Preparing the image ${name} on ${cluster.name}. Later runs reuse it.`);
    return agent.withReconnect(async (session) => {
      // After a lost connection, the lease must be taken again, and the image may have been finished meanwhile.
      const made = await this.find(content);
      if (made) return made;
      const { code, output } = await this.#convert(session, this.#keyOf(content), source);
      const image = code === 0 && (await this.#hold(content));
      if (image) return image;
      const advice =
        source.kind === 'registry'
          ? 'Check the name, and that the login node reaches the registry.'
          : 'An archive is what `docker save` or `podman save` writes.';
      throw new SortieError('image_failed', `The image ${name} could not be prepared on ${cluster.name}:\n${output}`, {
        hint: `Nothing was queued. ${advice}`,
      });
    }, options);
  }

  #keyOf(content: string): string {
    const { runtime, machine } = this.#context;
    // Only a .sif file is stored without a runtime.
    return digest(content, runtime ? runtimes[runtime].imageFormat : 'sif', machine);
  }

  /** Has the login node turn the source into the form that the runtime runs. */
  async #convert(session: Session, key: string, { kind, path, upload, plainHttp, login }: ImageSource) {
    const { cluster, runtime, note, options } = this.#context;
    const source = upload ? storePath('staging', this.#lease, randomBytes(4).toString('hex')) : path;
    const size = upload ? await uploadFile(session, path, source, options) : undefined;
    const command = startCommand(session, operations.image, {
      key,
      runtime,
      prolog: cluster.prolog,
      sourceKind: kind,
      source,
      size,
      plainHttp,
      registryLogin: login && `${login.user}:${login.password}`,
      rebuild: this.#rebuildId,
      variables: assignments(cluster.container.env as Record<string, string>),
    });
    options.signal?.addEventListener('abort', command.stop);
    command.stdin.end();
    command.stderr.resume();
    try {
      const [code, output] = await Promise.all([command.exitCode, lastLines([command.stdout], note)]);
      throwIfAborted(options.signal);
      return { code, output };
    } finally {
      options.signal?.removeEventListener('abort', command.stop);
    }
  }
}
