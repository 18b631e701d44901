// Slurm limits each array by itself. So `parallel` is shared out among a sweep's arrays before they are queued.

/**
 * A job that is cancelled while it waits counts as ended, though the jobs before it still run. So an array also waits
 * for this many of the earlier users of its places.
 */
const REMEMBERED_USERS = 16;

export interface Share {
  /** The most tasks of the array at once. */
  parallel: number;
  /** The arrays that must have ended first, by position. */
  after: number[];
}

/** Some of the `parallel` places, which the same arrays have used. Time is counted in tasks of equal length. */
interface Places {
  count: number;
  freeAt: number;
  users: number[];
}

/** Gives each array, in order, the places with which it would end soonest. `sizes` are their numbers of tasks. */
export function shareParallel(sizes: readonly number[], parallel: number): Share[] {
  let all: Places[] = [{ count: parallel, freeAt: 0, users: [] }];
  return sizes.map((size, position) => {
    const { width, endsAt } = bestWidth(size, all);
    const users = new Set<number>();
    let wanted = width;
    for (const places of all) {
      if (wanted === 0) break;
      const taken = Math.min(wanted, places.count);
      places.count -= taken;
      wanted -= taken;
      for (const user of places.users) users.add(user);
    }
    const after = [...users].sort((a, b) => a - b);
    all.push({ count: width, freeAt: endsAt, users: [...after, position].slice(-REMEMBERED_USERS) });
    all = all.filter(({ count }) => count > 0).sort((a, b) => a.freeAt - b.freeAt);
    return { parallel: width, after };
  });
}

/** `all` is sorted by when the places are free. */
function bestWidth(size: number, all: readonly Places[]): { width: number; endsAt: number } {
  let best = { width: 0, endsAt: Infinity };
  let width = 0;
  for (const { count, freeAt } of all) {
    width = Math.min(size, width + count);
    const endsAt = freeAt + Math.ceil(size / width);
    if (endsAt < best.endsAt) best = { width, endsAt };
  }
  return best;
}
