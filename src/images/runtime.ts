import { SortieError } from '../core/errors.js';
import { operations } from '../protocol/operations.js';
import { type RuntimeName, runtimeNames, sifRuntimeNames } from '../protocol/runtimes.js';
import type { ImageSpec } from '../spec/resolved.js';
import type { ImageContext, ImageServices } from './context.js';

/** A job has one container runtime for all its images, and not every runtime can run a .sif file. */
export async function chooseRuntime(
  { agent, cluster }: ImageServices,
  images: readonly ImageSpec[],
  signal?: AbortSignal,
): Promise<Pick<ImageContext, 'runtime' | 'machine'>> {
  const { name, prolog } = cluster;
  const configured: RuntimeName | undefined = cluster.container.runtime;
  const [found, machine = ''] = await agent.call(operations.imageSite, { runtime: configured, prolog }, { signal });
  const usable = images.some(({ kind }) => kind === 'sif') ? sifRuntimeNames : runtimeNames;
  if (configured && !usable.includes(configured)) {
    throw new SortieError('invalid_job', `${name} is set to use ${configured}, which cannot run a .sif file.`, {
      hint: `Use a registry reference, an image archive or a Dockerfile, or set container.runtime to ${usable[0]}.`,
    });
  }
  const runtime = usable.find((each) => each === found);
  // A .sif file needs no runtime on the login node: the job looks for one on its own.
  if (runtime || images.every(({ kind }) => kind === 'sif')) return { runtime, machine };
  const names = usable.join(', ').replace(/, (\w+)$/, ' or $1');
  throw new SortieError('image_failed', `No container runtime (${names}) was found on the login node of ${name}.`, {
    hint: `Load one in the cluster's prolog, such as \`prolog: module load ${usable[0]}\`.`,
  });
}
