import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { checkExists, imageFile, localPath } from './local-paths.js';
import { mapValues } from './merge.js';
import { quoted, type Spot } from './origin.js';
import type { ImageSpec } from './resolved.js';
import type { Dockerfile } from './types.js';

/** Settles which side an image file is on, so that the answer holds on another machine too. */
export function pinImage(image: string | Dockerfile, cwd: string): string | Dockerfile {
  const file = typeof image === 'string' && imageFile(image);
  if (!file || file.onCluster) return image;
  const local = localPath(cwd, file.path);
  return existsSync(local) ? file.prefix + local : `cluster:${image}`;
}

export function resolveImage(image: string | Dockerfile, spot: Spot, frozen: boolean): ImageSpec {
  if (typeof image === 'object') {
    const { dockerfile, context = dirname(dockerfile), target, args = {}, ssh, cacheFrom = [] } = image;
    if (!frozen) {
      checkExists(dockerfile, spot.at('dockerfile'), 'file');
      checkExists(context, spot.at('context'), 'folder');
    }
    return {
      kind: 'dockerfile',
      dockerfile,
      context,
      target,
      args: mapValues(args, (value) => String(value)),
      ssh: ssh === true ? ['default'] : [ssh || []].flat(),
      cacheFrom: [cacheFrom].flat(),
    };
  }
  const file = imageFile(image);
  if (file) {
    const archive = file.prefix || /\.(tar|tar\.gz|tgz)$/i.test(file.path);
    return { kind: archive ? 'archive' : 'sif', path: file.path, side: file.onCluster ? 'cluster' : 'local' };
  }
  if (!/^([a-z]+:\/\/)?[A-Za-z0-9[][\w.:/@+[\]-]*$/.test(image) || /:\/\/[^/]*:[^/]*@(?!sha\d)/.test(image)) {
    const shown = quoted(image.replace(/\/\/[^/]*@/, '//...@'));
    throw spot.error(`${shown} is not an image reference.`, 'Write it like docker://python:3.12, or name a .sif file.');
  }
  return { kind: 'registry', reference: image.includes('://') ? image : `docker://${image}` };
}

/** An image file given by a relative path is always a local one. */
export function checkRelativeImage(image: unknown, folder: string, spot: Spot): void {
  const file = typeof image === 'string' && imageFile(image);
  if (file && !file.onCluster && !/^[/~$]/.test(file.path)) checkExists(localPath(folder, file.path), spot, 'file');
}
