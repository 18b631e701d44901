// Names an image by its content, and has the cluster make it if it has none of that name.
import { randomUUID } from 'node:crypto';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { digest } from '../plan/ids.js';
import { operations } from '../protocol/operations.js';
import type { ImageSpec } from '../spec/resolved.js';
import { hashFile } from './cache.js';
import type { ImageContext, PlacedImage } from './context.js';
import { type Builder, DockerfileBuild } from './dockerfile.js';
import { ImageStore } from './image-store.js';
import { pinReference } from './registry.js';

export async function placeImage(
  context: ImageContext,
  image: ImageSpec,
  findBuilder: () => Promise<Builder>,
  rebuildId?: string,
): Promise<PlacedImage> {
  const { agent, options } = context;
  const store = new ImageStore(context, rebuildId);
  if (image.kind === 'dockerfile') {
    return placeBuild(store, new DockerfileBuild(context, await findBuilder(), image), image.dockerfile);
  }
  if (image.kind === 'registry') {
    const { pinned, refusal, ...access } = await pinReference(context, image.reference, options.signal);
    // Without a digest, nothing shows that a stored image is what the tag means today, so it is fetched again.
    const content = pinned?.split('@')[1] ?? randomUUID();
    const stored = await store.find(content);
    if (stored) return stored;
    if (refusal) throw refusal;
    return store.make(content, image.reference, { kind: 'registry', path: pinned ?? image.reference, ...access });
  }
  const { kind, path } = image;
  if (image.side === 'local') {
    return store.findOrMake(await hashFile(path, options.signal), basename(path), { kind, path, upload: true });
  }
  const version = await agent.call(operations.imageFile, { path }, options);
  const [realPath = ''] = version.split('\n');
  // A .sif file on the cluster is run where it is.
  if (kind === 'sif') return { path: realPath, identity: digest(version), uses: [] };
  return store.findOrMake(version, path, { kind, path: realPath });
}

async function placeBuild(store: ImageStore, build: DockerfileBuild, name: string): Promise<PlacedImage> {
  const lastId = await build.lastImageId();
  const unchanged = lastId && (await store.find(lastId));
  if (unchanged) return unchanged;
  const folder = await mkdtemp(join(tmpdir(), 'sortie-image-'));
  try {
    const id = await build.build(folder);
    const found = await store.find(id);
    if (found) return found;
    return await store.make(id, name, { kind: 'archive', path: await build.save(id, folder), upload: true });
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}
