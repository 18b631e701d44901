import { countGpus, type GpuCount, sumByType } from './gres.js';
import { field, listField, numberField, recordsOf } from './scontrol-records.js';

export interface NodeInfo {
  name: string;
  /** `idle`, `mixed`, `allocated`, `draining`, `drained`, `down`, `reserved`, `maintenance` or another of Slurm's. */
  state: string;
  /** CPUs and memory leave out what the site keeps for the system. Nothing is free on a node that takes no jobs. */
  cpus: number;
  freeCpus: number;
  memoryBytes: number;
  freeMemoryBytes: number;
  gpus: GpuCount[];
  features: string[];
  partitions: string[];
  /** Why an administrator or Slurm took it out of service. */
  reason: string | null;
}

export const MEGABYTE = 1024 ** 2;
const IN_SERVICE = ['idle', 'mixed', 'allocated'];
/** Flags that keep new jobs off a node, most important first. Some have a one-character short form. */
const OUT_OF_SERVICE: [flag: RegExp, state: string][] = [
  [/\+INVALID_REG/, 'invalid'],
  [/\+FAIL/, 'failing'],
  [/\+NOT_RESPONDING|\*/, 'not responding'],
  [/\+MAINT|\$/, 'maintenance'],
  [/\+REBOOT_ISSUED|\^/, 'rebooting'],
  [/\+POWERING_DOWN|%/, 'powering down'],
  [/\+RESERVED/, 'reserved'],
  [/\+BLOCKED/, 'blocked'],
];
const REASON = / Reason=(.*?)(?: \[[^\s\]]*@[^\]]*\]| (?:Comment|Extra|InstanceId|ReservationName|TLSCert\w+)=|$)/;

/** `closed` names the partitions that start no jobs. */
export function parseNodes(text: string, closed: ReadonlySet<string>): NodeInfo[] {
  return recordsOf(text, 'NodeName')
    .map((record) => parseNode(record, closed))
    .filter(({ state }) => state !== 'future');
}

/** By type, in alphabetical order. */
export function gpuTotals(nodes: NodeInfo[]): GpuCount[] {
  return sumByType(nodes.flatMap((node) => node.gpus)).sort((a, b) => (a.type < b.type ? -1 : 1));
}

function parseNode(record: string, closed: ReadonlySet<string>): NodeInfo {
  const amount = (key: string) => numberField(record, key) ?? 0;
  const state = stateOf(field(record, 'State'));
  const partitions = listField(record, 'Partitions');
  const isOpen = IN_SERVICE.includes(state) && (partitions.length === 0 || partitions.some((p) => !closed.has(p)));
  const free = (count: number) => (isOpen ? Math.max(0, count) : 0);
  // 21.08 has no CPUEfctv.
  const cpus = numberField(record, 'CPUEfctv') ?? amount('CPUTot') - amount('CoreSpecCount') * amount('ThreadsPerCore');
  const memoryMb = amount('RealMemory') - amount('MemSpecLimit');
  const gpus = countGpus(field(record, 'Gres'), field(record, 'GresUsed'));
  const freeCpus = free(cpus - amount('CPUAlloc'));
  const freeMemoryMb = free(memoryMb - amount('AllocMem'));
  // A site that does not track memory often leaves RealMemory at its default of 1 MB.
  const isFull = freeCpus === 0 || (freeMemoryMb === 0 && memoryMb > 1);
  const available = (gpu: GpuCount): GpuCount => {
    const idle = free(gpu.free);
    return isFull && idle > 0 ? { ...gpu, free: 0, unusable: idle } : { ...gpu, free: idle };
  };
  return {
    name: field(record, 'NodeName'),
    state,
    cpus,
    freeCpus,
    memoryBytes: memoryMb * MEGABYTE,
    freeMemoryBytes: freeMemoryMb * MEGABYTE,
    gpus: gpus.map(available),
    features: listField(record, 'AvailableFeatures'),
    partitions,
    reason: REASON.exec(record)?.[1]?.trim() || null,
  };
}

function stateOf(text: string): string {
  const base = /^[A-Z_]+/.exec(text)?.[0].toLowerCase() ?? 'unknown';
  if (!IN_SERVICE.includes(base)) return base;
  if (text.includes('+DRAIN')) return base === 'idle' && !text.includes('+COMPLETING') ? 'drained' : 'draining';
  return OUT_OF_SERVICE.find(([flag]) => flag.test(text))?.[1] ?? base;
}
