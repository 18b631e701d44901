import { foldersOf, LINK, type Pack, type PackedFile, packedSize } from './packed-file.js';
import { shortId } from './read.js';

/** At this many packs, the smallest are merged into the new one. */
const MERGE_AT = 12;
const KEPT_AFTER_MERGE = 7;

export interface Arrangement {
  /** Oldest first. Unpacking them in this order and then deleting `dead` gives the project. */
  packs: Pack[];
  newIds: Set<string>;
  /** Paths that the packs hold and the project does not. */
  dead: string[];
}

/** An earlier pack and what the project still takes from it. */
interface PackUse {
  pack: Pack;
  /** Its files that are still current. */
  live: PackedFile[];
  /** Its files that were changed or deleted since. */
  stale: PackedFile[];
  liveBytes: number;
}

/** Keeps the earlier packs that are still worth unpacking, and puts all other files in new ones. */
export function arrange(
  earlier: Pack[],
  current: Map<string, PackedFile>,
  changed: ReadonlySet<string>,
  missing: ReadonlySet<string> = new Set(),
): Arrangement {
  const uses = usesOf(earlier, current, changed);
  const isInTheWay = conflictChecker(current);
  const usable = uses.filter((use) => !missing.has(use.pack.id) && isMostlyLive(use) && !use.stale.some(isInTheWay));
  const kept = changed.size > 0 || usable.length < uses.length ? withoutSmallest(usable) : usable;

  const toPack = [...changed].map((path) => current.get(path) as PackedFile);
  for (const use of uses) if (!kept.includes(use)) for (const entry of use.live) toPack.push(entry);
  // These links get a pack of their own, so that changing one never means uploading a large pack again.
  const fresh = [toPack.filter((entry) => !isDeferredLink(entry)), toPack.filter(isDeferredLink)]
    .filter((entries) => entries.length > 0)
    .map(packOf);

  const dead = new Set(kept.flatMap((use) => use.stale.map(({ path }) => path).filter((path) => !current.has(path))));
  return {
    packs: [...kept.map((use) => ({ id: use.pack.id, entries: use.live.concat(use.stale) })), ...fresh],
    newIds: new Set(fresh.map(({ id }) => id)),
    dead: [...dead].sort(),
  };
}

function usesOf(packs: Pack[], current: Map<string, PackedFile>, changed: ReadonlySet<string>): PackUse[] {
  const overwritten = new Set(changed);
  const uses: PackUse[] = [];
  for (const pack of packs.toReversed()) {
    const use: PackUse = { pack, live: [], stale: [], liveBytes: 0 };
    for (const entry of pack.entries) {
      const now = overwritten.has(entry.path) ? undefined : current.get(entry.path);
      if (now) {
        use.live.push(now);
        use.liveBytes += packedSize(now);
      } else {
        use.stale.push(entry);
      }
      // No pack is older than the first, so its paths need not be recorded.
      if (pack !== packs[0]) overwritten.add(entry.path);
    }
    uses.unshift(use);
  }
  return uses;
}

function isMostlyLive({ stale, liveBytes }: PackUse): boolean {
  return liveBytes > 0 && liveBytes >= stale.reduce((sum, entry) => sum + packedSize(entry), 0);
}

/** Returns a test for whether a stale file, unpacked first, would get in the way of the current files. */
function conflictChecker(current: Map<string, PackedFile>): (stale: PackedFile) => boolean {
  let folders: Set<string> | undefined;
  return (stale) => {
    if (isDeferredLink(stale)) return true;
    if (current.has(stale.path)) return false;
    if (!folders) {
      folders = new Set();
      for (const path of current.keys()) for (const folder of foldersOf(path)) folders.add(folder);
    }
    return folders.has(stale.path) || foldersOf(stale.path).some((folder) => current.has(folder));
  };
}

/** GNU tar makes these links last of all, and may then replace what a later pack put in their place. */
function isDeferredLink({ mode, content }: PackedFile): boolean {
  return mode === LINK && (content.startsWith('/') || content.split('/').includes('..'));
}

/**
 * Leaves out the packs to merge. A pack is merged only with others that together outweigh it, or to make room.
 * So each file is uploaded again only a few times.
 */
function withoutSmallest(uses: PackUse[]): PackUse[] {
  if (uses.length + 1 < MERGE_AT) return uses;
  const bySize = uses.toSorted((a, b) => b.liveBytes - a.liveBytes);
  let mergedBytes = 0;
  for (let smallest = bySize.at(-1); smallest && bySize.length > 1; smallest = bySize.at(-1)) {
    if (bySize.length <= KEPT_AFTER_MERGE && smallest.liveBytes > mergedBytes) break;
    mergedBytes += smallest.liveBytes;
    bySize.pop();
  }
  return uses.filter((use) => bySize.includes(use));
}

function packOf(entries: PackedFile[]): Pack {
  entries.sort((a, b) => (a.path < b.path ? -1 : 1));
  return { id: shortId(entries.map(({ path, mode, content }) => `${path}\0${mode}\0${content}\0`).join('')), entries };
}
