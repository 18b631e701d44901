// Builds a Dockerfile on this machine, for the cluster's architecture.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { throwIfAborted } from '../../abort.js';
import { SortieError } from '../../errors.js';
import { digest } from '../../plan/ids.js';
import type { ImageSpec } from '../../spec/resolved.js';
import { readIngredients } from './ingredients.js';
import { recall, remember } from './memory.js';
import { lastLines } from './output.js';
import type { Target } from './shelf.js';

type Recipe = ImageSpec & { kind: 'dockerfile' };

const BUILDERS = ['docker', 'podman', 'buildah'];
const ARCHITECTURES: Record<string, string> = { x86_64: 'amd64', aarch64: 'arm64' };

/** The image that this recipe gave last time, if nothing that goes into it has changed. */
export async function lastBuild(target: Target, recipe: Recipe): Promise<string | undefined> {
  const ingredients = readIngredients(recipe);
  return ingredients && recall(digest(recipe, target.machine), await versionOf(target, ingredients));
}

/** Resolves to the image's id, which is a hash of its content. */
export async function buildImage(target: Target, recipe: Recipe, folder: string): Promise<string> {
  const builder = await target.site.service(findBuilder);
  const ingredients = readIngredients(recipe);
  const each = (flag: string, values: string[]) => values.map((value) => `--${flag}=${value}`);
  target.site.note(`Building ${recipe.dockerfile} with ${builder}.`);
  await runBuilder(target, `${recipe.dockerfile} could not be built`, [
    ...(builder === 'buildah' ? ['bud', '--layers'] : ['build']),
    // The name keeps the layers from being pruned as unused.
    `--tag=localhost/sortie-build:${digest(recipe, target.machine)}`,
    `--platform=linux/${ARCHITECTURES[target.machine] ?? target.machine}`,
    `--iidfile=${join(folder, 'id')}`,
    `--file=${recipe.dockerfile}`,
    ...each('target', recipe.target ? [recipe.target] : []),
    ...each(
      'build-arg',
      Object.entries(recipe.args).map((pair) => pair.join('=')),
    ),
    ...each('ssh', recipe.ssh),
    ...each('cache-from', recipe.cacheFrom),
    recipe.context,
  ]);
  const id = (await readFile(join(folder, 'id'), 'utf8')).trim().replace('sha256:', '');
  return ingredients ? remember(digest(recipe, target.machine), await versionOf(target, ingredients), id) : id;
}

/** Writes the image as an archive in `folder`, with compressed layers where the builder can. */
export async function exportImage(target: Target, id: string, folder: string): Promise<string> {
  const file = join(folder, 'image.tar');
  const isDocker = (await target.site.service(findBuilder)) === 'docker';
  const words = isDocker ? ['save', `--output=${file}`, id] : ['push', '--quiet', id, `oci-archive:${file}`];
  await runBuilder(target, 'The image could not be saved', words);
  return file;
}

async function versionOf({ site }: Target, { files, bases }: { files: string; bases: string[] }): Promise<string> {
  const builder = await site.service(findBuilder);
  const inspect =
    builder === 'buildah'
      ? ['inspect', '--type=image', '--format={{.FromImageID}}']
      : ['image', 'inspect', '--format={{.Id}}'];
  return digest(files, await Promise.all(bases.map((base) => ask(builder, [...inspect, '--', base]))));
}

/** The first that works: docker is often installed while its engine is not running. */
async function findBuilder(): Promise<string> {
  const chosen = process.env.SORTIE_BUILDER;
  if (chosen && !BUILDERS.includes(chosen)) {
    throw new SortieError('usage', `SORTIE_BUILDER is ${chosen}.`, { hint: 'Set it to docker, podman or buildah.' });
  }
  for (const builder of chosen ? [chosen] : BUILDERS) if ((await ask(builder, ['info'])) !== undefined) return builder;
  const names = chosen ?? 'docker, podman or buildah';
  throw new SortieError('image_failed', `Building a Dockerfile needs ${names}, and none answers on this machine.`, {
    hint: 'Install or start one (`docker info` tests it), or use a registry reference as the image.',
  });
}

const ask = (builder: string, words: string[]) =>
  promisify(execFile)(builder, words, { timeout: 60_000 }).then(
    ({ stdout }) => stdout,
    () => undefined,
  );

async function runBuilder({ site, options }: Target, failure: string, words: string[]): Promise<void> {
  const builder = await site.service(findBuilder);
  // An attestation holds the time, so with one no two builds have the same id.
  const env = { BUILDX_NO_DEFAULT_ATTESTATIONS: '1', ...process.env };
  const child = spawn(builder, words, { env, stdio: ['ignore', 'pipe', 'pipe'], signal: options.signal });
  const ended = once(child, 'close').catch(() => [1]);
  const [[code], output] = await Promise.all([ended, lastLines([child.stdout, child.stderr], site.note)]);
  throwIfAborted(options.signal);
  if (code === 0) return;
  throw new SortieError('image_failed', `${failure} with ${builder}:\n${output}`, {
    hint: 'Nothing was queued. Mend it and run again; SORTIE_BUILDER chooses docker, podman or buildah.',
  });
}
