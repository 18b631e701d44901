import { type Entry, foldersOf, LINK, type Pack, packedSize } from './entry.js';
import { idOf } from './read.js';

const FOLD_AT = 12;
const KEPT_AFTER_FOLD = 7;

export interface Arrangement {
  /** Oldest first. Unpacked in this order, less `dead`, they give the project. */
  packs: Pack[];
  newIds: Set<string>;
  dead: string[];
}

/** An earlier pack and what the project still takes from it. */
interface Use {
  pack: Pack;
  live: Entry[];
  stale: Entry[];
  liveBytes: number;
}

/** Keeps the earlier packs that are still worth unpacking, and puts all else in new ones. */
export function arrange(
  earlier: Pack[],
  current: Map<string, Entry>,
  changed: ReadonlySet<string>,
  missing: ReadonlySet<string> = new Set(),
): Arrangement {
  const uses = usesOf(earlier, current, changed);
  const blocks = blocker(current);
  const usable = uses.filter((use) => !missing.has(use.pack.id) && isMostlyLive(use) && !use.stale.some(blocks));
  const kept = changed.size > 0 || usable.length < uses.length ? withoutSmallest(usable) : usable;

  const loose = [...changed].map((path) => current.get(path) as Entry);
  for (const use of uses) if (!kept.includes(use)) for (const entry of use.live) loose.push(entry);
  // Apart from the rest, so that pointing such a link elsewhere never costs a large pack.
  const fresh = [loose.filter((entry) => !isDeferredLink(entry)), loose.filter(isDeferredLink)]
    .filter((entries) => entries.length > 0)
    .map(packOf);

  const dead = new Set(kept.flatMap((use) => use.stale.map(({ path }) => path).filter((path) => !current.has(path))));
  return {
    packs: [...kept.map((use) => ({ id: use.pack.id, entries: use.live.concat(use.stale) })), ...fresh],
    newIds: new Set(fresh.map(({ id }) => id)),
    dead: [...dead].sort(),
  };
}

function usesOf(packs: Pack[], current: Map<string, Entry>, changed: ReadonlySet<string>): Use[] {
  const overwritten = new Set(changed);
  const uses: Use[] = [];
  for (const pack of packs.toReversed()) {
    const use: Use = { pack, live: [], stale: [], liveBytes: 0 };
    for (const entry of pack.entries) {
      const now = overwritten.has(entry.path) ? undefined : current.get(entry.path);
      if (now) {
        use.live.push(now);
        use.liveBytes += packedSize(now);
      } else use.stale.push(entry);
      if (pack !== packs[0]) overwritten.add(entry.path);
    }
    uses.unshift(use);
  }
  return uses;
}

function isMostlyLive({ stale, liveBytes }: Use): boolean {
  return liveBytes > 0 && liveBytes >= stale.reduce((sum, entry) => sum + packedSize(entry), 0);
}

/** Tells whether unpacking a stale entry first would get in the way of the current files. */
function blocker(current: Map<string, Entry>): (stale: Entry) => boolean {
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
function isDeferredLink({ mode, content }: Entry): boolean {
  return mode === LINK && (content.startsWith('/') || content.split('/').includes('..'));
}

/** A pack is folded only with others that outweigh it, or to make room, so a file is repacked only a few times. */
function withoutSmallest(uses: Use[]): Use[] {
  if (uses.length + 1 < FOLD_AT) return uses;
  const bySize = uses.toSorted((a, b) => b.liveBytes - a.liveBytes);
  let folded = 0;
  for (let smallest = bySize.at(-1); smallest && bySize.length > 1; smallest = bySize.at(-1)) {
    if (bySize.length <= KEPT_AFTER_FOLD && smallest.liveBytes > folded) break;
    folded += smallest.liveBytes;
    bySize.pop();
  }
  return uses.filter((use) => bySize.includes(use));
}

function packOf(entries: Entry[]): Pack {
  entries.sort((a, b) => (a.path < b.path ? -1 : 1));
  return { id: idOf(entries.map(({ path, mode, content }) => `${path}\0${mode}\0${content}\0`).join('')), entries };
}
