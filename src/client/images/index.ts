// What a job needs around it: its images on the cluster, and the plan lines that remote/job/{container,proxy}.sh read.
import { SortieError } from '../../errors.js';
import { digest } from '../../plan/ids.js';
import type { Surroundings } from '../../plan/records.js';
import { assignments } from '../../plan/roles.js';
import type { ImageSpec, JobSpec } from '../../spec/resolved.js';
import type { TransferOptions } from '../api.js';
import type { Site } from '../site.js';
import { type PlacedImage, placeImage } from './place.js';

type Lines = Surroundings['plan'];
interface Options extends TransferOptions {
  dryRun?: boolean;
  /** A retry keeps these images, and takes today's mounts, variables and proxy. */
  kept?: Surroundings;
}

export async function prepareSurroundings(site: Site, job: JobSpec, options: Options): Promise<Surroundings> {
  const images = options.kept ?? (await prepareImages(site, job, options));
  const imageLines = images.plan.filter(([key]) => /^(runtime|(\d+\.)?image)$/.test(key));
  const settings = imageLines.length > 0 ? containerLines(site, job) : [];
  return { ...images, plan: [...imageLines, ...settings, ...(await proxyLines(site, options))] };
}

async function prepareImages(site: Site, job: JobSpec, options: Options): Promise<Surroundings> {
  const wanted = [job, ...job.groups].flatMap(({ image }, at): [string, ImageSpec][] =>
    image ? [[at === 0 ? 'image' : `${at - 1}.image`, image]] : [],
  );
  if (wanted.length === 0) return { identity: '', plan: [], uses: [] };
  const images = wanted.map(([, image]) => image);
  const placed = options.dryRun ? images.map(describe) : await placeImages(site, images, options);
  const plan: Lines = [
    ...wanted.map(([key], at): Lines[number] => [key, placed[at]?.path ?? '']),
    ['runtime', placed[0]?.runtime ?? ''],
  ];
  const identity = job.image ? digest(placed[0]?.identity) : '';
  return { identity, plan, uses: [...new Set(placed.flatMap(({ uses }) => uses))] };
}

/** A job has one runtime for all its images, and only Apptainer and Singularity run a .sif. */
async function placeImages(site: Site, images: ImageSpec[], options: Options): Promise<PlacedImage[]> {
  const { name, container, prolog } = site.spec;
  const answer = await site.link.request('op_image_site', [container.runtime ?? '', prolog], options);
  const [found = '', machine = ''] = answer.split('\n');
  const hasSif = images.some(({ kind }) => kind === 'sif');
  if (hasSif && container.runtime === 'podman') {
    throw new SortieError('invalid_job', `${name} is set to use podman, which cannot run a .sif file.`, {
      hint: 'Use a registry reference, an image archive or a Dockerfile, or set container.runtime to apptainer.',
    });
  }
  // A .sif needs no runtime on the login node: the job looks for one on its own.
  const runtime = hasSif && found === 'podman' ? '' : found;
  if (!runtime && images.some(({ kind }) => kind !== 'sif')) {
    const names = hasSif ? 'apptainer or singularity' : 'apptainer, singularity or podman';
    throw new SortieError('image_failed', `No container runtime (${names}) was found on the login node of ${name}.`, {
      hint: "Load one in the cluster's prolog, such as `prolog: module load apptainer`.",
    });
  }
  const inProgress = site.service(imagesInProgress);
  const placed = new Map<string, PlacedImage>();
  for (const image of images) {
    const key = digest(image, runtime);
    if (placed.has(key)) continue;
    // Whoever waited finds the image there, or takes over from a caller that gave up.
    const turn = (inProgress.get(key) ?? Promise.resolve()).then(() =>
      placeImage({ site, runtime, machine, options }, image),
    );
    inProgress.set(
      key,
      turn.catch(() => {}),
    );
    placed.set(key, await turn);
  }
  return images.map((image) => placed.get(digest(image, runtime)) as PlacedImage);
}

const imagesInProgress = () => new Map<string, Promise<unknown>>();

function describe(image: ImageSpec): PlacedImage {
  const path =
    image.kind === 'registry' ? image.reference : image.kind === 'dockerfile' ? image.dockerfile : image.path;
  return { path, identity: path, uses: [], runtime: '' };
}

function containerLines({ spec }: Site, job: JobSpec): Lines {
  const mounts = Object.entries({ ...spec.container.mounts, ...job.mounts }).filter(([, source]) => source !== 'none');
  // A command that comes with files or links expects to find them where it starts.
  const hasOwnFiles = Object.keys({ ...job.files, ...job.links }).length > 0;
  return [
    ['image_workdir', job.workdir.kind !== 'none' ? '' : hasOwnFiles ? 'entry' : 'always'],
    ...mounts.flatMap(
      ([path, source]): Lines => [
        ['mount_path', path],
        ['mount_source', source],
      ],
    ),
    ...assignments(spec.container.env as Record<string, string>).map((line): Lines[number] => ['container_env', line]),
  ];
}

async function proxyLines(site: Site, options: Options): Promise<Lines> {
  const { proxy } = site.spec;
  if (!proxy) return [];
  if (proxy !== 'login') return [['proxy', options.dryRun ? proxy.replace(/\/\/[^/]*@/, '//...@') : proxy]];
  if (!site.link.greeting) await site.link.request('op_lacking', [], options);
  return [
    ['proxy', proxy],
    ['proxy_host', site.link.greeting?.host ?? ''],
  ];
}
