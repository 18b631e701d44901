// Adds up what was held in a period.
import type { Holding, WastefulRun } from './types.js';

const MOST_WASTEFUL = 10;

export interface Total {
  name: string;
  cpuHours: number;
  gpuHours: number;
  /** Null if none of it was measured. */
  idleCpuHours: number | null;
}

/** The parts of the holdings from that time on. The CPU time that they used is spread evenly. */
export function clipHoldings(holdings: readonly Holding[], from: number): Holding[] {
  return holdings.flatMap((holding) => {
    const { start, cpuSeconds } = holding;
    if (start >= from) return holding;
    const seconds = start + holding.seconds - from;
    if (seconds <= 0) return [];
    return { ...holding, start: from, seconds, cpuSeconds: cpuSeconds && (cpuSeconds * seconds) / holding.seconds };
  });
}

/** The key with most CPU hours comes first. */
export function totalsBy(holdings: readonly Holding[], keyOf: (holding: Holding) => string): Map<string, Total> {
  const totals = new Map<string, Total>();
  for (const holding of holdings) {
    const { name, seconds, cpus, gpus, cpuSeconds } = holding;
    const total = totals.get(keyOf(holding)) ?? { name, cpuHours: 0, gpuHours: 0, idleCpuHours: null };
    totals.set(keyOf(holding), total);
    total.cpuHours += (seconds * cpus) / 3600;
    total.gpuHours += (seconds * gpus) / 3600;
    if (cpuSeconds === undefined) continue;
    total.idleCpuHours = (total.idleCpuHours ?? 0) + Math.max(0, seconds * cpus - cpuSeconds) / 3600;
  }
  return new Map([...totals].sort(([, a], [, b]) => b.cpuHours - a.cpuHours));
}

/** `gpuActivity` is by run, from 0 to 1. */
export function mostWasteful(
  totals: ReadonlyMap<string, Total>,
  gpuActivity: ReadonlyMap<string, number>,
  tracksGpus: boolean,
): WastefulRun[] {
  const runs = [...totals].map(([id, { name, cpuHours, gpuHours, idleCpuHours }]): WastefulRun => {
    const activity = gpuHours === 0 ? 1 : gpuActivity.get(id);
    return {
      id,
      name,
      cpuHours: rounded(cpuHours),
      gpuHours: tracksGpus ? rounded(gpuHours) : null,
      idleCpuHours: idleCpuHours && rounded(idleCpuHours),
      idleGpuHours: tracksGpus && activity !== undefined ? rounded(gpuHours * (1 - activity)) : null,
    };
  });
  const by = (key: 'idleGpuHours' | 'idleCpuHours', a: WastefulRun, b: WastefulRun) => (b[key] ?? 0) - (a[key] ?? 0);
  return runs
    .filter(({ idleCpuHours, idleGpuHours }) => idleCpuHours || idleGpuHours)
    .sort((a, b) => by('idleGpuHours', a, b) || by('idleCpuHours', a, b))
    .slice(0, MOST_WASTEFUL);
}

/** Fine enough that a second of one CPU shows. */
export const rounded = (hours: number): number => Number(hours.toFixed(6));
