import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { type RuntimeName, runtimeNames, sifRuntimeNames, squashfsRuntimeNames } from '../protocol/runtimes.js';
import type { ImageSpec } from '../spec/resolved.js';
import type { ImageContext, ImageServices } from './context.js';

/** A job has one container runtime for all its images, and not every runtime can run a user's image file. */
export async function chooseRuntime(
  { agent, cluster }: ImageServices,
  images: readonly ImageSpec[],
  signal?: AbortSignal,
): Promise<Pick<ImageContext, 'runtime' | 'machine'>> {
  const { name, prolog } = cluster;
  const configured: RuntimeName | undefined = cluster.container.runtime;
  const [found, machine = ''] = await agent.call(operations.imageSite, { runtime: configured, prolog }, { signal });
  return { runtime: pickRuntime(images, { name, configured, found }), machine };
}

/** `found` is the first runtime that the login node offers. Without a result, the job looks for one on its node. */
export function pickRuntime(
  images: readonly ImageSpec[],
  { name, configured, found }: { name: string; configured?: RuntimeName; found?: string },
): RuntimeName | undefined {
  const files = images.flatMap((image) => (image.kind === 'sif' ? [image.path] : []));
  const hasSif = files.some((path) => /\.(sif|simg)$/i.test(path));
  const usable = hasSif ? sifRuntimeNames : files.length > 0 ? squashfsRuntimeNames : runtimeNames;
  if (configured && !usable.includes(configured)) {
    const file = hasSif ? 'a .sif file' : 'a .sqsh or .sif file';
    throw new SortieError('invalid_job', `${name} is set to use ${configured}, which cannot run ${file}.`, {
      hint: `Use a registry reference, an image archive or a Dockerfile, or set container.runtime to ${usable[0]}.`,
    });
  }
  // A file that runs as it is needs no runtime on the login node, and its content shows which one suits it.
  if (files.length === images.length) return configured;
  const runtime = usable.find((each) => each === found);
  if (runtime) return runtime;
  const names = usable.join(', ').replace(/, (\w+)$/, ' or $1');
  if (found) {
    throw new SortieError('image_failed', `sortie found ${found} on ${name}, but this job's images need ${names}.`, {
      hint: 'If the cluster has one of those, name it in container.runtime.',
    });
  }
  throw new SortieError('image_failed', `No container runtime (${names}) was found on the login node of ${name}.`, {
    hint: `Load one in the cluster's prolog, such as \`prolog: module load ${usable[0]}\`.`,
  });
}
