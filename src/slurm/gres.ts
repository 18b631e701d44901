/** Stands for the type of GPUs that the site did not give a type. */
export const UNTYPED = 'gpu';

export interface GpuCount {
  type: string;
  total: number;
  free: number;
  /** Idle but not free, because their node has no free CPU or memory for a job. Absent if there are none. */
  unusable?: number;
}

export interface Gres {
  name: string;
  type: string | undefined;
  count: number;
  /** What stood in parentheses: sockets, device indexes or the shards in use on each GPU. */
  detail: string;
}

const ITEM = /((?:\(null\)|[^,()])+)(?:\(([^)]*)\))?/g;
const COUNT = /^(\d+)([KMGT]?)$/;

/** Reads the generic resources of a node (`gpu:a100:4(S:0-1)`) or of a job (`gres:gpu:2`, from 23.11 `gres/gpu:2`). */
export function parseGres(text: string): Gres[] {
  const items: Gres[] = [];
  for (const [, head = '', detail = ''] of text.matchAll(ITEM)) {
    const [name, ...rest] = head.replace(/^gres[:/]/, '').split(/[:=]/);
    if (!name || name === '(null)' || name === 'N/A') continue;
    const [, digits, unit] = COUNT.exec(rest.at(-1) ?? '') ?? [];
    if (digits) rest.pop();
    const count = digits ? Number(digits) * 1024 ** (unit ? 'KMGT'.indexOf(unit) + 1 : 0) : 1;
    items.push({ name, type: rest.find((word) => word !== '(null)' && word !== 'no_consume'), count, detail });
  }
  return items;
}

/** A node's GPUs by type, from its `Gres` and `GresUsed`. A GPU of which some shards are in use is not free. */
export function countGpus(configured: string, used: string): GpuCount[] {
  const present = parseGres(configured);
  const gpus = sumByType(
    present
      .filter(({ name, count }) => name === 'gpu' && count > 0)
      .map(({ type = UNTYPED, count }) => ({ type, total: count, free: count })),
  );
  for (const use of gpus.length > 0 ? parseGres(used) : []) {
    // The two fields do not always agree on whether the GPUs have a type.
    const ofType = gpus.filter(({ type }) => type === (use.type ?? UNTYPED));
    const candidates = ofType.length > 0 ? ofType : gpus;
    let busy = use.name === 'gpu' ? use.count : sharedGpusInUse(use, present, candidates);
    for (const gpu of candidates) {
      const taken = Math.min(busy, gpu.free);
      gpu.free -= taken;
      busy -= taken;
    }
  }
  return gpus;
}

export function sumByType(counts: GpuCount[]): GpuCount[] {
  const sums = new Map<string, GpuCount>();
  for (const { type, total, free, unusable } of counts) {
    const sum = sums.get(type) ?? { type, total: 0, free: 0 };
    sum.total += total;
    sum.free += free;
    if (unusable) sum.unusable = (sum.unusable ?? 0) + unusable;
    sums.set(type, sum);
  }
  return [...sums.values()];
}

/** How many GPUs are taken by jobs that share them, as shards or through MPS. */
function sharedGpusInUse(use: Gres, present: Gres[], gpus: GpuCount[]): number {
  if ((use.name !== 'shard' && use.name !== 'mps') || use.count === 0) return 0;
  if (/^\d+\//.test(use.detail)) return use.detail.split(',').filter((part) => /^[1-9]/.test(part)).length;
  if (/^IDX:\d/.test(use.detail)) {
    const ranges = [...use.detail.matchAll(/(\d+)(?:-(\d+))?/g)];
    return ranges.reduce((sum, [, low, high = low]) => sum + Number(high) - Number(low) + 1, 0);
  }
  // Older versions give only a sum: so this is the fewest GPUs that the shares can be on.
  const shares = present
    .filter(({ name, type }) => name === use.name && (!type || !use.type || type === use.type))
    .reduce((sum, { count }) => sum + count, 0);
  return Math.ceil((use.count * gpus.reduce((sum, { total }) => sum + total, 0)) / Math.max(shares, use.count));
}
