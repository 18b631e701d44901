// A job's runtime environment: its images on the cluster, and the plan lines for its container and its proxy.

import { digest } from '../plan/ids.js';
import type { RuntimeEnvironment } from '../plan/records.js';
import type { PlanLine } from '../protocol/plan.js';
import type { ImageSpec, JobSpec } from '../spec/resolved.js';
import type { TransferOptions } from '../transfer/types.js';
import type { ImageContext, ImageServices, PlacedImage } from './context.js';
import { type Builder, findBuilder } from './dockerfile.js';
import { placeImage } from './place.js';
import { containerLines, imageKey, isImageLine, proxyLines } from './plan-lines.js';
import { chooseRuntime } from './runtime.js';

interface PrepareOptions extends TransferOptions {
  dryRun?: boolean;
  /** A retry keeps these images, and takes today's mounts, variables and proxy. */
  kept?: RuntimeEnvironment;
  /** Names a request to make the images anew. Jobs that give the same name share the new ones. */
  rebuildId?: string;
}

/** Prepares runtime environments on one cluster. Jobs that need the same image at once wait for each other. */
export class ImagePreparer {
  readonly #services: ImageServices;
  readonly #inProgress = new Map<string, Promise<unknown>>();
  #builder: Promise<Builder> | undefined;

  constructor(services: ImageServices) {
    this.#services = services;
  }

  async prepare(job: JobSpec, options: PrepareOptions): Promise<RuntimeEnvironment> {
    const images = options.kept ?? (await this.#prepareImages(job, options));
    const imageLines = images.plan.filter(isImageLine);
    const settings = imageLines.length > 0 ? containerLines(this.#services.cluster, job) : [];
    return { ...images, plan: [...imageLines, ...settings, ...(await proxyLines(this.#services, options))] };
  }

  async #prepareImages(job: JobSpec, options: PrepareOptions): Promise<RuntimeEnvironment> {
    const wanted = [
      { key: imageKey(), image: job.image },
      ...job.groups.map(({ image }, position) => ({ key: imageKey(position), image })),
    ].flatMap(({ key, image }) => (image ? [{ key, image }] : []));
    if (wanted.length === 0) return { identity: '', plan: [], uses: [] };

    const images = wanted.map(({ image }) => image);
    const { runtime = '', placed } = options.dryRun
      ? { runtime: undefined, placed: images.map(describeUnplaced) }
      : await this.#placeAll(images, options);
    const plan = wanted.map(({ key }, at) => [key, placed[at]?.path ?? ''] as PlanLine);
    plan.push(['runtime', runtime]);
    const identity = job.image ? digest(placed[0]?.identity) : '';
    return { identity, plan, uses: [...new Set(placed.flatMap(({ uses }) => uses))] };
  }

  async #placeAll(images: ImageSpec[], options: PrepareOptions) {
    const { runtime, machine } = await chooseRuntime(this.#services, images, options.signal);
    const context = { ...this.#services, runtime, machine, options };
    const byDigest = new Map<string, PlacedImage>();
    const placed: PlacedImage[] = [];
    for (const image of images) {
      const one = byDigest.get(digest(image)) ?? (await this.#placeAfterOthers(context, image, options.rebuildId));
      byDigest.set(digest(image), one);
      placed.push(one);
    }
    return { runtime, placed };
  }

  /** A caller that has waited finds the image in the store, or takes over from one that gave up. */
  #placeAfterOthers(context: ImageContext, image: ImageSpec, rebuildId?: string): Promise<PlacedImage> {
    const key = digest(image, context.runtime);
    const earlier = this.#inProgress.get(key) ?? Promise.resolve();
    const placing = earlier.then(() => placeImage(context, image, () => this.#findBuilder(), rebuildId));
    this.#inProgress.set(key, Promise.allSettled([placing]));
    return placing;
  }

  #findBuilder(): Promise<Builder> {
    this.#builder ??= findBuilder();
    return this.#builder;
  }
}

/** A dry run shows each image as the user named it. */
function describeUnplaced(image: ImageSpec): PlacedImage {
  const named = (path: string) => ({ path, identity: path, uses: [] });
  if (image.kind === 'registry') return named(image.reference);
  return named(image.kind === 'dockerfile' ? image.dockerfile : image.path);
}
