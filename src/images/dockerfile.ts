// Builds a Dockerfile on this machine, for the cluster's architecture.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { throwIfAborted } from '../core/abort.js';
import { SortieError } from '../core/errors.js';
import { digest } from '../plan/ids.js';
import type { ImageSpec } from '../spec/resolved.js';
import { readCached, writeCached } from './cache.js';
import type { ImageContext } from './context.js';
import { readIngredients } from './ingredients.js';
import { lastLines } from './output.js';

export type DockerfileSpec = ImageSpec & { kind: 'dockerfile' };

/** A program on this machine that builds images, with its words for each thing that sortie asks of it. */
export interface Builder {
  name: string;
  build: string[];
  /** Prints an image's id. */
  inspect: string[];
  /** Writes an image to an archive, with compressed layers where the builder can. */
  save(id: string, file: string): string[];
}

const inspect = ['image', 'inspect', '--format={{.Id}}'];
const pushToArchive = (id: string, file: string) => ['push', '--quiet', id, `oci-archive:${file}`];

/** In the order that sortie tries them. */
const BUILDERS: Builder[] = [
  { name: 'docker', build: ['build'], inspect, save: (id, file) => ['save', `--output=${file}`, id] },
  { name: 'podman', build: ['build'], inspect, save: pushToArchive },
  {
    name: 'buildah',
    build: ['bud', '--layers'],
    inspect: ['inspect', '--type=image', '--format={{.FromImageID}}'],
    save: pushToArchive,
  },
];
const BUILDER_NAMES = 'docker, podman or buildah';
const ARCHITECTURES: Record<string, string> = { x86_64: 'amd64', aarch64: 'arm64' };

/** The first that works: docker is often installed while its engine is not running. */
export async function findBuilder(): Promise<Builder> {
  const chosen = process.env.SORTIE_BUILDER;
  const candidates = BUILDERS.filter(({ name }) => !chosen || name === chosen);
  if (candidates.length === 0) {
    throw new SortieError('usage', `SORTIE_BUILDER is ${chosen}.`, { hint: `Set it to ${BUILDER_NAMES}.` });
  }
  for (const builder of candidates) {
    if ((await outputOf(builder, ['info'])) !== undefined) return builder;
  }
  const message = `Building a Dockerfile needs ${chosen || BUILDER_NAMES}, and none answers on this machine.`;
  throw new SortieError('image_failed', message, {
    hint: 'Install or start one (`docker info` tests it), or use a registry reference as the image.',
  });
}

export class DockerfileBuild {
  readonly #context: ImageContext;
  readonly #builder: Builder;
  readonly #spec: DockerfileSpec;
  /** Names this Dockerfile with these settings, for this architecture. */
  readonly #key: string;

  constructor(context: ImageContext, builder: Builder, spec: DockerfileSpec) {
    this.#context = context;
    this.#builder = builder;
    this.#spec = spec;
    this.#key = digest(spec, context.machine);
  }

  /** The id of the image that it gave last time, if nothing that goes into it has changed. */
  async lastImageId(): Promise<string | undefined> {
    const ingredients = readIngredients(this.#spec);
    return ingredients && readCached(this.#key, await this.#versionOf(ingredients));
  }

  /** Resolves to the image's id, which is a hash of its content. `folder` is for temporary files. */
  async build(folder: string): Promise<string> {
    const { note, machine } = this.#context;
    const { dockerfile, target, args, ssh, cacheFrom, context } = this.#spec;
    const ingredients = readIngredients(this.#spec);
    const idFile = join(folder, 'id');
    note(`Building ${dockerfile} with ${this.#builder.name}.`);
    await this.#run(`${dockerfile} could not be built`, [
      ...this.#builder.build,
      // The name keeps the layers from being pruned as unused.
      `--tag=localhost/sortie-build:${this.#key}`,
      `--platform=linux/${ARCHITECTURES[machine] ?? machine}`,
      `--iidfile=${idFile}`,
      `--file=${dockerfile}`,
      ...(target ? [`--target=${target}`] : []),
      ...Object.entries(args).map(([name, value]) => `--build-arg=${name}=${value}`),
      ...ssh.map((each) => `--ssh=${each}`),
      ...cacheFrom.map((each) => `--cache-from=${each}`),
      context,
    ]);
    const id = (await readFile(idFile, 'utf8')).trim().replace('sha256:', '');
    if (ingredients) writeCached(this.#key, await this.#versionOf(ingredients), id);
    return id;
  }

  /** Resolves to the path of the archive, which is in `folder`. */
  async save(id: string, folder: string): Promise<string> {
    const file = join(folder, 'image.tar');
    await this.#run('The image could not be saved', this.#builder.save(id, file));
    return file;
  }

  async #versionOf({ files, bases }: { files: string; bases: string[] }): Promise<string> {
    const baseIds = bases.map((base) => outputOf(this.#builder, [...this.#builder.inspect, '--', base]));
    return digest(files, await Promise.all(baseIds));
  }

  async #run(failure: string, words: string[]): Promise<void> {
    const { name } = this.#builder;
    const { signal } = this.#context.options;
    // An attestation holds the time, so with one no two builds have the same id.
    const env = { BUILDX_NO_DEFAULT_ATTESTATIONS: '1', ...process.env };
    const child = spawn(name, words, { env, stdio: ['ignore', 'pipe', 'pipe'], signal });
    const ended = once(child, 'close').catch(() => [1]);
    const [[code], output] = await Promise.all([ended, lastLines([child.stdout, child.stderr], this.#context.note)]);
    throwIfAborted(signal);
    if (code === 0) return;
    throw new SortieError('image_failed', `${failure} with ${name}:\n${output}`, {
      hint: `Nothing was queued. Fix it and run again; SORTIE_BUILDER chooses ${BUILDER_NAMES}.`,
    });
  }
}

/** Undefined if the builder fails. */
async function outputOf({ name }: Builder, words: string[]): Promise<string | undefined> {
  const result = await promisify(execFile)(name, words, { timeout: 60_000 }).catch(() => undefined);
  return result?.stdout;
}
