// What `sortie usage` shows.
import type { UsageReport, WastefulRun } from '../../runs/usage/types.js';
import { colors } from '../colors.js';
import { oneLine } from '../escapes.js';
import { alignFields, type Field } from './fields.js';
import { type Column, table } from './table.js';
import { clockTime } from './time.js';

export async function describeUsageReport(report: UsageReport): Promise<string[]> {
  const { cluster, since, source, cpuHours, gpuHours, jobs, fairShare, account, wasteful } = report;
  const fields: Field[] = [
    ['CPU hours', hours(cpuHours)],
    ['GPU hours', gpuHours === null ? 'not tracked by this site' : hours(gpuHours)],
    ['Jobs', `${jobs}`],
    ['Fair share', fairShare === null ? 'not given by this site' : `${fairShare.toFixed(3)} of 1, under ${account}`],
    ['From', source === 'accounting' ? "Slurm's accounting" : "sortie's own records"],
  ];
  const summary = [
    colors.bold(oneLine(`Usage on ${cluster} since ${clockTime(since)}`)),
    ...alignFields(fields, colors),
  ];
  if (wasteful.length === 0) return summary;
  return [...summary, '', colors.bold('Most wasteful'), ...(await table(COLUMNS, wasteful))];
}

const COLUMNS: Column<WastefulRun>[] = [
  { title: 'ID', text: ({ id }) => id },
  { title: 'NAME', text: ({ id, name }) => (id.startsWith(`${name}-`) ? '' : name), shrink: 1 },
  { title: 'GPU HOURS', text: ({ gpuHours }) => (gpuHours ? hours(gpuHours) : ''), alignRight: true },
  { title: 'GPU IDLE', text: (run) => share(run.idleGpuHours, run.gpuHours), alignRight: true },
  { title: 'CPU HOURS', text: ({ cpuHours }) => hours(cpuHours), alignRight: true },
  { title: 'CPU IDLE', text: (run) => share(run.idleCpuHours, run.cpuHours), alignRight: true },
];

const hours = (amount: number): string => (amount >= 10 ? amount.toFixed(0) : `${Number(amount.toPrecision(2))}`);

const share = (part: number | null, whole: number | null): string =>
  part === null || !whole ? '' : `${Math.round((100 * part) / whole)}%`;
