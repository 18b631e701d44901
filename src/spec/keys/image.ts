// The key `image`, and the ways in which its text can name a file.

import { dirname } from 'node:path';
import { checkExists } from '../local-paths.js';
import { list, map, object, oneOrMore } from '../validation/collections.js';
import { line, scalar } from '../validation/scalars.js';
import { either, named, refine, withType } from '../validation/shape.js';
import type { SourceLocation } from '../validation/source-location.js';
import { quoted } from '../validation/source-location.js';
import { variableName } from '../validation/variable-names.js';
import { jobKey } from './declaration.js';

export type ImageSpec =
  | { kind: 'registry'; reference: string }
  /** The kind `sif` is any file that runs as it is, so also enroot's .sqsh. */
  | { kind: 'sif' | 'archive'; path: string; side: 'local' | 'cluster' }
  | {
      kind: 'dockerfile';
      dockerfile: string;
      context: string;
      target?: string;
      args: Record<string, string>;
      ssh: string[];
      cacheFrom: string[];
    };

const sshAgent = withType(
  'boolean | string',
  refine(line, (value) => (/^(true|false)$/i.test(value) ? /^true$/i.test(value) : value)),
);

const dockerfileShape = named(
  'Dockerfile',
  'An image to build from a Dockerfile.',
  object(
    {
      dockerfile: line,
      context: line,
      target: line,
      args: map(scalar, variableName),
      ssh: either({ scalar: sshAgent, list: list(line) }),
      cacheFrom: oneOrMore(line),
    },
    { required: ['dockerfile'] },
  ),
);

export const imageKey = jobKey({
  help: 'A container to run in: a registry reference, a .sif or .sqsh file, an image archive, or a Dockerfile to build.',
  shape: either({ scalar: line, map: dockerfileShape }),
  flags: [
    {
      usage: '--image <image>',
      help: 'run in a container: a reference, a .sif, a .sqsh, an archive or a Dockerfile',
      parse: (text) => (/(^|[/.])(Docker|Container)file(\.\w+)?$/.test(text) ? { dockerfile: text } : text),
    },
  ],
  mapLocalPaths(image, absolute) {
    if (typeof image === 'string') {
      const file = relativeImageFile(image);
      return file ? file.prefix + absolute(file.path) : image;
    }
    const { dockerfile, context } = image;
    return { ...image, dockerfile: absolute(dockerfile), ...(context && { context: absolute(context) }) };
  },
  resolve(image, { where, frozen }): ImageSpec {
    if (typeof image === 'string') return resolveImageName(image, where);
    const { dockerfile, context = dirname(dockerfile), target, args = {}, ssh, cacheFrom = [] } = image;
    if (!frozen) {
      checkExists(dockerfile, where.at('dockerfile'), 'file');
      checkExists(context, where.at('context'), 'folder');
    }
    const agents: string[] = ssh === true ? ['default'] : [ssh || []].flat();
    return { kind: 'dockerfile', dockerfile, context, target, args, ssh: agents, cacheFrom };
  },
  mistakenNames: ['container'],
});

interface ImageFile {
  /** The text starts with `cluster:`. */
  onCluster: boolean;
  /** `oci-archive:`, `docker-archive:` or nothing. */
  prefix: string;
  path: string;
}

/** The parts of an `image` that names a file. */
export function imageFile(image: unknown): ImageFile | undefined {
  if (typeof image !== 'string') return undefined;
  const [, cluster, prefix = '', path = ''] =
    /^(cluster:(?=[/~$a-z]))?((?:oci|docker)-archive:)?(.*)$/.exec(image) ?? [];
  const looksLikePath = /^[./~$]|\.(sif|simg|sqsh|sqfs|squashfs|tar|tar\.gz|tgz)$/i.test(path) && !path.includes('://');
  return prefix || looksLikePath ? { onCluster: Boolean(cluster), prefix, path } : undefined;
}

/** A file given by a relative path is always a local one. Any other path may be on the cluster. */
export function relativeImageFile(image: unknown): ImageFile | undefined {
  const file = imageFile(image);
  return file && !file.onCluster && !/^[/~$]/.test(file.path) ? file : undefined;
}

function resolveImageName(image: string, where: SourceLocation): ImageSpec {
  const file = imageFile(image);
  if (file) {
    const isArchive = file.prefix || /\.(tar|tar\.gz|tgz)$/i.test(file.path);
    return { kind: isArchive ? 'archive' : 'sif', path: file.path, side: file.onCluster ? 'cluster' : 'local' };
  }
  // enroot and Pyxis write REGISTRY#IMAGE.
  const reference = image.replace(/^((?:docker:\/\/)?[\w-]+[.:][\w.:-]+)#/, '$1/');
  const isWellFormed = /^([a-z]+:\/\/)?[A-Za-z0-9[][\w.:/@+[\]-]*$/.test(reference);
  const hasPassword = /:\/\/[^/]*:[^/]*@(?!sha\d)/.test(image);
  if (!isWellFormed || hasPassword) {
    const shown = quoted(image.replace(/\/\/[^/]*@/, '//...@'));
    throw where.error(
      `${shown} is not an image reference.`,
      'Write it like docker://python:3.12, or name a .sif or .sqsh file.',
    );
  }
  return { kind: 'registry', reference: reference.includes('://') ? reference : `docker://${reference}` };
}
