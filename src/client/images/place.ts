// Names an image by its content, and has the cluster make it if it has none of that name.
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { digest } from '../../plan/ids.js';
import type { ImageSpec } from '../../spec/resolved.js';
import { buildImage, exportImage, lastBuild } from './dockerfile.js';
import { hashFile } from './memory.js';
import { pinReference } from './registry.js';
import { Shelf, type Target } from './shelf.js';

export interface PlacedImage {
  /** Absolute, or relative to the store. */
  path: string;
  identity: string;
  uses: string[];
  runtime: string;
}

export async function placeImage(target: Target, image: ImageSpec): Promise<PlacedImage> {
  const { site, runtime, options } = target;
  const shelf = new Shelf(target);
  if (image.kind === 'dockerfile') return placeDockerfile(target, shelf, image);
  if (image.kind === 'registry') {
    const { pinned, ...access } = await pinReference(site, image.reference, options.signal);
    const source = { kind: image.kind, path: pinned ?? image.reference, ...access };
    // What a tag means now can then be kept only by fetching it now.
    const content = pinned?.split('@')[1] ?? randomUUID();
    return (await shelf.find(content)) ?? shelf.make(content, image.reference, source);
  }
  const { kind, path } = image;
  if (image.side === 'local') {
    const content = await hashFile(path, options.signal);
    return (await shelf.find(content)) ?? shelf.make(content, basename(path), { kind, path, upload: true });
  }
  const version = await site.link.request('op_image_file', [path], options);
  const [real = ''] = version.split('\n');
  if (kind === 'sif') return { path: real, identity: digest(version), uses: [], runtime };
  return (await shelf.find(version)) ?? shelf.make(version, path, { kind, path: real });
}

async function placeDockerfile(target: Target, shelf: Shelf, image: ImageSpec & { kind: 'dockerfile' }) {
  const known = await lastBuild(target, image);
  const unchanged = known && (await shelf.find(known));
  if (unchanged) return unchanged;
  const folder = await mkdtemp(join(tmpdir(), 'sortie-image-'));
  try {
    const id = await buildImage(target, image, folder);
    const found = await shelf.find(id);
    if (found) return found;
    const path = await exportImage(target, id, folder);
    return await shelf.make(id, image.dockerfile, { kind: 'archive', path, upload: true });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
